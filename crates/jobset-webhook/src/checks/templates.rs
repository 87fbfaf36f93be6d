//! Warnings for Job templates that the API server will refuse when their turn comes, perhaps hours in.

use std::collections::HashSet;

use jobset_syntax::quantity::Quantity;
use jobset_syntax::pod::{CONTAINER_LISTS};
use jobset_syntax::json::{items, text};
use serde_json::Value;

use super::{Stage, Subject, claims, syntax};
use crate::Verdict;

/// A path under a template, and what is wrong there.
type Problems = Vec<(String, String)>;

pub(super) fn warn(subject: &Subject<'_>, verdict: &mut Verdict) {
    let claims: HashSet<&str> = claims::claims(subject.spec).map(|claim| claim.name).collect();
    for (index, stage) in subject.stages().enumerate() {
        let mut problems = job_problems(&stage);
        let template = &subject.spec["replicatedJobs"][index]["template"];
        for (at, metadata) in [("", &template["metadata"]), ("spec.template.", &stage.job_spec["template"]["metadata"])]
        {
            let found = syntax::metadata_problems(metadata).into_iter();
            problems.extend(found.map(|(field, problem)| (format!("{at}metadata.{field}"), problem)));
        }
        let volumes: HashSet<&str> =
            items(&stage.pod_spec()["volumes"]).iter().map(|each| text(&each["name"])).collect();
        for list in CONTAINER_LISTS {
            for (index, container) in items(&stage.pod_spec()[list]).iter().enumerate() {
                let found = container_problems(container, |name| volumes.contains(name) || claims.contains(name));
                let at = format!("spec.template.spec.{list}[{index}]");
                problems.extend(found.into_iter().map(|(field, problem)| (format!("{at}.{field}"), problem)));
            }
        }
        for (field, problem) in problems {
            verdict.warn(format!("{}.template.{field}", stage.path), format!("{problem}, or the Job will be refused"));
        }
    }
}

fn job_problems(stage: &Stage<'_>) -> Problems {
    let (job, pod) = (stage.job_spec, stage.pod_spec());
    let is_set = |field: &str| !job[field].is_null();
    let restart_policy = text(&pod["restartPolicy"]);
    let checks = [
        (items(&pod["containers"]).is_empty(), "template.spec.containers", "must not be empty"),
        (!matches!(restart_policy, "Never" | "OnFailure"), "template.spec.restartPolicy", "must be Never or OnFailure"),
        (
            is_set("podFailurePolicy") && restart_policy == "OnFailure",
            "template.spec.restartPolicy",
            "must be Never when there is a podFailurePolicy",
        ),
        (
            stage.is_indexed() && is_set("parallelism") && !is_set("completions"),
            "completions",
            "must be set when an Indexed Job sets parallelism",
        ),
        (
            !matches!(text(&job["completionMode"]), "" | "Indexed" | "NonIndexed"),
            "completionMode",
            "must be Indexed or NonIndexed",
        ),
    ];
    let counts = ["parallelism", "completions", "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished"];
    let negative =
        counts.map(|field| (job[field].as_i64().is_some_and(i64::is_negative), field, "must not be negative"));
    let failed = checks.into_iter().chain(negative).filter(|(fails, ..)| *fails);
    failed.map(|(_, field, problem)| (format!("spec.{field}"), problem.to_owned())).collect()
}

fn container_problems(container: &Value, is_volume: impl Fn(&str) -> bool) -> Problems {
    let mut problems = Problems::new();
    let name = text(&container["name"]);
    if name.len() > syntax::MAX_LABEL_LENGTH || !syntax::is_host_label(name) {
        problems.push(("name".to_owned(), "must be at most 63 lower-case letters, digits and '-'".to_owned()));
    }
    if text(&container["image"]).is_empty() {
        problems.push(("image".to_owned(), "must be set".to_owned()));
    }
    let resources = &container["resources"];
    for (resource, request) in resources["requests"].as_object().into_iter().flatten() {
        if let [Some(request), Some(limit)] = [request, &resources["limits"][resource]].map(Quantity::from_json)
            && request.nanos() > limit.nanos()
        {
            problems.push((format!("resources.requests[{resource}]"), format!("must be at most the limit of {limit}")));
        }
    }
    for (index, mount) in items(&container["volumeMounts"]).iter().enumerate() {
        if !is_volume(text(&mount["name"])) {
            problems.push((format!("volumeMounts[{index}].name"), "must name a volume or a claim template".to_owned()));
        }
    }
    problems
}
