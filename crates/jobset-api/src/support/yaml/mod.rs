//! Reading YAML and JSON as kubectl does, with the position of every field.
//!
//! kubectl follows YAML 1.1, where `0644` is octal and `yes` is true; serde's YAML crates do not.

mod scalar;
mod tree;

use std::rc::Rc;

use serde_json::Value;

use self::tree::{Content, Node};

/// The most that a file may hold, once its aliases are expanded.
pub const MAX_BYTES: usize = 32 << 20;

/// A line and column, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {problem}", at.line, at.column)]
pub struct Error {
    pub at: Position,
    pub problem: String,
}

/// One object of a file.
#[derive(Debug)]
pub struct Document {
    pub value: Value,
    root: Rc<Node>,
}

impl Document {
    /// Where a field such as `spec.rules[0].name` is, or else the nearest thing around it.
    pub fn position_of(&self, path: &str) -> Position {
        let (mut node, mut at, mut rest) = (&self.root, self.root.at, path);
        loop {
            let ends_here = |tail: &&str| tail.is_empty() || tail.starts_with(['.', '[']);
            let step = match &node.content {
                Content::Scalar(_) => None,
                Content::List(items) => {
                    (rest.strip_prefix('[').and_then(|rest| rest.split_once(']'))).and_then(|(index, tail)| {
                        items.get(index.parse::<usize>().ok()?).map(|item| (item, item.at, tail))
                    })
                }
                Content::Map(fields) => fields.iter().rev().find_map(|(key, (at, child))| {
                    let bracketed = || rest.strip_prefix('[')?.strip_prefix(key.as_str())?.strip_prefix(']');
                    let dotted = rest.strip_prefix('.').unwrap_or(rest).strip_prefix(key.as_str());
                    Some((child, *at, dotted.filter(|_| !key.is_empty()).or_else(bracketed).filter(ends_here)?))
                }),
            };
            let Some(step) = step else { return at };
            (node, at, rest) = step;
        }
    }

    /// The document, or for a `List` its items.
    fn flattened(self) -> Vec<Self> {
        let is_list = super::text(&self.value["kind"]).ends_with("List");
        let (Content::Map(fields), true) = (&self.root.content, is_list) else { return vec![self] };
        let Some(Content::List(items)) = fields.get("items").map(|(_, items)| &items.content) else {
            return vec![self];
        };
        let item = |root: &Rc<Node>| {
            let mut value = root.to_value();
            // A typed list leaves the kind off its items.
            if let Some(fields) = value.as_object_mut().filter(|fields| !fields.contains_key("kind")) {
                fields.insert("kind".to_owned(), super::text(&self.value["kind"]).trim_end_matches("List").into());
                fields.entry("apiVersion").or_insert_with(|| self.value["apiVersion"].clone());
            }
            Self { value, root: Rc::clone(root) }
        };
        items.iter().map(item).flat_map(Self::flattened).collect()
    }
}

const START: Position = Position { line: 1, column: 1 };

fn too_large(at: Position) -> Error {
    Error { at, problem: "the file is larger than 32 MiB, counting what its aliases expand to".to_owned() }
}

/// A file's text. It may be UTF-8 or, with a byte order mark, UTF-16.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large(START));
    }
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        char::decode_utf16(pairs.iter().copied().map(unit))
            .collect::<Result<String, _>>()
            .ok()
            .filter(|_| odd.is_empty())
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        let readable = String::from_utf8_lossy(bytes);
        let line =
            readable.split(['\0', char::REPLACEMENT_CHARACTER]).next().unwrap_or_default().matches('\n').count() + 1;
        Error {
            at: Position { line, column: 1 },
            problem: "this is not UTF-8, nor UTF-16 with a byte order mark".to_owned(),
        }
    })
}

/// Every object in the text: documents that are not empty, and the items of lists.
pub fn parse(text: &str) -> Result<Vec<Document>, Error> {
    let roots = match tree::parse(text) {
        Ok(roots) => roots,
        Err(tree::Failure::Syntax(error)) => return json_stream(text).ok_or(error),
        Err(tree::Failure::Content(error)) => return Err(error),
    };
    let documents = roots.into_iter().map(|root| Document { value: root.to_value(), root });
    Ok(documents.filter(|document| !document.value.is_null()).flat_map(Document::flattened).collect())
}

/// Only the values.
pub fn values(text: &str) -> Result<Vec<Value>, Error> {
    Ok(parse(text)?.into_iter().map(|document| document.value).collect())
}

/// JSON that is not YAML: several objects in a row, or a surrogate pair.
fn json_stream(text: &str) -> Option<Vec<Document>> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<serde_json::Map<String, Value>>();
    let (mut documents, mut line, mut start) = (Vec::new(), 1, 0);
    while let Some(object) = stream.next() {
        let own = &text[std::mem::replace(&mut start, stream.byte_offset())..start];
        let at = Position { line: line + own[..own.len() - own.trim_start().len()].matches('\n').count(), column: 1 };
        line += own.matches('\n').count();
        let value = Value::Object(object.ok()?);
        documents.extend(Document { root: Node::from_value(&value, at), value }.flattened());
    }
    Some(documents)
}

/// YAML that reads back the same, here and in kubectl.
pub fn write(value: &Value) -> String {
    // JSON is YAML too.
    serde_saphyr::to_string(value)
        .ok()
        .filter(|text| values(text).is_ok_and(|read| read == [value.clone()]))
        .unwrap_or_else(|| format!("{value:#}\n"))
}
