//! What was stored without admission, and has no effect.

use jobset_api::Reason;
use jobset_syntax::go_regex::MAX_PATTERNS;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::model::patterns::patterns;
use crate::steps::{Prominence, Steps, Wait};

/// More would crowd the message and the events.
const OPTIONS_SHOWN: usize = 3;

pub(crate) struct Unusable;

impl PlannerFeature for Unusable {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let mut notes: Vec<String> = facts.resolved.unusable.iter().take(OPTIONS_SHOWN).cloned().collect();
        if patterns(facts.spec).nth(MAX_PATTERNS).is_some() {
            notes.push(format!(
                "only the first {MAX_PATTERNS} failure message patterns are used, and the rest match nothing"
            ));
        }
        for note in notes {
            steps.wait(Wait::saying(Reason::InvalidSpec, note).shown_as(Prominence::Warning));
        }
    }
}
