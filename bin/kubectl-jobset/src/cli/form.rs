//! `--output`, and the forms that each command offers.

use clap::Arg;

use crate::jsonpath::Template;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Json,
    Yaml,
    JsonPath(Template),
    Wide,
    Name,
    Mermaid,
    Dot,
}

const JSONPATH: &str = "jsonpath=TEMPLATE";

impl Form {
    /// Whether it is made from the command's data, for a program to read.
    pub fn is_data(&self) -> bool {
        matches!(self, Self::Json | Self::Yaml | Self::JsonPath(_))
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::JsonPath(_) => JSONPATH,
            Self::Wide => "wide",
            Self::Name => "name",
            Self::Mermaid => "mermaid",
            Self::Dot => "dot",
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if let Some(template) = text.strip_prefix("jsonpath=") {
            return Template::parse(template).map(Self::JsonPath);
        }
        let plain = [Self::Text, Self::Json, Self::Yaml, Self::Wide, Self::Name, Self::Mermaid, Self::Dot];
        let found = plain.into_iter().find(|form| form.name() == text);
        found.ok_or_else(|| "there is no such form; the command's --help lists its own".to_owned())
    }
}

/// The forms of one command, beside plain text.
pub fn offered_by(command: &str) -> &'static [&'static str] {
    match command {
        "list" => &["wide", "name", "json", "yaml", JSONPATH],
        "graph" => &["mermaid", "dot", "json", "yaml", JSONPATH],
        "lint" | "render" | "top" | "nodes" | "status" | "explain" | "history" | "stacks" | "doctor" | "retry"
        | "version" => &["json", "yaml", JSONPATH],
        _ => &[],
    }
}

/// The flag, as the help of a command with these forms shows it.
pub(super) fn flag(forms: &[&str]) -> Arg {
    let flag = Arg::new("output").short('o').long("output").alias("format").value_name("FORM").global(true);
    flag.value_parser(Form::parse).help(format!("One of {}", forms.join(", "))).hide(forms.is_empty())
}
