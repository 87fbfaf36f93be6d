//! Working out a JobSet's [`Shape`].

use jobset_api::options::{InvalidOption, StageOptions};
use jobset_api::{JobSet, SuspendPolicy, keys};
use serde_json::Value;

use crate::model::job::Stamp;
use crate::model::key::fingerprint;
use crate::model::shape::{Shape, StageShape};
use crate::render::{companion, gang, origin, stamp};
use crate::settings::Settings;

pub(crate) fn of(jobset: &JobSet, settings: &Settings) -> Shape {
    let (options, wrong_options) = settings.config.defaults.options_of(jobset);
    let mut shape = Shape {
        deletes_jobs_on_suspend: options.suspend_policy == Some(SuspendPolicy::DeleteJobs),
        uses_exclusive_placement: jobset.annotation(keys::EXCLUSIVE_TOPOLOGY).is_some(),
        companions: companion::lasting(jobset),
        stages: Vec::with_capacity(jobset.spec.replicated_jobs.len()),
        unusable: wrong_options.iter().map(in_words).collect(),
        gangs: None,
        options,
    };
    for stage in &jobset.spec.replicated_jobs {
        let template = stage.template.to_json();
        let (options, wrong_options) = settings.config.defaults.options_of_stage(stage);
        shape.unusable.extend(wrong_options.iter().map(in_words));
        shape.uses_exclusive_placement |=
            names_a_topology(&template) || names_a_topology(&template["spec"]["template"]);
        shape.stages.push(of_stage(&template, options));
    }
    match gang::layout::of(jobset, &shape.options, settings) {
        Ok(layout) => shape.gangs = layout.map(|layout| Box::new(gang::any::shape(jobset, layout, &shape.stages))),
        Err(why) => shape.unusable.push(why),
    }
    shape
}

pub(super) fn of_stage(template: &Value, options: StageOptions) -> StageShape {
    let spec = &template["spec"];
    let count = |field: &str| i32::try_from(spec[field].as_i64()?).ok();
    let origin_record = origin::record(&spec["template"]);
    let stamp_record = stamp::record(template);
    StageShape {
        options,
        origin: fingerprint(origin_record.as_str()),
        origin_record: origin_record.into(),
        stamp: Stamp::of(&stamp_record),
        stamp_record: stamp_record.into(),
        parallelism: count("parallelism"),
        completions: count("completions"),
        job_ttl: spec["ttlSecondsAfterFinished"].as_u64(),
    }
}

fn in_words(wrong: &InvalidOption) -> String {
    format!("{} has no effect: {}", wrong.key, wrong.problem)
}

fn names_a_topology(template: &Value) -> bool {
    !template["metadata"]["annotations"][keys::EXCLUSIVE_TOPOLOGY].is_null()
}
