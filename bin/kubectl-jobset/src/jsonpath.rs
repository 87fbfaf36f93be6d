//! kubectl's JSONPath templates. The paths themselves are evaluated by a library, in their standard spelling.

use std::cmp::Ordering;
use std::sync::LazyLock;

use jsonpath_rust::JsonPath;
use regex::{Captures, Regex};
use serde_json::Value;

const QUOTED: &str = r#""(?:\\.|[^"\\])*"|'[^']*'"#;
/// Deeper templates are refused, because each level is a recursive call.
const MAX_RANGES: usize = 16;

/// Such as `.items[*].metadata.labels.example\.com/team`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    standard: String,
    /// It began with `$`, so it ignores the range that it is in.
    is_absolute: bool,
}

/// Such as `{range .items[*]}{.metadata.name}{"\n"}{end}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Text(String),
    Values(Path),
    Range(Path, Template),
}

impl Path {
    fn parse(text: &str) -> Result<Self, String> {
        // Text in quotes and numbers in filters are matched only so that their dots are passed over.
        static FIELD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"{QUOTED}|[<>= ]-?\d+\.\d+|\.(\.)?((?:\\.|[\w/-])+)")).expect("the pattern is valid")
        });
        let relative = text.trim_start_matches(['$', '@']);
        let bracketed = FIELD.replace_all(relative, |found: &Captures<'_>| match found.get(2) {
            Some(name) => format!("{}['{}']", found.get(1).map_or("", |_| ".."), name.as_str().replace('\\', "")),
            None if found[0].starts_with('\'') => found[0].replace("\\.", "."),
            None => found[0].to_owned(),
        });
        let standard = if bracketed == "." { "$".to_owned() } else { format!("${bracketed}") };
        Value::Null.query(&standard).map_err(|_| format!("{text:?} is not a path, such as .status.phase"))?;
        Ok(Self { standard, is_absolute: text.starts_with('$') })
    }

    /// As `--sort-by` takes it, where the braces and the first dot may be left out.
    pub fn parse_relaxed(text: &str) -> Result<Self, String> {
        let bare = text.trim_start_matches('{').trim_end_matches('}');
        if bare.starts_with(['.', '$']) { Self::parse(bare) } else { Self::parse(&format!(".{bare}")) }
    }

    fn find<'a>(&self, within: &'a Value) -> Vec<&'a Value> {
        within.query(&self.standard).unwrap_or_default()
    }

    /// Sorts by this field of each item's data. Those that lack it come first, and it is an error if all do.
    pub(crate) fn sort<T>(&self, items: Vec<T>, data: impl Fn(&T) -> Value) -> anyhow::Result<Vec<T>> {
        let key = |item: &T| self.find(&data(item)).first().map_or(Value::Null, |found| (*found).clone());
        let mut keyed: Vec<(Value, T)> = items.into_iter().map(|item| (key(&item), item)).collect();
        let is_unknown = !keyed.is_empty() && keyed.iter().all(|(key, _)| key.is_null());
        anyhow::ensure!(!is_unknown, "none of them has the field that --sort-by names");
        keyed.sort_by(|(a, _), (b, _)| compare(a, b));
        Ok(keyed.into_iter().map(|(_, item)| item).collect())
    }
}

fn compare(a: &Value, b: &Value) -> Ordering {
    let number = |value: &Value| value.as_f64().unwrap_or(f64::NEG_INFINITY);
    number(a).total_cmp(&number(b)).then_with(|| (a.as_bool(), a.as_str()).cmp(&(b.as_bool(), b.as_str())))
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, String> {
        static PIECE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r#"\{{((?:{QUOTED}|[^}}"'])*)\}}|[^{{]+|\{{"#)).expect("the pattern is valid")
        });
        let mut parts = Vec::new();
        // Each range that is open, with the parts that came before it.
        let mut ranges: Vec<(Path, Vec<Part>)> = Vec::new();
        for piece in PIECE.captures_iter(text) {
            let Some(action) = piece.get(1).map(|action| action.as_str().trim()) else {
                if &piece[0] == "{" {
                    return Err("a { is not closed".to_owned());
                }
                parts.push(Part::Text(piece[0].to_owned()));
                continue;
            };
            if action == "end" {
                let (path, before) = ranges.pop().ok_or("an {end} has no {range}")?;
                let body = std::mem::replace(&mut parts, before);
                parts.push(Part::Range(path, Self(body)));
            } else if let Some(path) = action.strip_prefix("range ") {
                ranges.push((Path::parse(path.trim())?, std::mem::take(&mut parts)));
            } else if action.starts_with(['"', '\'']) {
                parts.push(Part::Text(unquote(action)?));
            } else {
                parts.push(Part::Values(Path::parse(action)?));
            }
            if ranges.len() > MAX_RANGES {
                return Err(format!("ranges are nested more than {MAX_RANGES} deep"));
            }
        }
        if ranges.is_empty() { Ok(Self(parts)) } else { Err("a {range} has no {end}".to_owned()) }
    }

    /// `show` gives the text of each value that is found.
    pub(crate) fn fill(&self, root: &Value, show: &impl Fn(&Value) -> String) -> String {
        self.fill_within(root, root, show)
    }

    fn fill_within(&self, root: &Value, current: &Value, show: &impl Fn(&Value) -> String) -> String {
        let find = |path: &Path| path.find(if path.is_absolute { root } else { current });
        let text_of = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Values(path) => find(path).into_iter().map(show).collect::<Vec<_>>().join(" "),
            Part::Range(path, body) => find(path).into_iter().map(|item| body.fill_within(root, item, show)).collect(),
        };
        self.0.iter().map(text_of).collect()
    }
}

fn unquote(literal: &str) -> Result<String, String> {
    let in_single_quotes = literal.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let as_json =
        in_single_quotes.map_or_else(|| literal.to_owned(), |inner| format!("\"{}\"", inner.replace('"', "\\\"")));
    serde_json::from_str(&as_json).map_err(|_| format!("{literal} is not one piece of text in quotes"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn templates_are_filled_as_kubectl_fills_them() {
        let list = json!({"kind": "List", "items": [{"name": "a", "size": 1.5}, {"name": "b", "size": 2}]});
        let show = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        for (template, expected) in [
            (r#"{range .items[*]}{.name}={$.kind}{"}\n"}{end}"#, Ok("a=List}\nb=List}\n")),
            ("{..name} {.absent}{.items[-1:].size}", Ok("a b 2")),
            ("{.items[?(@.size>1.5)].name}{['kind']}", Ok("bList")),
            ("{range .items[*]}", Err(())),
            ("{.kind", Err(())),
        ] {
            let filled = Template::parse(template).map(|parsed| parsed.fill(&list, &show));
            assert_eq!(filled.as_deref().map_err(drop), expected, "{template}");
        }
    }
}
