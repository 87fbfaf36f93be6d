//! The part of a [`ResolvedSpec`] that every JobSet has.

use jobset_api::JobSet;
use jobset_api::options::{InvalidOption, StageOptions};
use jobset_syntax::{devices, pod};
use serde_json::Value;

use crate::child::{companion, scheduling_fields, template_digest};
use crate::model::job::TemplateDigest;
use crate::model::key::fingerprint;
use crate::model::resolved::{ResolvedSpec, ResolvedStage};
use crate::settings::Settings;

/// `templates` are the stages' own, in order. Each feature then adds its part.
pub(crate) fn of(jobset: &JobSet, templates: &[Value], settings: &Settings) -> ResolvedSpec {
    let (options, wrong_options) = settings.config.defaults.options_of(jobset);
    let mut resolved = ResolvedSpec {
        companions: companion::lasting(jobset),
        stages: Vec::with_capacity(templates.len()),
        unusable: wrong_options.iter().map(in_words).collect(),
        options,
        ..ResolvedSpec::default()
    };
    for (stage, template) in jobset.spec.replicated_jobs.iter().zip(templates) {
        let (options, wrong_options) = settings.config.defaults.options_of_stage(stage);
        resolved.unusable.extend(wrong_options.iter().map(in_words));
        resolved.stages.push(of_stage(template, options));
    }
    resolved
}

fn of_stage(template: &Value, options: StageOptions) -> ResolvedStage {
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
        accelerators: devices::accelerators(&spec["template"]["spec"])
            .saturating_mul(pod::pods_at_once(count("parallelism"), count("completions")).into()),
        job_ttl: spec["ttlSecondsAfterFinished"].as_u64(),
        ..ResolvedStage::default()
    }
}

fn in_words(wrong: &InvalidOption) -> String {
    format!("{} has no effect: {}", wrong.key, wrong.problem)
}
