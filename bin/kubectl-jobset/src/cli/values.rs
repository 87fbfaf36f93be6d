//! Parsers for the values of arguments.

use std::time::Duration;

use jobset_api::Phase;

pub const PHASES: [Phase; 6] =
    [Phase::Pending, Phase::Running, Phase::Restarting, Phase::Suspended, Phase::Completed, Phase::Failed];

/// Also as kubectl prints it: `jobset.jobset.x-k8s.io/train`.
pub fn name(text: &str) -> Result<String, String> {
    let name = match text.split_once('/') {
        Some((kind, name)) if kind.to_lowercase().starts_with("jobset") => name,
        _ => text,
    };
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    if is_plain { Ok(name.to_owned()) } else { Err("that cannot be a JobSet's name".to_owned()) }
}

pub fn phase(text: &str) -> Result<Phase, String> {
    let wanted = text.trim_start_matches("condition=").trim_start_matches("phase=");
    let found = PHASES.into_iter().find(|phase| phase.to_string().eq_ignore_ascii_case(wanted));
    found.ok_or_else(|| format!("the phases are {}", PHASES.map(|phase| phase.to_string()).join(", ")))
}

/// kubectl also takes a bare number of seconds here.
pub fn request_timeout(text: &str) -> Result<Duration, String> {
    match text.parse::<u32>() {
        Ok(seconds) => Ok(Duration::from_secs(seconds.into())),
        Err(_) => jobset_syntax::go::duration(text),
    }
}

pub fn gate(text: &str) -> Result<(String, bool), String> {
    let (name, on) = jobset_syntax::go::named_boolean(text)?;
    jobset_api::FeatureGates::from_named([(name.as_str(), on)]).map_err(|unknown| unknown.to_string())?;
    Ok((name, on))
}

/// What `jobset-rs/terminate` takes.
pub fn reason(text: &str) -> Result<String, String> {
    let options = jobset_api::options::DECLARED.iter().filter(|option| option.key == jobset_api::keys::TERMINATE);
    for option in options {
        option.check(text).map_err(|invalid| invalid.problem)?;
    }
    Ok(text.to_owned())
}
