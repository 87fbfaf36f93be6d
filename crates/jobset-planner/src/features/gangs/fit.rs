//! Which run a JobSet's groups are named for, and whether each Job names the right group.

use jobset_api::{JobSet, JobSetStatus};

use crate::child::gang::layout;
use crate::facts::fit::Fit;
use crate::model::gang::{GroupMembership, ResolvedGangs, Run, Scheduler};
use crate::model::incident::JobId;
use crate::model::job::ObservedJob;
use crate::model::observed::Observed;
use crate::model::resolved::ResolvedSpec;

/// The run that groups are named for. It changes with each restart and each suspension.
pub(super) fn run(jobset: &JobSet, status: &JobSetStatus, observed: &Observed) -> Run {
    let generation = jobset.metadata.generation.unwrap_or(1);
    let stored = status.recovery.as_ref().and_then(|recovery| recovery.gang_epoch);
    // Where the status has lost it, the Jobs that are running must not be taken for an earlier run's.
    let of_running_jobs = || {
        let own = observed.jobs.values().filter(|job| Some(&*job.owner_uid) == jobset.metadata.uid.as_deref());
        let running = own.filter(|job| job.may_make_pods() && job.generation.of_jobset >= status.attempt_of_jobs());
        running.filter_map(|job| job.membership.as_ref()?.epoch()).max()
    };
    let epoch = if jobset.spec.is_suspended() { None } else { stored.or_else(of_running_jobs) };
    Run { restarts: status.attempt_of_jobs(), epoch: epoch.unwrap_or(generation) }
}

pub(crate) fn of_jobs<'a>(
    jobset: &'a JobSet,
    status: &JobSetStatus,
    resolved: &'a ResolvedSpec,
    observed: &Observed,
) -> impl Fn(&ObservedJob, JobId) -> Fit + use<'a> {
    let gangs = resolved.gangs.as_deref();
    let run = gangs.map(|_| run(jobset, status, observed)).unwrap_or_default();
    move |job, (stage, index)| {
        let index = index.try_into().unwrap_or(i32::MAX);
        let wanted = gangs.map(|gangs| layout::membership(jobset, &gangs.layout, run, stage, index));
        to_gang(job, wanted.as_ref(), gangs, stage)
    }
}

fn to_gang(job: &ObservedJob, wanted: Option<&GroupMembership>, resolved: Option<&ResolvedGangs>, stage: usize) -> Fit {
    let has = job.membership.as_deref();
    if has == wanted {
        return Fit::Fits;
    }
    let schedulers = [has, wanted].map(|each| each.map(|each| each.scheduler));
    if job.suspended {
        let can_regroup = schedulers.into_iter().flatten().all(Scheduler::can_regroup);
        let keeps_its_scheduler =
            schedulers[0] == schedulers[1] || resolved.is_some_and(|all| all.needs[stage].names_its_scheduler);
        return if can_regroup && keeps_its_scheduler { Fit::Fits } else { Fit::NeedsNewJob };
    }
    let missed_a_suspension =
        schedulers[0] == schedulers[1] && has.map(GroupMembership::epoch) != wanted.map(GroupMembership::epoch);
    if missed_a_suspension || resolved.is_some_and(|resolved| resolved.layout.is_own_choice) {
        Fit::Behind
    } else {
        Fit::Outside
    }
}
