//! A YAML tree in which each key and item knows its place in the file.

use std::collections::HashSet;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

const MERGE: &str = "<<";

/// A line and column, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl Position {
    pub(super) const START: Self = Self { line: 1, column: 1 };
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        let from_one = |number: u64| usize::try_from(number).unwrap_or(usize::MAX).max(1);
        Self { line: from_one(location.line()), column: from_one(location.column()) }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Scalar(Value),
    List(Vec<(Position, Node)>),
    /// With each key's position.
    Map(Vec<Field>),
}

type Field = (String, Position, Node);

impl Node {
    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Scalar(value) => value.clone(),
            Self::List(items) => items.iter().map(|(_, item)| item.to_value()).collect(),
            Self::Map(fields) => fields.iter().map(|(key, _, child)| (key.clone(), child.to_value())).collect(),
        }
    }

    /// Where the first text with a replacement character is. This node is `at`.
    pub(super) fn garbled_at(&self, at: Position) -> Option<Position> {
        match self {
            Self::Scalar(value) => value.as_str()?.find(char::REPLACEMENT_CHARACTER).map(|_| at),
            Self::List(items) => items.iter().find_map(|(at, item)| item.garbled_at(*at)),
            Self::Map(fields) => fields.iter().find_map(|(_, at, child)| child.garbled_at(*at)),
        }
    }

    /// The child that `path` begins with, its position, and the rest of the path.
    pub(super) fn step<'p>(&self, path: &'p str) -> Option<(&Self, Position, &'p str)> {
        match self {
            Self::Scalar(_) => None,
            Self::List(items) => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                let (at, item) = items.get(index.parse::<usize>().ok()?)?;
                Some((item, *at, rest))
            }
            Self::Map(fields) => {
                let matches = fields.iter().filter_map(|(key, at, child)| Some((child, *at, after_key(path, key)?)));
                matches.min_by_key(|(.., rest)| rest.len())
            }
        }
    }
}

/// What follows `.key` or `[key]` at the start of a path.
fn after_key<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let rest = match path.strip_prefix('[') {
        Some(inside) => inside.strip_prefix(key)?.strip_prefix(']')?,
        None if key.is_empty() => return None,
        None => path.strip_prefix('.').unwrap_or(path).strip_prefix(key)?,
    };
    (rest.is_empty() || rest.starts_with(['.', '['])).then_some(rest)
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    /// kubectl writes a whole float without its point, so `1.0` reaches the API server as an integer.
    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        let whole = value.to_string().parse::<i64>();
        Ok(Node::Scalar(whole.map_or_else(|_| value.into(), Value::from)))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Scalar(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element::<Spanned<Node>>()? {
            items.push((item.referenced.into(), as_kubectl_reads(item)));
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut fields = Vec::new();
        let mut has_merge = false;
        while let Some(key) = access.next_key::<Spanned<Node>>()? {
            let name = match key.value {
                Node::Scalar(Value::String(name)) => name,
                Node::Scalar(other) if !other.is_null() => other.to_string(),
                _ => {
                    let problem = "a key must be a word or a number; is this an unrendered template?";
                    return Err(A::Error::custom(problem));
                }
            };
            let value = as_kubectl_reads(access.next_value()?);
            // In quotes it is longer, and is an ordinary key.
            if name == MERGE && key.defined.span().len() == MERGE.len() as u64 {
                let merged =
                    merged_fields(value).ok_or_else(|| A::Error::custom("<< needs a map, or a list of maps"))?;
                fields.extend(merged);
                has_merge = true;
            } else {
                fields.push((name, key.referenced.into(), value));
            }
        }
        if has_merge {
            // For kubectl the last value wins, so a merge replaces the keys that come before it.
            let mut seen = HashSet::new();
            fields.reverse();
            fields.retain(|(name, ..)| seen.insert(name.clone()));
        }
        Ok(Node::Map(fields))
    }
}

/// What `<<` adds. Of several maps the first wins, so its fields come last.
fn merged_fields(source: Node) -> Option<Vec<Field>> {
    let fields_of = |node| if let Node::Map(fields) = node { Some(fields) } else { None };
    match source {
        Node::List(maps) => {
            let all: Option<Vec<_>> = maps.into_iter().rev().map(|(_, map)| fields_of(map)).collect();
            Some(all?.into_iter().flatten().collect())
        }
        single => fields_of(single),
    }
}

/// kubectl drops every underscore of an unquoted integer, and the parser only those in the usual places.
fn as_kubectl_reads(item: Spanned<Node>) -> Node {
    let Node::Scalar(Value::String(text)) = &item.value else { return item.value };
    let is_unquoted = item.defined.span().len() == text.len() as u64;
    if !is_unquoted || text.starts_with('_') || !text.contains('_') {
        return item.value;
    }
    let digits = text.replace('_', "");
    let radix = if digits.trim_start_matches(['+', '-']).starts_with('0') { 8 } else { 10 };
    let number = i64::from_str_radix(&digits, radix).or_else(|_| digits.parse());
    number.map_or(item.value, |number| Node::Scalar(number.into()))
}
