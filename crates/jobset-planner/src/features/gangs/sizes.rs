//! How large each gang is now, and which groups should exist.

use jobset_syntax::pod::pods_at_once;

use crate::child::gang::{any, overview, workload};
use crate::facts::all::Facts;
use crate::facts::fit::Fit;
use crate::facts::stage::{Slot, Stage};
use crate::model::companion::{Companion, Kind, Wanted, hash_of_sizes};
use crate::model::gang::{Gang, Part, ResolvedGangs, Run, Scheduler};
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
    let groups = match resolved.layout.scheduler {
        Scheduler::Workload => under_the_workload(facts, resolved, run),
        _ => gangs.iter().filter_map(|gang| group_of(facts, resolved, gang)).collect(),
    };
    Due { gangs, groups }
}

/// A JobSet can have a group for each of thousands of Jobs, so one that is up to date is not spelt out.
fn group_of(facts: &Facts<'_>, resolved: &ResolvedGangs, gang: &Gang) -> Option<Wanted> {
    let scheduler = resolved.layout.scheduler;
    let companion = Companion::new(scheduler.group_kind(), &gang.name);
    let spec_hash = hash_of_sizes(&[gang.size(scheduler)]);
    let has_one_size = !resolved.layout.stages[gang.parts[0].stage].has_sub_groups;
    if has_one_size && facts.observed.companions.get(&companion).is_some_and(|found| found.spec_hash == spec_hash) {
        return Some(Wanted { companion, spec_hash, object: None });
    }
    any::group(facts.jobset, resolved, gang)
}

/// These exist for every stage, released or not. One that has no `minCount` of its own shrinks as its pods succeed.
fn under_the_workload(facts: &Facts<'_>, resolved: &ResolvedGangs, run: Run) -> Vec<Wanted> {
    let gangs = overview::assemble(facts.jobset, facts.resolved, run, facts.stages.iter().map(part));
    let sized = |wanted: &Wanted| {
        let is_shrinking =
            |gang: &&Gang| *gang.name == *wanted.companion.name && resolved.shrinking.contains(&gang.name);
        match gangs.iter().find(is_shrinking).filter(|_| wanted.companion.kind == Kind::NativeGroup) {
            Some(gang) => workload::resized(wanted, gang.size(Scheduler::Workload)),
            None => wanted.clone(),
        }
    };
    resolved.workload.iter().map(sized).collect()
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
