//! Values of flags and configuration files, spelt as Go spells them.

/// Reads a duration as Go's flags and configuration files spell it, such as `1m30s`.
pub fn go_duration(text: &str) -> Result<std::time::Duration, String> {
    let units = [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let parse = || {
        let (mut rest, mut seconds) = (if text == "0" { "0s" } else { text }, None);
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
            let (unit, scale) = units.into_iter().find(|(unit, _)| tail.starts_with(unit))?;
            *seconds.get_or_insert(0.0) += number.parse::<f64>().ok()? * scale;
            rest = &tail[unit.len()..];
        }
        // Go's own limit, of about 290 years.
        std::time::Duration::try_from_secs_f64(seconds?)
            .ok()
            .filter(|duration| i64::try_from(duration.as_nanos()).is_ok())
    };
    parse().ok_or_else(|| format!("{text:?} is not a duration, such as 15s or 1m30s"))
}

/// Reads a boolean as Go's flags spell it.
pub fn go_bool(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("it must be true or false".to_owned()),
    }
}

/// Reads one `NAME=BOOL` of `--feature-gates`, and checks the name.
pub fn gate_setting(text: &str) -> Result<(String, bool), String> {
    let (name, value) = text.split_once('=').ok_or("it must be NAME=true or NAME=false")?;
    crate::FeatureGates::default().with_named(name.trim(), true).map_err(|unknown| unknown.to_string())?;
    Ok((name.trim().to_owned(), go_bool(value.trim())?))
}

/// The default gates with settings whose names have been checked. A named gate overrides `AllAlpha`.
pub fn gates_with<'a>(settings: impl Iterator<Item = (&'a str, bool)>) -> crate::FeatureGates {
    let mut settings: Vec<_> = settings.collect();
    settings.sort_by_key(|(name, _)| *name != "AllAlpha");
    settings
        .into_iter()
        .fold(crate::FeatureGates::default(), |gates, (name, on)| gates.with_named(name, on).unwrap_or(gates))
}
