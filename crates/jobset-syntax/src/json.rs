//! Reading and editing JSON of unchecked shape.

use serde_json::{Map, Value};

/// The items of a JSON list; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON string's text; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The fields of a JSON object; none for anything else.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The object at `path`, made where it is missing or is something else.
pub fn object_at<'a>(root: &'a mut Value, path: &[&str]) -> &'a mut Map<String, Value> {
    if !root.is_object() {
        *root = Map::new().into();
    }
    let Value::Object(fields) = root else { unreachable!("it was made an object above") };
    match path.split_first() {
        Some((key, rest)) => object_at(fields.entry(*key).or_insert(Value::Null), rest),
        None => fields,
    }
}

/// Appends to the list under `key`, which is made where it is missing or is something else.
pub fn append(object: &mut Map<String, Value>, key: &str, item: Value) {
    match object.get_mut(key) {
        Some(Value::Array(list)) => list.push(item),
        _ => {
            object.insert(key.to_owned(), vec![item].into());
        }
    }
}

/// A copy of an object with only these fields.
pub fn only(object: &Value, names: &[&str]) -> Map<String, Value> {
    let wanted = fields(object).filter(|(name, _)| names.contains(&name.as_str()));
    wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
}
