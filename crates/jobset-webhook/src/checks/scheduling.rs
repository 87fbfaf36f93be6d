//! `spec.scheduling`. The CRD's rules guard its shape.

use std::collections::{HashMap, HashSet};

use jobset_api::scheduling::{Entry, MAX_GROUPS};
use jobset_api::{Feature, condition};
use jobset_syntax::grouper::native_mismatch;
use jobset_syntax::json::items;
use serde_json::Value;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;
use crate::{meaning, schema};

const PATH: &str = "spec.scheduling";

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let Some(scheduling) = &subject.jobset.spec.scheduling else { return };
    subject.require(Feature::JobSetWorkloadAwareSchedulingAPI, PATH, verdict);
    let stages: Vec<Stage<'_>> = subject.stages().collect();
    if stages.is_empty() {
        verdict.refuse(PATH, "needs at least one ReplicatedJob");
    }
    for stage in &stages {
        if !stage.job_spec["scheduling"].is_null() {
            verdict.refuse(format!("{}.template.spec.scheduling", stage.path), "cannot be set beside spec.scheduling");
        }
        if !stage.pod_spec()["schedulingGroup"].is_null() {
            verdict.refuse(
                format!("{}.template.spec.template.spec.schedulingGroup", stage.path),
                "cannot be set beside spec.scheduling",
            );
        }
    }
    let has_gang = |policy: &Value| !policy["schedulingPolicy"]["basic"].is_object();
    let entries = items(&subject.spec["scheduling"]["replicatedJobs"]);
    let is_gang = if entries.is_empty() {
        has_gang(&subject.spec["scheduling"])
    } else {
        entries.iter().any(|each| has_gang(each) && has_gang(&each["job"]))
    };
    let has_annotation = |key: &str| subject.jobset.annotation(key).is_some();
    if is_gang
        && stages
            .iter()
            .any(|stage| jobset_syntax::gang::is_placed_by_webhook(has_annotation, stage.job.template.as_str()))
    {
        verdict.refuse(PATH, format!("a gang cannot be had: {}", jobset_syntax::gang::PLACEMENT_CONFLICT));
    }
    if scheduling.replicated_jobs.is_empty() {
        check_group(&stages.iter().collect::<Vec<_>>(), PATH, verdict);
    } else {
        check_entries(subject, &scheduling.replicated_jobs, &stages, verdict);
    }
}

fn check_entries(subject: &Subject<'_>, entries: &[Entry], stages: &[Stage<'_>], verdict: &mut Verdict) {
    let mut untargeted: HashMap<&str, &Stage<'_>> =
        stages.iter().map(|stage| (stage.job.name.as_str(), stage)).collect();
    let mut groups = 0;
    for (index, entry) in entries.iter().enumerate() {
        let path = format!("{PATH}.replicatedJobs[{index}]");
        let mut members = Vec::new();
        for (index, name) in entry.target_replicated_jobs.iter().enumerate() {
            let target = format!("{path}.targetReplicatedJobs[{index}]");
            match untargeted.remove(name.as_str()) {
                Some(stage) => members.push(stage),
                None if stages.iter().any(|stage| stage.job.name == *name) => {
                    verdict.refuse(target, format!("{name:?} is targeted twice"));
                }
                None => verdict.refuse(target, format!("no ReplicatedJob is called {name:?}")),
            }
        }
        check_group(&members, &path, verdict);
        check_order(subject, &members, &path, verdict);
        groups += if entry.job.is_some() { members.iter().map(|stage| i64::from(stage.job.replicas)).sum() } else { 1 };
        let min_count = entry.job.as_ref().and_then(|job| job.scheduling_policy.as_ref()?.gang.as_ref()?.min_count);
        if let (Some(min_count), [stage]) = (min_count, &members[..])
            && i64::from(min_count) > parallelism(stage)
        {
            let message =
                format!("must be at most the parallelism of {:?}, which is {}", stage.job.name, parallelism(stage));
            verdict.refuse(format!("{path}.job.schedulingPolicy.gang.minCount"), message);
        }
    }
    for stage in stages.iter().filter(|stage| untargeted.contains_key(stage.job.name.as_str())) {
        verdict.refuse(format!("{PATH}.replicatedJobs"), format!("no entry targets {:?}", stage.job.name));
    }
    if !usize::try_from(groups).is_ok_and(|groups| groups <= MAX_GROUPS) {
        verdict.refuse(
            format!("{PATH}.replicatedJobs"),
            format!("makes {groups} groups, and a Workload holds at most {MAX_GROUPS}"),
        );
    }
}

fn parallelism(stage: &Stage<'_>) -> i64 {
    stage.job_spec["parallelism"].as_i64().unwrap_or(1)
}

fn check_group(members: &[&Stage<'_>], path: &str, verdict: &mut Verdict) {
    if let Some(field) = native_mismatch(members.iter().map(|stage| stage.pod_spec())) {
        verdict.refuse(path, format!("the pods of one group must have the same {field}"));
    }
    let pods = members.iter().map(|stage| parallelism(stage).saturating_mul(stage.job.replicas.into()));
    if pods.fold(0, i64::saturating_add) > i32::MAX.into() {
        verdict.refuse(path, format!("a group can have at most {} pods", i32::MAX));
    }
}

/// A group is placed whole, so no member may wait for another, even through a stage outside it.
fn check_order(subject: &Subject<'_>, members: &[&Stage<'_>], path: &str, verdict: &mut Verdict) {
    if members.len() < 2 {
        return;
    }
    let spec = &subject.jobset.spec;
    let is_member = |name: &str| members.iter().any(|member| member.job.name == name);
    let mut behind_a_member: HashSet<&str> = HashSet::new();
    let mut has_passed_a_member = false;
    for stage in &spec.replicated_jobs {
        let waits = (spec.starts_in_order() && has_passed_a_member)
            || stage
                .depends_on
                .iter()
                .any(|each| is_member(&each.name) || behind_a_member.contains(each.name.as_str()));
        if waits && is_member(&stage.name) {
            return verdict.refuse(
                path,
                format!("{:?} waits for another ReplicatedJob in its group, so neither would start", stage.name),
            );
        } else if waits {
            behind_a_member.insert(&stage.name);
        }
        has_passed_a_member |= is_member(&stage.name);
    }
}

pub(super) fn check_update(subject: &Subject<'_>, old: &Value, verdict: &mut Verdict) {
    let [new, before] = [subject.spec, &old["spec"]].map(|spec| &spec["scheduling"]);
    let schema = schema::field(schema::spec(), "scheduling");
    if new.is_null() == before.is_null() && meaning::of(new, schema) == meaning::of(before, schema) {
        return;
    }
    let has_stopped = items(&old["status"]["conditions"])
        .iter()
        .any(|each| each["type"] == condition::SUSPENDED && each["status"] == "True");
    if new.is_null() {
        verdict.refuse(PATH, "field is immutable: it cannot be removed");
    } else if !(subject.jobset.spec.is_suspended() && old["spec"]["suspend"] == true && has_stopped) {
        verdict.refuse(PATH, "field is immutable, unless the JobSet is suspended and stays so");
    }
}
