//! Whether a Job still fits its template and its gang.

use crate::model::gang::{Membership, ResolvedGangs, Scheduler};
use crate::model::job::ObservedJob;
use crate::model::resolved::ResolvedStage;

/// How a Job stands to the group that it should name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    /// It names that group, or a resume will see to it.
    Fits,
    /// It has run on through a suspension, so it must be suspended and resumed.
    Behind,
    /// It runs as it was started before the controller's default changed, and is left alone.
    Outside,
    /// It is suspended, and a resume cannot change what would have to.
    NeedsNewJob,
}

pub(super) fn to_gang(
    job: &ObservedJob,
    wanted: Option<&Membership>,
    resolved: Option<&ResolvedGangs>,
    stage: usize,
) -> Fit {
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
        schedulers[0] == schedulers[1] && has.map(Membership::epoch) != wanted.map(Membership::epoch);
    if missed_a_suspension || resolved.is_some_and(|resolved| resolved.layout.is_own_choice) {
        Fit::Behind
    } else {
        Fit::Outside
    }
}

/// Whether a Job was made from another template. `resizes` says that its pod counts can be changed in place.
pub(super) fn is_of_another_template(job: &ObservedJob, resolved: &ResolvedStage, resizes: bool) -> bool {
    let has_other_counts = job
        .template_digest
        .is_some_and(|template_digest| template_digest.pod_counts != resolved.template_digest.pod_counts);
    job.scheduling_hash.is_some_and(|scheduling_hash| scheduling_hash != resolved.scheduling_hash)
        || job.template_digest.is_some_and(|template_digest| template_digest.digest != resolved.template_digest.digest)
        || (has_other_counts && !(resizes && resolved.uniform_size().is_some()))
}
