//! What may change in `replicatedJobs` and `managedBy`. CEL guards the other fixed fields.

use jobset_api::condition;
use jobset_syntax::json::items;
use serde_json::Value;

use super::subject::{Stage, Subject};
use super::{gangs, scaling, scheduling};
use crate::editable::{self, Editable};
use crate::verdict::Verdict;
use crate::{meaning, schema};

const IMMUTABLE: &str = "field is immutable";

pub(super) fn check(subject: &Subject<'_>, old: &Value, verdict: &mut Verdict) {
    if subject.spec["managedBy"] != old["spec"]["managedBy"] {
        verdict.refuse("spec.managedBy", IMMUTABLE);
    }
    let stages = items(&subject.spec["replicatedJobs"]);
    let old_stages = items(&old["spec"]["replicatedJobs"]);
    if !stages.iter().map(|each| &each["name"]).eq(old_stages.iter().map(|each| &each["name"])) {
        let message = format!("{IMMUTABLE}: entries cannot be added, removed, renamed or moved");
        return verdict.refuse("spec.replicatedJobs", message);
    }
    let suspended = subject.jobset.spec.is_suspended() || old["spec"]["suspend"] == true;
    let ended = has_ended(old);
    let has_free_templates = editable::has_free_templates(&subject.options, suspended);
    gangs::check_update(subject, old, suspended, verdict);
    scheduling::check_update(subject, old, verdict);
    let old_jobset = old;
    for ((stage, new), old) in subject.stages().zip(stages).zip(old_stages) {
        if new == old {
            continue;
        }
        let editable = Editable::of(new, suspended, subject.config.gates);
        let before = old["replicas"].as_i64().unwrap_or(1);
        if before != i64::from(stage.job.replicas) {
            scaling::check(subject, &stage, old_jobset, ended, verdict);
        }
        if editable.pod_counts && !has_free_templates {
            check_pod_counts(&stage, &old["template"]["spec"], ended, verdict);
        }
        let [old, new] = [old, new].map(|each| fixed_meaning(each, editable, has_free_templates));
        for field in meaning::differences(&old, &new, schema::replicated_job(), &stage.path) {
            verdict.refuse(field, IMMUTABLE);
        }
    }
}

fn has_ended(jobset: &Value) -> bool {
    let is_end = |each: &Value| each["type"] == condition::COMPLETED || each["type"] == condition::FAILED;
    items(&jobset["status"]["conditions"]).iter().any(|each| each["status"] == "True" && is_end(each))
}

fn fixed_meaning(stage: &Value, editable: Editable, has_free_templates: bool) -> Value {
    let mut fixed = editable.fixed_part(stage);
    // These have rules of their own.
    editable::remove(&mut fixed, "", "dependsOn");
    editable::remove(&mut fixed, "", "replicas");
    if has_free_templates {
        editable::remove(&mut fixed, "", "template");
    }
    meaning::of(&fixed, schema::replicated_job())
}

fn check_pod_counts(Stage { path, job_spec, .. }: &Stage<'_>, old: &Value, ended: bool, verdict: &mut Verdict) {
    let changed: Vec<&str> =
        ["parallelism", "completions"].into_iter().filter(|key| job_spec[key] != old[key]).collect();
    for key in &changed {
        if ended {
            verdict.refuse(format!("{path}.template.spec.{key}"), "cannot change once the JobSet has ended");
        } else if job_spec[key].as_i64().is_some_and(|count| count < 1) {
            verdict.refuse(format!("{path}.template.spec.{key}"), format!("{key} must be >= 1"));
        }
    }
    if let [Some(parallelism), Some(completions)] = ["parallelism", "completions"].map(|key| job_spec[key].as_i64())
        && !changed.is_empty()
        && parallelism != completions
    {
        let message = "completions must be equal to parallelism for Elastic Indexed Jobs";
        verdict.refuse(format!("{path}.template.spec.completions"), message);
    }
}
