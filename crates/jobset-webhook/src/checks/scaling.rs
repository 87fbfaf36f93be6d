//! A change of `replicas`.

use jobset_api::keys;
use jobset_api::options::OnScale;
use jobset_syntax::json::items;
use jobset_syntax::queue::{self, KUEUE_LABEL};
use serde_json::Value;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

/// Limits, names, the quorum and the coordinator are judged as on creation.
pub(super) fn check(
    subject: &Subject<'_>,
    stage: &Stage<'_>,
    before: i64,
    old: &Value,
    has_ended: bool,
    verdict: &mut Verdict,
) {
    let path = format!("{}.replicas", stage.path);
    let replicas = i64::from(stage.job.replicas);
    let is_last = subject.jobset.spec.replicated_jobs.last().is_some_and(|last| last.name == stage.job.name);
    let problem = match subject.options.on_scale {
        None => format!("field is immutable, unless the annotation {} allows it to change", keys::ON_SCALE),
        Some(_) if has_ended => "cannot change once the JobSet has ended".to_owned(),
        Some(_) if replicas < 1 => "must be at least 1".to_owned(),
        Some(OnScale::InPlace) if !is_last => {
            "only the last ReplicatedJob can be scaled in place, or the global indexes after it would move".to_owned()
        }
        Some(_) if replicas > before && is_admitted(subject, old) => {
            "cannot grow past the quota that its queue admitted; change it while the JobSet is suspended".to_owned()
        }
        // Its owner cannot see this in the JobSet.
        Some(OnScale::Restart) if subject.jobset.annotation(keys::ON_SCALE).is_none() => {
            return verdict.warn(
                path,
                format!("the run will restart: the controller's default for {} is Restart", keys::ON_SCALE),
            );
        }
        Some(_) => return,
    };
    verdict.refuse(path, problem);
}

fn is_admitted(subject: &Subject<'_>, old: &Value) -> bool {
    let is_queued = |jobset: &Value| {
        let mut pods =
            items(&jobset["spec"]["replicatedJobs"]).iter().map(|stage| &stage["template"]["spec"]["template"]);
        !jobset["metadata"]["labels"][KUEUE_LABEL].is_null() || pods.any(queue::has_admitted)
    };
    !subject.jobset.spec.is_suspended() && (is_queued(old) || is_queued(subject.object))
}
