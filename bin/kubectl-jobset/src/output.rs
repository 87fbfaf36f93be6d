//! Writing to the terminal. Text from a file or a cluster goes through [`safe`] first.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};
use terminal_size::{Height, Width};

use crate::cli::Form;

/// One line, with no escape sequence in it.
pub fn safe(text: &str) -> String {
    jobset_syntax::one_line(text, 4096)
}

/// Colours are taken out where they are not wanted.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(anstream::stdout().write_all(format!("{text}\n").as_bytes())?)
}

pub(crate) fn is_closed(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}

pub(crate) fn warn(text: &str) {
    eprintln!("warning: {}", safe(text));
}

/// The room on a terminal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub(crate) columns: usize,
    pub(crate) rows: usize,
}

/// `None` unless the output is a terminal.
pub(crate) fn terminal() -> Option<Size> {
    let (Width(columns), Height(rows)) = terminal_size::terminal_size_of(std::io::stdout())?;
    Some(Size { columns: columns.into(), rows: rows.into() })
}

/// Through the template or as YAML if `form` asks for that, and else as JSON.
pub(crate) fn print_data(value: &Value, form: &Form) -> Result<()> {
    let Form::JsonPath(template) = form else { return write(&(as_data(value, form) + "\n")) };
    let is_terminal = std::io::stdout().is_terminal();
    let show = |found: &Value| {
        let text = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
        if is_terminal { jobset_syntax::one_line(&text, usize::MAX) } else { text }
    };
    write(&template.fill(value, &show))
}

/// Comes before each of a series of outputs.
pub(crate) fn begin_document(form: &Form) -> Result<()> {
    match form {
        Form::Yaml => write("---\n"),
        Form::Text => write("\n"),
        _ => Ok(()),
    }
}

pub(crate) fn write(text: &str) -> Result<()> {
    write_bytes(text.as_bytes())
}

pub(crate) fn write_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(bytes)?;
    Ok(stdout.flush()?)
}

fn as_data(value: &Value, form: &Form) -> String {
    let text = if *form == Form::Yaml {
        jobset_syntax::yaml::write(value).trim_end().to_owned()
    } else {
        format!("{value:#}")
    };
    if text.is_ascii() {
        return text;
    }
    // JSON leaves the C1 controls as they are, and some terminals obey them.
    let escape =
        |c: char| if c.is_control() && c != '\n' && c != '\t' { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    text.chars().map(escape).collect()
}

/// Prints a `List` an item at a time, so that memory does not grow with it.
pub(crate) struct ListWriter<'a> {
    form: &'a Form,
    is_empty: bool,
    /// A template needs the whole list.
    for_template: Vec<Value>,
}

impl<'a> ListWriter<'a> {
    pub(crate) fn new(form: &'a Form) -> Self {
        Self { form, is_empty: true, for_template: Vec::new() }
    }

    pub(crate) fn add(&mut self, item: &Value) -> Result<()> {
        if matches!(self.form, Form::JsonPath(_)) {
            self.for_template.push(item.clone());
            return Ok(());
        }
        let text = if *self.form == Form::Yaml {
            let before = if self.is_empty { "apiVersion: v1\nitems:\n" } else { "" };
            format!("{before}{}", jobset_syntax::yaml::write(&json!([item])))
        } else {
            let before = if self.is_empty { "{\n  \"apiVersion\": \"v1\",\n  \"items\": [" } else { "," };
            format!("{before}\n    {}", as_data(item, &Form::Json).replace('\n', "\n    "))
        };
        self.is_empty = false;
        write(&text)
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.form {
            _ if self.is_empty => {
                print_data(&json!({"apiVersion": "v1", "kind": "List", "items": self.for_template}), self.form)
            }
            Form::Yaml => write("kind: List\n"),
            _ => write("\n  ],\n  \"kind\": \"List\"\n}\n"),
        }
    }
}

/// An error and its causes, with the API server's own words where it gave any.
pub fn describe(error: &anyhow::Error) -> String {
    describe_error(error.as_ref())
}

pub(crate) fn describe_error(error: &(dyn std::error::Error + 'static)) -> String {
    let mut parts = Vec::<String>::new();
    for cause in anyhow::Chain::new(error) {
        if let Some(kube::Error::Api(status)) = cause.downcast_ref() {
            parts.push(status.message.clone());
            break;
        }
        let text = cause.to_string();
        if !parts.iter().any(|earlier| earlier.contains(&text)) {
            parts.push(text);
        }
    }
    safe(&parts.join(": "))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Colour(Style);

impl Colour {
    pub(crate) const BOLD: Self = Self(Style::new().bold());
    pub(crate) const DIM: Self = Self(Style::new().dimmed());
    pub(crate) const RED: Self = Self(AnsiColor::Red.on_default());
    pub(crate) const GREEN: Self = Self(AnsiColor::Green.on_default());
    pub(crate) const YELLOW: Self = Self(AnsiColor::Yellow.on_default());
    pub(crate) const CYAN: Self = Self(AnsiColor::Cyan.on_default());

    /// For a phase of a JobSet or a ReplicatedJob.
    pub(crate) fn of(phase: &str) -> Self {
        match phase.trim() {
            "Completed" => Self::GREEN,
            "Failed" => Self::RED,
            "Running" => Self::CYAN,
            "Pending" | "Restarting" => Self::YELLOW,
            _ => Self::DIM,
        }
    }

    pub(crate) fn paint(self, text: &str) -> String {
        let Self(style) = self;
        format!("{style}{text}{style:#}")
    }
}

/// As kubectl shows an age.
pub(crate) fn age(since: Option<&Time>) -> String {
    since.map_or_else(|| "unknown".to_owned(), |since| span(Timestamp::now().as_second() - since.0.as_second()))
}

pub(crate) fn span(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..10_800 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// As in "1 Job" and "2 Jobs".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
