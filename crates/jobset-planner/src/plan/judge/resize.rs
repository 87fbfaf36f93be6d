//! A change of `replicas`: `jobset-rs/on-scale`.

use jobset_api::options::OnScale;

use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::{Slot, Stage};
use crate::plan::judge::verdict::{Restart, Transition, Verdict};

/// A change that was stored with no such option is carried out in place.
pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    // A Job that is about to fail the JobSet must not be restarted past that.
    if !facts.jobs.failed.is_empty() {
        return Verdict::Nothing;
    }
    let resized = || facts.stages.iter().filter(|stage| stage.resize().is_some());
    if facts.options.on_scale == Some(OnScale::Restart) && facts.status.restarts < i32::MAX {
        let accepts_old_totals = facts.recovery().is_some_and(|recovery| recovery.scaled_in_place);
        let changes: Vec<String> = resized().filter_map(Stage::resize).collect();
        if !changes.is_empty() && facts.has_started() {
            return restart(changes.join("; "));
        } else if facts.jobs.misnumbered && !accepts_old_totals {
            return restart("its Jobs were made for other replicas".to_owned());
        }
    }
    let settled: Vec<usize> = resized().filter(|stage| has_no_leftovers(stage)).map(|stage| stage.position).collect();
    if settled.is_empty() {
        return Verdict::Nothing;
    }
    // What is remembered of a removed Job must be dropped first, or its success would count at its old index.
    if !facts.void_tombstones().is_empty() {
        return Verdict::Later(facts.now);
    }
    Verdict::Now(Transition::Resize(settled))
}

fn restart(message: String) -> Verdict {
    Verdict::Now(Transition::Restart(Restart::Deliberate { reason: "Scaled", message }))
}

/// An index that comes back runs anew, so a stage grows only once the Jobs that were removed there are gone.
fn has_no_leftovers(stage: &Stage<'_>) -> bool {
    !stage.slots.iter().skip(stage.size).any(|slot| matches!(slot, Slot::Outdated | Slot::Coming))
}
