//! What may change in `replicatedJobs` and `managedBy`. CEL guards the other fixed fields.

use jobset_api::{condition, keys};
use jobset_syntax::json::items;
use jobset_syntax::pod;
use jobset_syntax::queue::SCHEDULING_FIELDS;
use serde_json::{Value, json};

use super::subject::{Stage, Subject};
use super::{gangs, scaling, scheduling, supervision};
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
    let has_free_templates = editable::has_free_templates(&subject.options, suspended) && (suspended || !ended);
    // The update by which a queue admits or evicts a JobSet is one that flips `suspend`.
    let must_keep_its_quota = has_free_templates && !suspended && scaling::is_admitted(subject, old);
    gangs::check_update(subject, old, suspended, verdict);
    supervision::check_update(subject, old, suspended, verdict);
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
        if must_keep_its_quota {
            check_what_a_queue_counts(&stage, &old["template"]["spec"], verdict);
        }
        let [old, new] = [old, new].map(|each| fixed_meaning(each, editable, has_free_templates));
        for field in meaning::differences(&old, &new, schema::replicated_job(), &stage.path) {
            let is_in_template = field.starts_with(&format!("{}.template", stage.path));
            let hint = if is_in_template && !ended {
                format!(", unless the annotation {} allows it to change", keys::ON_EDIT)
            } else {
                String::new()
            };
            verdict.refuse(field, format!("{IMMUTABLE}{hint}"));
        }
    }
}

fn check_what_a_queue_counts(stage: &Stage<'_>, old: &Value, verdict: &mut Verdict) {
    let counted = |job: &Value| {
        let pod = &job["template"];
        let amounts =
            pod::requests(&pod["spec"]).into_iter().map(|(resource, amount)| (resource, amount.nanos().to_string()));
        let mut fields = vec![
            ("parallelism".to_owned(), job["parallelism"].clone()),
            ("completions".to_owned(), job["completions"].clone()),
            ("template.spec.containers[].resources".to_owned(), amounts.collect()),
        ];
        let of_spec =
            ["priorityClassName", "affinity", "resourceClaims", "runtimeClassName"].map(|field| ("spec", field));
        fields.extend(
            SCHEDULING_FIELDS
                .into_iter()
                .chain(of_spec)
                .map(|(part, field)| (format!("template.{part}.{field}"), pod[part][field].clone())),
        );
        fields
    };
    let is_unset = |value: &Value| value.is_null() || *value == json!({}) || *value == json!([]);
    for ((field, new), (_, old)) in counted(stage.job_spec).into_iter().zip(counted(old)) {
        if new != old && !(is_unset(&new) && is_unset(&old)) {
            verdict.refuse(
                format!("{}.template.spec.{field}", stage.path),
                format!("cannot change {}", scaling::WHILE_ADMITTED),
            );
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
