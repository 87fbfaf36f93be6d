//! The successes that only the status remembers.

use crate::facts::indexes;
use crate::facts::stage::{Slot, Stage};

/// A Job that succeeded and was then deleted must not run again.
pub(super) fn recall(stage: &mut Stage<'_>, count_is_current: bool) {
    let keeps_every_job = count_is_current && stage.may_keep_successes() && stage.has_counted_every_job();
    let Stage { slots, counts, size, .. } = stage;
    let recorded: Option<Vec<usize>> = match &counts.succeeded_indexes {
        Some(text) => Some(indexes::parse(text, *size).collect()),
        None => keeps_every_job.then(|| (0..*size).collect()),
    };
    if let Some(recorded) = recorded {
        for index in recorded {
            // A Job that a restart has kept can be on its way out, and a creation can still be unsettled
            // when its Job has come and gone.
            if is_vacant(slots[index]) || matches!(slots[index], Slot::Outdated | Slot::Coming) {
                slots[index] = Slot::Succeeded;
            }
        }
        return;
    }
    // Upstream's CRD and typed clients drop the indexes. The count still settles it when it
    // accounts for every Job that is missing.
    let accounted_for = slots.iter().filter(|slot| is_vacant(**slot) || **slot == Slot::Succeeded).count();
    if count_is_current && usize::try_from(counts.succeeded).is_ok_and(|succeeded| succeeded >= accounted_for) {
        for slot in slots.iter_mut().filter(|slot| is_vacant(**slot)) {
            *slot = Slot::Succeeded;
        }
    }
}

fn is_vacant(slot: Slot<'_>) -> bool {
    matches!(slot, Slot::Missing | Slot::Taken)
}
