//! Whether a Job still fits its template and its gang.

use crate::model::incident::JobId;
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

/// Says how an unfinished Job at some place fits.
pub(crate) type FitOf<'a> = dyn Fn(&ObservedJob, JobId) -> Fit + 'a;

/// Whether a Job was made from another template. `resizes` says that its pod counts can be changed in place.
pub(super) fn is_of_another_template(job: &ObservedJob, resolved: &ResolvedStage, resizes: bool) -> bool {
    if resolved.keeps_old_template {
        return false;
    }
    let has_other_counts = job
        .template_digest
        .is_some_and(|template_digest| template_digest.pod_counts != resolved.template_digest.pod_counts);
    job.scheduling_hash.is_some_and(|scheduling_hash| scheduling_hash != resolved.scheduling_hash)
        || job.template_digest.is_some_and(|template_digest| template_digest.digest != resolved.template_digest.digest)
        || (has_other_counts && !(resizes && resolved.uniform_size().is_some()))
}
