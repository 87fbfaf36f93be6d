//! Making the groups. No pod runs ungrouped, so a stage waits until its groups exist.

use std::collections::BTreeSet;

use jobset_api::Reason;
use serde_json::Value;

use crate::child::gang::workload;
use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::features::gangs::sizes::Due;
use crate::model::companion::{Detail, Wanted};
use crate::model::expectations::Target;
use crate::model::gang::Scheduler;
use crate::steps::{Blocks, Prominence, Steps, Wait};

pub(super) fn plan(facts: &Facts<'_>, scheduler: Scheduler, due: &Due, steps: &mut Steps) {
    let may_write = !steps.block_everything();
    let mut blocked = BTreeSet::new();
    let mut first_wait = None;
    for (position, wanted) in due.groups.iter().enumerate() {
        if may_write && !has_drifted(facts, wanted) {
            steps.provide(facts, wanted);
        }
        let Some(wait) = lack(facts, wanted) else { continue };
        if first_wait.is_none() && wait.says.is_some() {
            first_wait = Some(wait);
        }
        match scheduler {
            Scheduler::Workload => blocked.extend(0..facts.stages.len()),
            _ => blocked.extend(due.gangs[position].parts.iter().map(|part| part.stage)),
        }
    }
    steps.waits.extend(first_wait);
    if steps.is_paused() && !facts.spec.is_suspended() {
        let grouped: BTreeSet<usize> = due.gangs.iter().flat_map(|gang| &gang.parts).map(|part| part.stage).collect();
        blocked.extend((0..facts.stages.len()).filter(|stage| !grouped.contains(stage)));
    }
    // A resume cannot rename one of Kubernetes' own groups, so the old pods must go before others join it.
    let is_stopping =
        |slot| matches!(slot, Slot::Unfinished(job) if job.suspended && (job.active || job.whole.settling));
    if scheduler == Scheduler::Native
        && !facts.spec.is_suspended()
        && let Some(names) = facts.job_names(|_, slot| is_stopping(slot))
    {
        steps.wait(Wait::saying(Reason::OldJobsTerminating, format!("waiting for the old pods of {names} to stop")));
        blocked.extend(0..facts.stages.len());
    }
    steps.wait(Wait::silent(Blocks::Stages(blocked)));
}

/// Why a group cannot be used yet, if it cannot.
fn lack(facts: &Facts<'_>, wanted: &Wanted) -> Option<Wait> {
    let companion = &wanted.companion;
    let Some(found) = facts.observed.companions.get(companion) else { return Some(Wait::default()) };
    if !found.is_owned_by(facts.uid()) {
        Some(Wait::saying(Reason::NameTaken, format!("another owner has the {companion}")).shown_as(Prominence::Fault))
    } else if found.deleting
        || facts.observed.expectations.has(&Target::OldCompanion(companion.clone()))
        || has_drifted(facts, wanted)
    {
        Some(Wait::saying(Reason::OldJobsTerminating, format!("waiting for the old {companion} to be deleted")))
    } else if is_too_small(&found.detail, wanted) {
        Some(Wait::default())
    } else {
        None
    }
}

/// One of Kubernetes' own groups can keep its name across a restart, and must grow back before its pods come.
fn is_too_small(found: &Detail, wanted: &Wanted) -> bool {
    let min_count = |spec: &Value| spec["schedulingPolicy"]["gang"]["minCount"].as_i64();
    let (Detail::Scheduled { spec, .. }, Some(object)) = (found, &wanted.object) else { return false };
    min_count(spec).is_some_and(|size| Some(size) < min_count(&object["spec"]))
}

/// Whether our own object under a Workload differs from what is wanted in a way that no update can mend.
pub(super) fn has_drifted(facts: &Facts<'_>, wanted: &Wanted) -> bool {
    let found = facts.observed.companions.get(&wanted.companion).filter(|found| found.is_owned_by(facts.uid()));
    match (found.map(|found| &found.detail), &wanted.object) {
        (Some(Detail::Scheduled { spec, .. }), Some(object)) if facts.spec.scheduling.is_some() => {
            workload::has_drifted(spec, &object["spec"])
        }
        _ => false,
    }
}
