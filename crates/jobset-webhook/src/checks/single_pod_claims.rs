//! A `ReadWriteOncePod` claim that several pods need at the same time. All but one of them stay `Pending`.

use std::collections::HashSet;

use jobset_api::{DependsOn, DependsOnStatus};
use jobset_syntax::json::{items, text};
use jobset_syntax::pod::{mounts, pods_at_once};

use super::claims::claims;
use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

pub(super) fn warn(subject: &Subject<'_>, verdict: &mut Verdict) {
    for claim in claims(subject.spec) {
        let is_for_one_pod =
            items(&claim.template["spec"]["accessModes"]).iter().any(|mode| text(mode) == "ReadWriteOncePod");
        if is_for_one_pod && let Some(sharers) = sharers(subject, claim.name) {
            let message =
                format!("ReadWriteOncePod lets one pod use the claim, but {sharers} need it at the same time");
            verdict.warn(format!("{}.spec.accessModes", claim.path), message);
        }
    }
}

/// The first pods that are found to use the volume together, in words.
fn sharers(subject: &Subject<'_>, volume: &str) -> Option<String> {
    let mut last_user: Option<&str> = None;
    // The stages that start only once `last_user` has completed.
    let mut after_it: HashSet<&str> = HashSet::new();
    for stage in subject.stages() {
        let name = stage.job.name.as_str();
        let waits_for_it = |dependency: &DependsOn| {
            let is_direct =
                Some(&*dependency.name) == last_user && dependency.status == DependsOnStatus::DependencyComplete;
            is_direct || after_it.contains(&*dependency.name)
        };
        let comes_after = stage.job.depends_on.iter().any(waits_for_it);
        let pods = if mounts(stage.pod_spec(), volume) { pods_of(&stage) } else { 0 };
        if pods > 1 {
            return Some(format!("{pods} pods of {name}"));
        }
        if pods == 1 {
            if let Some(other) = last_user.filter(|_| !comes_after) {
                return Some(format!("{other} and {name}"));
            }
            last_user = Some(name);
            after_it.clear();
        } else if comes_after {
            after_it.insert(name);
        }
    }
    None
}

fn pods_of(stage: &Stage<'_>) -> i64 {
    let count = |field: &str| stage.job_spec[field].as_i64().and_then(|count| i32::try_from(count).ok());
    i64::from(stage.job.replicas) * i64::from(pods_at_once(count("parallelism"), count("completions")))
}
