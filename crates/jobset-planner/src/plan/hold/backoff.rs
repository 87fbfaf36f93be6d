//! `jobset-rs/restart-backoff`. Old Jobs go at once, and only the new ones wait.

use jobset_api::Reason;

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::facts::stage::Slot;
use crate::plan::hold::holds::{Blocks, Hold};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some(end) = facts.backoff_end() else { return Vec::new() };
    let in_a_row = facts.recovery().map_or(0, |recovery| recovery.restarts_in_a_row);
    let others_run = facts.stages.iter().flat_map(|stage| &stage.slots).any(|slot| matches!(slot, Slot::Unfinished(_)));
    let blocks = if others_run { Blocks::Replacements } else { Blocks::Creations };
    let mut hold = Hold { until: Some(end), ..Hold::silent(blocks) };
    if !facts.spec.is_suspended() {
        let note = format!("backing off until {} after {in_a_row} restarts in a row", clocks::to_second(end).0);
        hold.says = Some((Reason::BackingOff, note));
    }
    vec![hold]
}
