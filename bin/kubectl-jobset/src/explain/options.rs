//! The options in force, and where each came from.

use jobset_api::options::{Defaults, Origin};
use jobset_api::{JobSet, keys};
use serde::Serialize;

use crate::output::safe;

#[derive(Serialize)]
pub(super) struct InForce {
    key: &'static str,
    value: String,
    origin: &'static str,
}

/// The controller's defaults, as far as the status shows that they apply.
pub(crate) fn defaults_of(jobset: &JobSet) -> Defaults {
    let mut defaults = Defaults::default();
    for (key, value) in
        jobset.status.iter().flat_map(|status| &status.recovery).flat_map(|recovery| &recovery.default_options)
    {
        // A newer controller may have an option that this plugin lacks.
        let _ = defaults.set(key, value);
    }
    defaults
}

pub(super) fn in_force(jobset: &JobSet) -> Vec<InForce> {
    let defaults = defaults_of(jobset);
    let settings = defaults.in_force(jobset).filter(|(key, ..)| ![keys::RESTART, keys::TERMINATE].contains(key));
    let in_words = |origin| match origin {
        Origin::JobSet => "the JobSet",
        Origin::Profile => "its profile",
        _ => "the controller's defaults",
    };
    settings.map(|(key, value, origin)| InForce { key, value: value.to_owned(), origin: in_words(origin) }).collect()
}

/// Empty, or a paragraph that begins with a line break.
pub(super) fn text(options: &[InForce]) -> String {
    let line = |InForce { key, value, origin }: &InForce| safe(&format!("- {key}: {value} (from {origin})"));
    let lines: Vec<String> = options.iter().map(line).collect();
    if lines.is_empty() { String::new() } else { format!("\nOptions in force:\n{}", lines.join("\n")) }
}
