//! Gangs that are asked for by annotation.

use jobset_api::keys;
use jobset_api::options::GangScope;
use serde_json::Value;

use super::subject::Subject;
use crate::verdict::Verdict;

const KEYS: [&str; 2] = [keys::GANG_SCHEDULER, keys::GANG];

fn path(key: &str) -> String {
    format!("metadata.annotations[{key}]")
}

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let jobset = subject.jobset;
    let is_own = |key: &str| jobset.annotation(key).is_some();
    if jobset.spec.scheduling.is_some() {
        for key in KEYS.into_iter().filter(|key| is_own(key)) {
            verdict.refuse(path(key), "cannot stand beside spec.scheduling");
        }
        return;
    }
    let is_ordered = jobset.spec.starts_in_order() || subject.stages().any(|stage| !stage.job.depends_on.is_empty());
    if is_own(keys::GANG) && subject.options.gang == Some(GangScope::JobSet) && is_ordered {
        verdict.refuse(path(keys::GANG), "one gang would wait for itself under dependsOn or InOrder; use Auto");
    }
    if subject.options.gang_scheduler.is_none() {
        if is_own(keys::GANG) {
            verdict.warn(path(keys::GANG), format!("has no effect without {}", keys::GANG_SCHEDULER));
        }
        return;
    }
    let templates = jobset.spec.replicated_jobs.iter().map(|stage| stage.template.as_str());
    if let Some(conflict) = jobset_syntax::gang::conflict(is_own, templates) {
        let whose = if is_own(keys::GANG_SCHEDULER) { "a gang" } else { "the controller's default gang" };
        verdict.refuse(path(keys::GANG_SCHEDULER), format!("{whose} cannot be had: {conflict}"));
    }
}

pub(super) fn check_update(subject: &Subject<'_>, old: &Value, suspended: bool, verdict: &mut Verdict) {
    for key in KEYS {
        if subject.jobset.annotation(key) != old["metadata"]["annotations"][key].as_str() && !suspended {
            verdict.refuse(path(key), "can change only while the JobSet is suspended");
        }
    }
}
