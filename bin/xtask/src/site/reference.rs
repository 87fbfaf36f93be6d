//! The API reference, from the schema that the types give.

use std::fmt::Write;

use anyhow::Result;
use jobset_api::options::{DECLARED, Place};
use jobset_syntax::json::{items, text};
use serde_json::Value;

pub fn page() -> Result<String> {
    let crd = jobset_api::crd();
    let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let mut page = String::new();
    for part in ["spec", "status"] {
        section(&mut page, part, &schema["properties"][part])?;
    }
    Ok(page)
}

/// The `jobset-rs/` annotations, from their declarations.
pub fn options() -> Result<String> {
    let mut table = "| Annotation | On | Value | Meaning | Can be a default |\n|---|---|---|---|---|\n".to_owned();
    for option in DECLARED {
        let place = if option.place() == Place::Stage { "Stage" } else { "JobSet" };
        let default = if option.can_be_default { "Yes" } else { "No" };
        writeln!(table, "| `{}` | {place} | {} | {} | {default} |", option.key, option.values, option.meaning)?;
    }
    Ok(table)
}

fn section(page: &mut String, path: &str, schema: &Value) -> Result<()> {
    writeln!(page, "\n## {path}\n\n| Field and type | Meaning |\n|---|---|")?;
    let mut nested = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let element = field.get("items").unwrap_or(field);
        let path = format!("{path}.{name}");
        let mut kind = text(&element["type"]).to_owned();
        let values: Vec<_> = items(&element["enum"]).iter().map(|value| format!("`{}`", text(value))).collect();
        // Kubernetes' own types have no descriptions here, and a reference of their own.
        if element["properties"].as_object().is_some_and(|all| all.values().any(|each| each["description"].is_string()))
        {
            kind = format!("[object](#{})", path.replace('.', "").to_lowercase());
            nested.push((path, element));
        }
        let is_required = items(&schema["required"]).iter().any(|each| each == name);
        let is_fixed =
            items(&field["x-kubernetes-validations"]).iter().any(|rule| text(&rule["rule"]).contains("oldSelf"));
        let notes = [
            (!values.is_empty()).then(|| format!(" One of {}.", values.join(", "))),
            is_required.then(|| " Required.".to_owned()),
            field.get("default").map(|default| format!(" Defaults to `{default}`.")),
            field.get("minimum").map(|least| format!(" At least {least}.")),
            field.get("maxItems").map(|most| format!(" At most {most} items.")),
            is_fixed.then(|| " Immutable.".to_owned()),
        ];
        let list = if field["type"] == "array" { "list of " } else { "" };
        let notes = notes.map(Option::unwrap_or_default).concat();
        writeln!(page, "| `{name}`<br>{list}{kind} | {}{notes} |", text(&field["description"]))?;
    }
    nested.into_iter().try_for_each(|(path, schema)| section(page, &path, schema))
}
