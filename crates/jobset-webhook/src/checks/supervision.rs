//! `jobset-rs/supervise`, and the options that need it.

use jobset_api::{keys, supervision};
use serde_json::Value;

use super::subject::Subject;
use crate::verdict::Verdict;

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let Some(names) = &subject.options.supervise else {
        let is_set = |key| subject.jobset.annotation(key).is_some_and(|value| value != "None");
        for key in [keys::PROGRESS_PATTERN, keys::STALL_TIMEOUT] {
            if is_set(key) && !is_set(keys::SUPERVISE) {
                verdict
                    .warn(format!("metadata.annotations[{key}]"), format!("has no effect without {}", keys::SUPERVISE));
            }
        }
        return;
    };
    let spec = &subject.jobset.spec;
    for (field, problem) in supervision::obstacles(spec, subject.stages().map(|stage| stage.template), names) {
        verdict.refuse(field, problem);
    }
    if subject.spec["network"]["enableDNSHostnames"] == false {
        verdict.warn(
            "spec.network.enableDNSHostnames",
            "is false, so the host name that supervised workers get for their leader will not resolve",
        );
    }
    for stage in subject.stages().filter(|stage| names.contains(&stage.job.name)) {
        let Some(worker) = supervision::worker_of(&stage.job_spec["template"]) else { continue };
        for probe in ["livenessProbe", "startupProbe"]
            .into_iter()
            .filter(|probe| !stage.pod_spec()["containers"][worker][probe].is_null())
        {
            let message = format!(
                "can kill the agent while it waits for the other pods; remove it, and set {}",
                keys::STALL_TIMEOUT
            );
            verdict.warn(format!("{}.template.spec.template.spec.containers[{worker}].{probe}", stage.path), message);
        }
    }
}

pub(super) fn check_update(subject: &Subject<'_>, old: &Value, is_suspended: bool, verdict: &mut Verdict) {
    let value = |jobset: &Value| {
        jobset["metadata"]["annotations"][keys::SUPERVISE]
            .as_str()
            .filter(|text| *text != "None")
            .map(|text| text.replace(' ', ""))
    };
    if !is_suspended && value(subject.object) != value(old) {
        verdict.refuse(
            format!("metadata.annotations[{}]", keys::SUPERVISE),
            "can change only while the JobSet is suspended",
        );
    }
}
