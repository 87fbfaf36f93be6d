//! A crate's public items, from rustdoc's JSON.

use std::collections::BTreeMap;

use jobset_syntax::json::{fields, items, text};
use serde_json::{Value, json};

/// For each public path, what a caller can rely on.
pub type Surface = BTreeMap<String, Value>;

/// The promised items that are gone or have changed.
pub fn broken(promised: &Surface, today: &Surface) -> Vec<String> {
    // Of what was another crate's item, only the path is known.
    let differs =
        |(path, shape): &(&String, &Value)| today.get(*path).is_none_or(|now| now != *shape && !shape.is_null());
    let describe = |(path, shape): (&String, &Value)| match today.get(path) {
        Some(now) => format!("{path} was {shape}\n  and is {now}"),
        None => format!("{path} is gone"),
    };
    promised.iter().filter(differs).map(describe).collect()
}

pub fn of(name: &str, documentation: &Value) -> Surface {
    let mut walk = Walk { index: &documentation["index"], surface: Surface::new() };
    walk.item(name, &documentation["root"]);
    walk.surface
}

struct Walk<'a> {
    index: &'a Value,
    surface: Surface,
}

impl<'a> Walk<'a> {
    fn get(&self, id: &Value) -> &'a Value {
        &self.index[id.to_string()]
    }

    fn item(&mut self, path: &str, id: &Value) {
        let item = self.get(id);
        // A re-export of another crate's item has no entry here.
        let Some((kind, inner)) = fields(&item["inner"]).next() else {
            self.surface.insert(path.to_owned(), Value::Null);
            return;
        };
        let members = members(inner);
        let shape = match kind.as_str() {
            "module" => Value::Null,
            "struct" | "enum" | "variant" | "trait" => {
                json!({kind: plain(&inner["generics"]), "exactly": self.closed_list(item, inner, &members)})
            }
            _ => plain(&item["inner"]),
        };
        self.surface.insert(path.to_owned(), shape);
        for member in members {
            self.member(path, member);
        }
        for implementation in items(&inner["impls"]) {
            self.implementation(path, &self.get(implementation)["inner"]["impl"]);
        }
    }

    /// A literal or a `match` names every field or variant, unless the type forbids that.
    fn closed_list(&self, item: &Value, inner: &Value, members: &[&Value]) -> Option<Vec<&'a str>> {
        let has_private_field =
            inner["kind"]["plain"]["has_stripped_fields"] == true || members.iter().any(|member| member.is_null());
        if has_private_field || item["attrs"].to_string().contains("non_exhaustive") {
            return None;
        }
        Some(members.iter().map(|member| text(&self.get(member)["name"])).collect())
    }

    fn member(&mut self, parent: &str, id: &Value) {
        let member = self.get(id);
        let import = &member["inner"]["use"];
        if import["is_glob"] == true {
            for each in members(&self.get(&import["id"])["inner"]["module"]) {
                self.member(parent, each);
            }
        } else if import.is_object() {
            self.item(&format!("{parent}::{}", text(&import["name"])), &import["id"]);
        } else if member["name"].is_string() {
            self.item(&format!("{parent}::{}", text(&member["name"])), id);
        }
    }

    fn implementation(&mut self, path: &str, implementation: &Value) {
        if implementation["trait"].is_null() {
            for member in items(&implementation["items"]) {
                self.member(path, member);
            }
        } else if implementation["blanket_impl"].is_null() && implementation["is_negative"] != true {
            let between = json!([plain(&implementation["trait"]), plain(&implementation["for"])]);
            self.surface.insert(format!("{path}: impl {between}"), Value::Null);
        }
    }
}

/// The items of a module or a trait, the variants of an enum, or the fields of a struct or a variant.
fn members(inner: &Value) -> Vec<&Value> {
    let kind = &inner["kind"];
    let lists =
        [&inner["items"], &inner["variants"], &kind["plain"]["fields"], &kind["struct"]["fields"], &kind["tuple"]];
    lists.into_iter().flat_map(items).collect()
}

/// Without what no caller can see: IDs, the names of parameters, and the paths by which types were imported.
fn plain(value: &Value) -> Value {
    let field = |(key, value): (&str, &Value)| {
        let value = match key {
            "id" | "const" => return None,
            "path" => json!(text(value).rsplit("::").next()),
            "inputs" => items(value).iter().map(|input| plain(input.get(1).unwrap_or(input))).collect(),
            _ => plain(value),
        };
        Some((key.to_owned(), value))
    };
    match value {
        Value::Object(all) => Value::Object(all.iter().filter_map(|(key, value)| field((key, value))).collect()),
        Value::Array(all) => all.iter().map(plain).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn a_struct(attributes: &[&str], fields: &[(u32, &str)]) -> Surface {
        let ids: Vec<u32> = fields.iter().map(|(id, _)| *id).collect();
        let mut index = json!({
            "0": {"inner": {"module": {"items": [1]}}},
            "1": {"name": "Plan", "attrs": attributes, "inner": {"struct": {"kind": {"plain": {"fields": ids}}}}},
        });
        for (id, type_) in fields {
            index[id.to_string()] = json!({"name": format!("f{id}"), "inner": {"struct_field": {"primitive": type_}}});
        }
        of("c", &json!({"root": 0, "index": index}))
    }

    #[test]
    fn only_a_type_that_said_so_may_grow_and_no_field_may_change() {
        let open = ["non_exhaustive"];
        let table = [
            (&open[..], &[(2, "i32"), (3, "i32")][..], 0),
            (&[], &[(2, "i32"), (3, "i32")], 1),
            (&open, &[(2, "i64")], 1),
            (&open, &[], 1),
        ];
        for (attributes, fields, breaks) in table {
            let found = broken(&a_struct(attributes, &[(2, "i32")]), &a_struct(attributes, fields));
            assert_eq!(found.len(), breaks, "{found:?}");
        }
    }
}
