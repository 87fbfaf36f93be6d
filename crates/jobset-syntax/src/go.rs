//! Values of flags, annotations and configuration files, spelt as Go spells them.

use std::time::Duration;

/// Go's own limit, of about 290 years.
const LONGEST: Duration = Duration::from_nanos(i64::MAX.unsigned_abs());

/// Reads a duration that is not negative, such as `1m30s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let wrong = || format!("{text:?} is not a duration, such as 15s or 1m30s");
    let parsed: kube_core::Duration = text.parse().map_err(|_| wrong())?;
    let is_empty = !text.contains(|c: char| c.is_ascii_digit());
    if is_empty || parsed.is_negative() || Duration::from(parsed) > LONGEST {
        return Err(wrong());
    }
    Ok(parsed.into())
}

/// Writes whole seconds as `1h2m3s`, without the parts that are zero.
pub fn duration_text(duration: Duration) -> String {
    let seconds = duration.as_secs();
    if seconds == 0 {
        return format!("{duration:?}").replace("0ns", "0s");
    }
    let parts = [(seconds / 3600, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s")];
    let shown: Vec<String> =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}")).collect();
    shown.concat()
}

/// Reads a boolean.
pub fn boolean(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("it must be true or false".to_owned()),
    }
}

/// Reads one `NAME=BOOL` of `--feature-gates`.
pub fn named_boolean(text: &str) -> Result<(String, bool), String> {
    let (name, value) = text.split_once('=').ok_or("it must be NAME=true or NAME=false")?;
    Ok((name.trim().to_owned(), boolean(value.trim())?))
}
