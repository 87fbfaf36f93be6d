//! No pod runs ungrouped: a stage waits until its groups exist.

use std::collections::BTreeSet;

use jobset_api::Reason;

use crate::model::companion::Wanted;
use crate::model::gang::Scheduler;
use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::Slot;
use crate::plan::hold::holds::{Blocks, Hold, Voice};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some(resolved) = &facts.resolved.gangs else { return Vec::new() };
    let mut holds = Vec::new();
    let mut blocked = BTreeSet::new();
    for (position, wanted) in facts.gangs.groups.iter().enumerate() {
        let Some(hold) = lack(facts, wanted) else { continue };
        if holds.is_empty() && hold.says.is_some() {
            holds.push(hold);
        }
        match resolved.layout.scheduler {
            Scheduler::Workload => blocked.extend(0..facts.stages.len()),
            _ => blocked.extend(facts.gangs.due[position].parts.iter().map(|part| part.stage)),
        }
    }
    // During a back-off, only the stages that are already running have groups.
    if facts.backoff_end().is_some() && !facts.spec.is_suspended() {
        let grouped: BTreeSet<usize> =
            facts.gangs.due.iter().flat_map(|gang| &gang.parts).map(|part| part.stage).collect();
        blocked.extend((0..facts.stages.len()).filter(|stage| !grouped.contains(stage)));
    }
    if resolved.layout.scheduler == Scheduler::Native {
        let is_stopping =
            |slot| matches!(slot, Slot::Unfinished(job) if job.suspended && (job.active || job.whole.settling));
        let names = facts.job_names(|_, slot| is_stopping(slot));
        // A resume cannot rename its group, so the old pods must go before others join it.
        if let Some(names) = names
            && !facts.spec.is_suspended()
        {
            holds
                .push(Hold::saying(Reason::OldJobsTerminating, format!("waiting for the old pods of {names} to stop")));
            blocked.extend(0..facts.stages.len());
        }
    }
    holds.push(Hold::silent(Blocks::Stages(blocked.into_iter().collect())));
    holds
}

/// Why a group cannot be used yet, if it cannot.
fn lack(facts: &Facts<'_>, wanted: &Wanted) -> Option<Hold> {
    let companion = &wanted.companion;
    let Some(found) = facts.observed.companions.get(companion) else { return Some(Hold::default()) };
    if !found.is_owned_by(facts.uid()) {
        Some(Hold::saying(Reason::NameTaken, format!("another owner has the {companion}")).voiced(Voice::Fault))
    } else if found.deleting || facts.observed.expectations.has(&companion.deletion()) || facts.has_drifted(wanted) {
        Some(Hold::saying(Reason::OldJobsTerminating, format!("waiting for the old {companion} to be deleted")))
    } else {
        None
    }
}
