//! What was stored without admission, and has no effect.

use jobset_api::Reason;
use jobset_syntax::go_regex::MAX_PATTERNS;

use crate::model::patterns::patterns;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::{Hold, Voice};

/// More would crowd the message and the events.
const OPTIONS_SHOWN: usize = 3;

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let mut notes: Vec<String> = facts.resolved.unusable.iter().take(OPTIONS_SHOWN).cloned().collect();
    if patterns(facts.spec).nth(MAX_PATTERNS).is_some() {
        notes.push(format!(
            "only the first {MAX_PATTERNS} failure message patterns are used, and the rest match nothing"
        ));
    }
    notes.into_iter().map(|note| Hold::saying(Reason::InvalidSpec, note).voiced(Voice::Warning)).collect()
}
