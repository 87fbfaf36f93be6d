//! How large each gang is now, and which groups should exist.

use jobset_api::{JobSet, JobSetStatus};
use jobset_syntax::pod::pods_at_once;

use crate::child::gang::{any, overview};
use crate::model::companion::Wanted;
use crate::model::gang::{Gang, Part, Run};
use crate::model::job::JobState;
use crate::model::observed::Observed;
use crate::model::resolved::ResolvedSpec;
use crate::plan::facts::fit::Fit;
use crate::plan::facts::stage::{Slot, Stage};

/// The gangs whose pods should run now.
#[derive(Default)]
pub(crate) struct Gangs {
    pub(crate) due: Vec<Gang>,
    /// Their groups, in the same order; or the Workload and all of its groups.
    pub(crate) groups: Vec<Wanted>,
}

/// The run that groups are named for. It changes with each restart and each suspension.
pub(super) fn run(jobset: &JobSet, status: &JobSetStatus, observed: &Observed) -> Run {
    let generation = jobset.metadata.generation.unwrap_or(1);
    let stored = status.recovery.as_ref().and_then(|recovery| recovery.gang_epoch);
    // Where the status has lost it, the Jobs that are running must not be taken for an earlier run's.
    let of_running_jobs = || {
        let own = observed.jobs.values().filter(|job| Some(&*job.owner_uid) == jobset.metadata.uid.as_deref());
        let running = own.filter(|job| job.may_make_pods() && job.attempt.of_jobset == status.restarts);
        running.filter_map(|job| job.membership.as_ref()?.epoch()).max()
    };
    let epoch = if jobset.spec.is_suspended() { None } else { stored.or_else(of_running_jobs) };
    Run { restarts: status.restarts, epoch: epoch.unwrap_or(generation) }
}

/// `may_start` says of a stage whether the Jobs that it lacks are to be made or resumed now.
pub(super) fn of(
    jobset: &JobSet,
    resolved: &ResolvedSpec,
    run: Run,
    stages: &[Stage<'_>],
    may_start: impl Fn(&Stage<'_>) -> bool,
) -> Gangs {
    let Some(gangs) = &resolved.gangs else { return Gangs::default() };
    let released = stages.iter().filter(|stage| may_start(stage) || stage.slots.iter().any(|slot| is_running(*slot)));
    let due = overview::assemble(jobset, resolved, run, released.map(part));
    let mut groups = gangs.workload.clone();
    groups.extend(due.iter().filter_map(|gang| any::group(jobset, gangs, gang)));
    Gangs { due, groups }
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
        quorum: stage.resolved.options.min_replicas.map(still_needed),
    }
}
