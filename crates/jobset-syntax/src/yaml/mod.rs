//! Reading YAML and JSON as kubectl does, with the position of every field.

mod node;

use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Options, RenderOptions, SnippetMode, Spanned, UserMessageFormatter};

use self::node::Node;
pub use self::node::Position;
use crate::json::text;

/// The most that a file may hold, once its aliases are expanded.
pub const MAX_BYTES: usize = 32 << 20;
/// No value is written in less room than this, in a file that people use.
const MAX_VALUES: usize = MAX_BYTES / 8;
const MAX_DEPTH: usize = 128;
const TOO_LARGE: &str = "the file is larger than 32 MiB, counting what its aliases expand to";

/// Why a file cannot be read. It quotes no value, because any of them may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {problem}", at.line, at.column)]
pub struct Error {
    /// Where.
    pub at: Position,
    /// What is wrong there.
    pub problem: String,
}

impl From<serde_saphyr::Error> for Error {
    fn from(error: serde_saphyr::Error) -> Self {
        let at = error.location().map_or(Position::START, Position::from);
        let mut cause = error.without_snippet();
        while let serde_saphyr::Error::AliasError { error, .. } = cause {
            cause = error;
        }
        let problem = match cause {
            serde_saphyr::Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
                format!("it is nested more than {MAX_DEPTH} deep")
            }
            serde_saphyr::Error::Budget { .. } | serde_saphyr::Error::AliasReplayLimitExceeded { .. } => {
                TOO_LARGE.to_owned()
            }
            serde_saphyr::Error::NonFiniteFloat { .. } => {
                "this reads as an infinite number; put it in quotes".to_owned()
            }
            serde_saphyr::Error::UnsupportedTag { .. } | serde_saphyr::Error::QuotingRequired { .. } => {
                "this value cannot be read as it is written; put it in quotes".to_owned()
            }
            _ => {
                let mut options = RenderOptions::new(&UserMessageFormatter);
                options.snippets = SnippetMode::Off;
                error.render_with_options(options)
            }
        };
        Self { at, problem }
    }
}

/// One object of a file.
#[derive(Debug)]
pub struct Document {
    /// The object.
    pub value: Value,
    root: Node,
    at: Position,
}

impl Document {
    /// Where a field such as `spec.rules[0].name` is, or else the nearest thing around it.
    pub fn position_of(&self, path: &str) -> Position {
        let steps = std::iter::successors(self.root.step(path), |(node, _, rest)| node.step(rest));
        steps.last().map_or(self.at, |(_, at, _)| at)
    }

    fn garbled_at(&self) -> Option<Position> {
        let is_garbled = self.value.to_string().contains(char::REPLACEMENT_CHARACTER);
        if is_garbled { Some(self.root.garbled_at(self.at).unwrap_or(self.at)) } else { None }
    }

    /// The document, or for a `List` its items.
    fn flattened(self) -> Vec<Self> {
        let item_kind = text(&self.value["kind"]).strip_suffix("List");
        let (Some(item_kind), Some((Node::List(items), ..))) = (item_kind, self.root.step("items")) else {
            return vec![self];
        };
        let item = |(at, root): &(Position, Node)| {
            let mut value = root.to_value();
            // A typed list leaves the kind off its items.
            if let Some(fields) = value.as_object_mut().filter(|fields| !fields.contains_key("kind")) {
                fields.insert("kind".to_owned(), item_kind.into());
                fields.entry("apiVersion").or_insert_with(|| self.value["apiVersion"].clone());
            }
            Self { value, root: root.clone(), at: *at }
        };
        items.iter().map(item).flat_map(Self::flattened).collect()
    }
}

/// Every object in a file, which may be UTF-8 or, with a byte order mark, UTF-16.
pub fn read(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    const WRONG_ENCODING: &str = "this is not UTF-8, nor UTF-16 with a byte order mark";
    let refuse = |at, problem: &str| Err(Error { at, problem: problem.to_owned() });
    if bytes.len() > MAX_BYTES {
        return refuse(Position::START, TOO_LARGE);
    }
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return refuse(Position::START, WRONG_ENCODING);
    }
    let documents = parse(&text)?;
    // Such bytes do no harm in a comment. In a value, they would reach the cluster garbled.
    if had_errors && let Some(at) = documents.iter().find_map(Document::garbled_at) {
        return refuse(at, WRONG_ENCODING);
    }
    Ok(documents)
}

/// Every object in the text: documents that are not empty, and the items of lists.
pub fn parse(text: &str) -> Result<Vec<Document>, Error> {
    let roots: Vec<Spanned<Node>> = match serde_saphyr::from_multiple_with_options(text, options()) {
        Ok(roots) => roots,
        Err(error) => return json_stream(text).ok_or_else(|| error.into()),
    };
    let documents = roots.into_iter().map(|root| Document {
        value: root.value.to_value(),
        root: root.value,
        at: root.referenced.into(),
    });
    Ok(documents.filter(|document| !document.value.is_null()).flat_map(Document::flattened).collect())
}

fn options() -> Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        // kubectl does not merge as YAML prescribes, so `Node` does it.
        merge_keys: serde_saphyr::MergeKeyPolicy::AsOrdinary,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::Reject,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: MAX_BYTES,
            max_nodes: MAX_VALUES,
            max_events: 2 * MAX_VALUES,
            max_documents: MAX_VALUES,
            max_merge_keys: MAX_VALUES,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// Only the values.
pub fn values(text: &str) -> Result<Vec<Value>, Error> {
    Ok(parse(text)?.into_iter().map(|document| document.value).collect())
}

/// kubectl also reads JSON that is not YAML: several objects in a row, as `jq` prints them.
fn json_stream(text: &str) -> Option<Vec<Document>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Map<String, Value>>();
    let mut documents = Vec::new();
    let mut line = 1;
    let mut start = 0;
    while let Some(object) = stream.next() {
        let own = &text[start..stream.byte_offset()];
        let blank_lines = own[..own.len() - own.trim_start().len()].matches('\n').count();
        let at = Position { line: line + blank_lines, column: 1 };
        let value = Value::Object(object.ok()?);
        let items = crate::json::items(&value["items"]).iter().map(|item| (at, Node::Scalar(item.clone())));
        let root = Node::Map(vec![("items".to_owned(), at, Node::List(items.collect()))]);
        documents.extend(Document { value, root, at }.flattened());
        line += own.matches('\n').count();
        start = stream.byte_offset();
    }
    Some(documents)
}

/// YAML that reads back the same, here and in kubectl.
pub fn write(value: &Value) -> String {
    match serde_saphyr::to_string(value) {
        Ok(text) if values(&text).is_ok_and(|read| read == std::slice::from_ref(value)) => text,
        // JSON is YAML too.
        _ => format!("{value:#}\n"),
    }
}
