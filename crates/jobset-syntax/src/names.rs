//! The syntax of Kubernetes' names.

use serde_json::Value;

/// What to say of text that [`is_label`] refuses.
pub const LABEL: &str = "must be lower-case letters, digits and '-', start with a letter and not end with '-'";
/// What to say of text that [`is_subdomain`] refuses.
pub const SUBDOMAIN: &str = "must be lower-case letters, digits, '-' and '.', and start and end with a letter or digit";
/// What to say of text that [`is_label_value`] refuses.
pub const LABEL_VALUE: &str =
    "must be at most 63 letters, digits, '-', '_' and '.', and start and end with a letter or digit";
/// The longest DNS label, and the longest value of a Kubernetes label.
pub const MAX_LABEL_LENGTH: usize = 63;

fn is_word(text: &str, edge: impl Fn(char) -> bool + Copy, inside: &str) -> bool {
    text.starts_with(edge) && text.ends_with(edge) && text.chars().all(|c| edge(c) || inside.contains(c))
}

/// RFC 1123, of any length.
pub fn is_host_label(text: &str) -> bool {
    is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

/// RFC 1035, of any length.
pub fn is_label(text: &str) -> bool {
    is_host_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

/// Whether it can name most kinds of object.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_host_label)
}

/// Whether it can be the value of a label.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= MAX_LABEL_LENGTH && is_word(text, |c| c.is_ascii_alphanumeric(), "-_."))
}

/// Whether it can be the key of a label.
pub fn is_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Whether it is like `example.com/trainer`.
pub fn is_domain_prefixed_path(text: &str) -> bool {
    let in_path = |c: char| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c);
    text.split_once('/')
        .is_some_and(|(domain, path)| is_subdomain(domain) && !path.is_empty() && path.chars().all(in_path))
}

/// The labels and annotations that the API server refuses, as a path under `metadata` and a reason.
pub fn metadata_problems(metadata: &Value) -> Vec<(String, String)> {
    let mut problems = Vec::new();
    for kind in ["labels", "annotations"] {
        for (key, value) in metadata[kind].as_object().into_iter().flatten() {
            if !is_key(&if kind == "labels" { key.clone() } else { key.to_lowercase() }) {
                problems.push((format!("{kind}[{key}]"), "is not a valid key".to_owned()));
            } else if kind == "labels" && !value.as_str().is_none_or(is_label_value) {
                problems.push((format!("{kind}[{key}]"), format!("{value} {LABEL_VALUE}")));
            }
        }
    }
    problems
}
