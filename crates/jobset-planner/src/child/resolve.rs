//! Working out a JobSet's [`ResolvedSpec`].

use jobset_api::options::{InvalidOption, StageOptions};
use jobset_api::{JobSet, SuspendPolicy, keys};
use serde_json::Value;

use crate::child::{companion, gang, scheduling_fields, template_digest};
use crate::model::job::TemplateDigest;
use crate::model::key::fingerprint;
use crate::model::resolved::{ResolvedSpec, ResolvedStage};
use crate::settings::Settings;

pub fn of(jobset: &JobSet, settings: &Settings) -> ResolvedSpec {
    let (options, wrong_options) = settings.config.defaults.options_of(jobset);
    let mut resolved = ResolvedSpec {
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
        resolved.unusable.extend(wrong_options.iter().map(in_words));
        resolved.uses_exclusive_placement |=
            names_a_topology(&template) || names_a_topology(&template["spec"]["template"]);
        resolved.stages.push(of_stage(&template, options));
    }
    match gang::layout::of(jobset, &resolved.options, settings) {
        Ok(layout) => {
            resolved.gangs = layout.map(|layout| Box::new(gang::any::resolve(jobset, layout, &resolved.stages)));
        }
        Err(why) => resolved.unusable.push(why),
    }
    resolved
}

pub(crate) fn of_stage(template: &Value, options: StageOptions) -> ResolvedStage {
    let spec = &template["spec"];
    let count = |field: &str| i32::try_from(spec[field].as_i64()?).ok();
    let scheduling_record = scheduling_fields::record(&spec["template"]);
    let digest_record = template_digest::record(template);
    ResolvedStage {
        options,
        scheduling_hash: fingerprint(scheduling_record.as_str()),
        scheduling_record: scheduling_record.into(),
        template_digest: TemplateDigest::of(&digest_record),
        digest_record: digest_record.into(),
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
