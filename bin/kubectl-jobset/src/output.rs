//! Writing to the terminal. Text from a file or a cluster goes through [`safe`] first.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::cli::Form;

/// One line, with no escape sequence in it.
pub fn safe(text: &str) -> String {
    jobset_syntax::one_line(text, 4096)
}

pub fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

/// Prints JSON or YAML if `form` asks for it, and says whether it did.
pub(crate) fn print_data(value: &Value, form: Form) -> Result<bool> {
    let text = match form {
        Form::Json => format!("{value:#}"),
        Form::Yaml => jobset_syntax::yaml::write(value).trim_end().to_owned(),
        _ => return Ok(false),
    };
    // JSON leaves the C1 controls as they are, and some terminals obey them.
    let escape =
        |c: char| if c.is_control() && c != '\n' && c != '\t' { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    print(if text.is_ascii() { text } else { text.chars().map(escape).collect() }).map(|()| true)
}

/// An error and its causes, with the API server's own words where it gave any.
pub fn describe(error: &anyhow::Error) -> String {
    let mut parts = Vec::<String>::new();
    for cause in error.chain() {
        if let Some(kube::Error::Api(status)) = cause.downcast_ref() {
            parts.push(status.message.clone());
            break;
        }
        parts.extend(Some(cause.to_string()).filter(|text| !parts.iter().any(|earlier| earlier.contains(text))));
    }
    safe(&parts.join(": "))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Colour {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

impl Colour {
    /// For a phase of a JobSet or a ReplicatedJob.
    pub(crate) fn of(phase: &str) -> Self {
        match phase.trim() {
            "Completed" => Self::Green,
            "Failed" => Self::Red,
            "Running" => Self::Cyan,
            "Pending" | "Restarting" => Self::Yellow,
            _ => Self::Dim,
        }
    }

    pub(crate) fn paint(self, text: &str) -> String {
        let is_wanted = is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        if is_wanted { format!("\x1b[{}m{text}\x1b[0m", self as u8) } else { text.to_owned() }
    }
}

pub(crate) fn is_terminal() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// As kubectl shows an age.
pub(crate) fn age(since: Option<&Time>) -> String {
    match since.map(|since| (Timestamp::now().as_second() - since.0.as_second()).max(0)) {
        None => "unknown".to_owned(),
        Some(seconds @ ..120) => format!("{seconds}s"),
        Some(seconds @ ..10_800) => format!("{}m", seconds / 60),
        Some(seconds @ ..172_800) => format!("{}h", seconds / 3600),
        Some(seconds) => format!("{}d", seconds / 86_400),
    }
}
