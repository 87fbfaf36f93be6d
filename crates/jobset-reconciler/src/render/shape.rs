//! Working out a JobSet's [`Shape`].

use jobset_api::{JobSet, SuspendPolicy, keys};
use serde_json::Value;

use crate::model::key::fingerprint;
use crate::model::shape::{Shape, StageShape};
use crate::render::{companion, origin};
use crate::settings::Settings;

pub(crate) fn of(jobset: &JobSet, settings: &Settings) -> Shape {
    let (options, wrong_options) = settings.defaults.options_of(jobset);
    let mut shape = Shape {
        deletes_jobs_on_suspend: options.suspend_policy.unwrap_or(settings.suspend_policy) == SuspendPolicy::DeleteJobs,
        uses_exclusive_placement: jobset.annotation(keys::EXCLUSIVE_TOPOLOGY).is_some(),
        companions: companion::lasting(jobset),
        stages: Vec::with_capacity(jobset.spec.replicated_jobs.len()),
        options,
        wrong_options,
    };
    for stage in &jobset.spec.replicated_jobs {
        let template = stage.template.to_json();
        let spec = &template["spec"];
        let (options, wrong_options) = settings.defaults.options_of_stage(stage);
        let count = |field: &str| i32::try_from(spec[field].as_i64()?).ok();
        shape.wrong_options.extend(wrong_options);
        shape.uses_exclusive_placement |= names_a_topology(&template) || names_a_topology(&spec["template"]);
        shape.stages.push(StageShape {
            options,
            origin: fingerprint(origin::record(&spec["template"]).as_str()),
            parallelism: count("parallelism"),
            completions: count("completions"),
            job_ttl: spec["ttlSecondsAfterFinished"].as_u64(),
        });
    }
    shape
}

fn names_a_topology(template: &Value) -> bool {
    !template["metadata"]["annotations"][keys::EXCLUSIVE_TOPOLOGY].is_null()
}
