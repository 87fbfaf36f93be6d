//! The parser's events as a tree. An alias shares its anchor's node, so a bomb is measured, not built.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Marker, Parser, ScalarStyle};
use serde_json::Value;

use super::{Error, MAX_BYTES, Position, scalar, too_large};

const MAX_DEPTH: usize = 128;

#[derive(Debug)]
pub(super) struct Node {
    pub(super) at: Position,
    pub(super) content: Content,
    /// About its length in bytes, and its depth, with aliases expanded.
    size: usize,
    depth: usize,
}

#[derive(Debug)]
pub(super) enum Content {
    Scalar(Value),
    List(Vec<Rc<Node>>),
    /// With each key's position.
    Map(BTreeMap<String, (Position, Rc<Node>)>),
}

pub(super) enum Failure {
    Syntax(Error),
    Content(Error),
}

impl Node {
    fn new(at: Position, content: Content) -> Rc<Self> {
        let add = |(size, depth): (usize, usize), (extra, child): (usize, &Rc<Self>)| {
            (size.saturating_add(extra + child.size), depth.max(child.depth + 1))
        };
        let (size, depth) = match &content {
            Content::Scalar(value) => (value.as_str().map_or(4, |text| text.len() + 2), 0),
            Content::List(items) => items.iter().map(|item| (1, item)).fold((2, 1), add),
            Content::Map(fields) => fields.iter().map(|(key, (_, child))| (key.len() + 4, child)).fold((2, 1), add),
        };
        Rc::new(Self { at, content, size, depth })
    }

    pub(super) fn from_value(value: &Value, at: Position) -> Rc<Self> {
        let content = match value {
            Value::Array(items) => Content::List(items.iter().map(|item| Self::from_value(item, at)).collect()),
            Value::Object(fields) => Content::Map(
                fields.iter().map(|(key, child)| (key.clone(), (at, Self::from_value(child, at)))).collect(),
            ),
            scalar => Content::Scalar(scalar.clone()),
        };
        Self::new(at, content)
    }

    pub(super) fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(|item| item.to_value()).collect(),
            Content::Map(fields) => fields.iter().map(|(key, (_, child))| (key.clone(), child.to_value())).collect(),
        }
    }
}

/// A list or map whose end has not come yet. A map's keys and values alternate in `children`.
struct Open {
    at: Position,
    anchor: usize,
    children: Vec<Rc<Node>>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Rc<Node>>, Failure> {
    let (mut roots, mut open, mut anchors) = (Vec::new(), Vec::<Open>::new(), HashMap::<usize, Rc<Node>>::new());
    let mut size = text.len();
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| Failure::Syntax(syntax_error(text, position(error.marker()), &error.info())))?;
        let at = position(&span.start);
        let refuse = |problem: &str| Failure::Content(Error { at, problem: problem.to_owned() });
        let (node, anchor) = match event {
            Event::SequenceStart(_, anchor_id, _) | Event::MappingStart(_, anchor_id, _) if open.len() < MAX_DEPTH => {
                open.push(Open { at, anchor: anchor_id, children: Vec::new() });
                continue;
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                return Err(refuse("it is nested more than 128 deep"));
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { at, anchor, children }) = open.pop() else { continue };
                let is_list = matches!(event, Event::SequenceEnd);
                (
                    Node::new(
                        at,
                        if is_list { Content::List(children) } else { map(&children).map_err(Failure::Content)? },
                    ),
                    anchor,
                )
            }
            Event::Scalar(value, style, anchor_id, tag) => {
                let is_typed = tag.map_or(style == ScalarStyle::Plain, |tag| {
                    matches!(tag.suffix(), "int" | "float" | "bool" | "null")
                });
                let value = if is_typed { scalar::resolve(&value).map_err(refuse)? } else { value.into_owned().into() };
                (Node::new(at, Content::Scalar(value)), anchor_id)
            }
            Event::Alias(anchor_id) => {
                let node = anchors.get(&anchor_id).ok_or_else(|| refuse("this alias is inside its own anchor"))?;
                size = size.saturating_add(node.size);
                if size > MAX_BYTES {
                    return Err(Failure::Content(too_large(at)));
                } else if open.len() + node.depth > MAX_DEPTH {
                    return Err(refuse("it is nested more than 128 deep"));
                }
                (Rc::clone(node), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, Rc::clone(&node));
        }
        open.last_mut().map_or(&mut roots, |parent| &mut parent.children).push(node);
    }
    Ok(roots)
}

fn map(children: &[Rc<Node>]) -> Result<Content, Error> {
    let (mut fields, mut written) = (BTreeMap::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        let refuse = |problem: String| Error { at: key.at, problem };
        let name = match &key.content {
            Content::Scalar(Value::String(name)) => name.clone(),
            Content::Scalar(other) if !other.is_null() => other.to_string(),
            _ => return Err(refuse("a key must be a word or a number; is this an unrendered template?".to_owned())),
        };
        if name == "<<" {
            // As in kubectl, a merge overrides the keys above it, and the first of several maps wins.
            let sources = if let Content::List(sources) = &value.content {
                sources.as_slice()
            } else {
                std::slice::from_ref(value)
            };
            for source in sources.iter().rev() {
                let Content::Map(merged) = &source.content else {
                    return Err(refuse("<< takes a map or a list of maps".to_owned()));
                };
                fields.extend(merged.clone());
            }
        } else if written.insert(name.clone()) {
            fields.insert(name, (key.at, Rc::clone(value)));
        } else {
            let first = fields.get(&name).map_or(0, |(at, _): &(Position, _)| at.line);
            return Err(refuse(format!("duplicate key {name:?}, which is also on line {first}")));
        }
    }
    Ok(Content::Map(fields))
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line(), column: marker.col() + 1 }
}

/// A tab shows up as many different errors, on its own line or on one next to it.
fn syntax_error(text: &str, at: Position, problem: &str) -> Error {
    let near = (1..).zip(text.lines()).skip(at.line.saturating_sub(2)).take(3);
    let mut tabs = near.filter_map(|(line, text)| {
        let indent = &text[..text.len() - text.trim_start_matches([' ', '\t']).len()];
        indent.find('\t').filter(|_| !text.trim().is_empty()).map(|column| Position { line, column: column + 1 })
    });
    match tabs.next().filter(|_| !text.trim_start().starts_with('{')) {
        Some(at) => Error { at, problem: "this line is indented with a tab; YAML takes only spaces".to_owned() },
        None => Error { at, problem: problem.to_owned() },
    }
}
