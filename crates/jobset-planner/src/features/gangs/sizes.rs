//! How large each gang is now, and which groups should exist.

use jobset_syntax::pod::pods_at_once;

use crate::child::gang::{any, overview};
use crate::facts::all::Facts;
use crate::facts::fit::Fit;
use crate::facts::stage::{Slot, Stage};
use crate::model::companion::Wanted;
use crate::model::gang::{Gang, Part, Run};
use crate::model::job::JobState;

/// The gangs whose pods should run now.
#[derive(Default)]
pub(super) struct Due {
    pub(super) gangs: Vec<Gang>,
    /// Their groups, in the same order; or the Workload and all of its groups.
    pub(super) groups: Vec<Wanted>,
}

/// During a pause, only the stages that are already running have gangs.
pub(super) fn due(facts: &Facts<'_>, run: Run, is_paused: bool) -> Due {
    let Some(resolved) = &facts.resolved.gangs else { return Due::default() };
    if facts.has_ended || facts.is_stopping || facts.spec.is_suspended() {
        return Due::default();
    }
    let may_start = |stage: &Stage<'_>| stage.awaited.is_empty() && !is_paused;
    let released =
        facts.stages.iter().filter(|stage| may_start(stage) || stage.slots.iter().any(|slot| is_running(*slot)));
    let gangs = overview::assemble(facts.jobset, facts.resolved, run, released.map(part));
    let mut groups = resolved.workload.clone();
    groups.extend(gangs.iter().filter_map(|gang| any::group(facts.jobset, resolved, gang)));
    Due { gangs, groups }
}

fn is_running(slot: Slot<'_>) -> bool {
    match slot {
        Slot::Coming => true,
        Slot::Unfinished(job) => job.whole.may_make_pods() && job.fit == Fit::Fits,
        _ => false,
    }
}

fn part(stage: &Stage<'_>) -> Part {
    let of_new_job = pods_at_once(stage.resolved.parallelism, stage.resolved.completions);
    let pods = |slot: Slot<'_>| match slot {
        Slot::Succeeded => 0,
        Slot::Unfinished(job) if job.fit == Fit::Outside || job.whole.state == JobState::Succeeding => 0,
        Slot::Unfinished(job) if !job.deleting && job.whole.state == JobState::Unfinished => job.whole.pods_to_run(),
        _ => of_new_job,
    };
    let still_needed = |quorum: i32| usize::try_from(quorum - stage.counts.succeeded).unwrap_or(0);
    Part {
        stage: stage.position,
        jobs: stage.places().map(|(index, slot)| (index, pods(slot))).collect(),
        quorum: stage.resolved.jobs_needed.map(still_needed),
    }
}
