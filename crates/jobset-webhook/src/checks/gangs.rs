//! Gangs that are asked for by annotation.

use std::collections::BTreeMap;

use jobset_api::options::{GangScheduler, GangScope};
use jobset_api::{gangs, keys};
use jobset_syntax::grouper::{DEFAULT_SCHEDULER, GroupSettings, native_mismatch};
use serde_json::Value;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

const KEYS: [&str; 2] = [keys::GANG_SCHEDULER, keys::GANG];

const APART: &str = "make them agree, or set jobset-rs/gang to ReplicatedJob";

fn path(key: &str) -> String {
    format!("metadata.annotations[{key}]")
}

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let jobset = subject.jobset;
    let is_own = |key: &str| jobset.annotation(key).is_some_and(|value| value != "None");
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
    let Some(scheduler) = subject.options.gang_scheduler else {
        if is_own(keys::GANG) {
            verdict.warn(path(keys::GANG), format!("has no effect without {}", keys::GANG_SCHEDULER));
        }
        return;
    };
    let templates = jobset.spec.replicated_jobs.iter().map(|stage| stage.template.as_str());
    if let Some(conflict) = jobset_syntax::gang::conflict(is_own, templates) {
        let whose = if is_own(keys::GANG_SCHEDULER) { "a gang" } else { "the controller's default gang" };
        verdict.refuse(path(keys::GANG_SCHEDULER), format!("{whose} cannot be had: {conflict}"));
    }
    let leaders = gangs::leaders(&jobset.spec, subject.options.gang.unwrap_or_default());
    let mut by_leader: BTreeMap<usize, Vec<Stage<'_>>> = BTreeMap::new();
    for (stage, leader) in subject.stages().zip(leaders).filter(|(stage, _)| stage.job.replicas > 0) {
        by_leader.entry(leader).or_default().push(stage);
    }
    for members in by_leader.values() {
        check_members(subject, scheduler, members, verdict);
    }
}

fn check_members(subject: &Subject<'_>, scheduler: GangScheduler, members: &[Stage<'_>], verdict: &mut Verdict) {
    let pod_field = |stage: &Stage<'_>, field: &str| format!("{}.template.spec.template.spec.{field}", stage.path);
    if scheduler == GangScheduler::Native {
        for stage in members {
            if let Some(field) = native_mismatch([members[0].pod_spec(), stage.pod_spec()]) {
                let message = format!(
                    "differs from that of {:?} in the same gang, which Kubernetes would never place; {APART}",
                    members[0].job.name
                );
                verdict.refuse(pod_field(stage, field), message);
            }
        }
        return;
    }
    let asked: Vec<GroupSettings> =
        members.iter().map(|stage| gangs::settings(subject.jobset, stage.template, scheduler)).collect();
    let of_gang = GroupSettings::of_gang(asked.iter());
    for (stage, own) in members.iter().zip(&asked) {
        if stage.pod_spec()["schedulerName"] == DEFAULT_SCHEDULER {
            let message =
                format!("names a scheduler that usually ignores {scheduler} groups, so there would be no gang");
            verdict.warn(pod_field(stage, "schedulerName"), message);
        }
        for problem in &own.ignored {
            verdict.warn(format!("{}.template", stage.path), problem);
        }
        for (setting, value) in own.overruled_by(&of_gang) {
            let message =
                format!("the stages of its gang disagree on {setting}, and the whole gang gets {value}; {APART}");
            verdict.warn(format!("{}.template", stage.path), message);
        }
    }
}

pub(super) fn check_update(subject: &Subject<'_>, old: &Value, suspended: bool, verdict: &mut Verdict) {
    for key in KEYS {
        if subject.jobset.annotation(key) != old["metadata"]["annotations"][key].as_str() && !suspended {
            verdict.refuse(path(key), "can change only while the JobSet is suspended");
        }
    }
}
