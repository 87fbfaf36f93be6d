//! A change of `replicas`.

use jobset_api::keys;
use jobset_api::options::OnScale;
use jobset_syntax::json::items;
use jobset_syntax::queue::{self, KUEUE_LABEL};
use serde_json::Value;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

/// Limits, names, the quorum and the coordinator are judged as on creation.
pub(super) fn check(subject: &Subject<'_>, stage: &Stage<'_>, old: &Value, has_ended: bool, verdict: &mut Verdict) {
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
        Some(_) if is_admitted(subject, old) => format!("cannot change {WHILE_ADMITTED}"),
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

/// Kueue undoes a suspension that it did not ask for, so only the Workload can hold the JobSet.
pub(super) const WHILE_ADMITTED: &str = "while Kueue has the JobSet admitted, because Kueue would stop every pod; \
    set spec.active to false on its Workload, make the change once the JobSet is suspended, and set it back to true";

pub(super) fn is_admitted(subject: &Subject<'_>, old: &Value) -> bool {
    let has_marks = |jobset: &Value| {
        items(&jobset["spec"]["replicatedJobs"])
            .iter()
            .any(|stage| queue::has_admitted(&stage["template"]["spec"]["template"]))
    };
    let runs_in_a_queue = |jobset: &Value| {
        jobset["spec"]["suspend"] != true && (!jobset["metadata"]["labels"][KUEUE_LABEL].is_null() || has_marks(jobset))
    };
    has_marks(old) || runs_in_a_queue(old) || runs_in_a_queue(subject.object)
}
