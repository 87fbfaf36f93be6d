//! `jobset-rs/on-edit: Restart`: a change to a stage's template restarts the JobSet once.
//!
//! The status has a digest of each template in two parts. The second covers what a resume can change in a
//! Job, so an edit to it needs no restart while the JobSet is suspended. That is when a queue makes its edits.

use jobset_api::{CauseKind, Feature as Gate};
use jobset_syntax::pod;
use serde_json::{Value, json};

use crate::facts::all::Facts;
use crate::facts::stage::{Slot, Stage};
use crate::feature::{PlannerFeature, Source};
use crate::model::incident::Incident;
use crate::model::key::digest;
use crate::model::resolved::ResolvedSpec;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

/// The fields of a container or a pod that an edit is told by.
const NAMED_FIELDS: [&str; 12] = [
    "image",
    "command",
    "args",
    "env",
    "envFrom",
    "workingDir",
    "resources",
    "volumeMounts",
    "volumes",
    "nodeSelector",
    "affinity",
    "tolerations",
];
const DIGITS: usize = 3;

pub(crate) struct Edited;

impl PlannerFeature for Edited {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let gates = source.settings.config.gates;
        for (stage, template) in resolved.stages.iter_mut().zip(source.templates) {
            stage.field_digests = resolved.options.on_edit.map(|_| field_digests(template));
            let (rest, pod_counts) = stage.digest_record.split_once('/').unwrap_or_default();
            let can_resize = gates.enabled(Gate::ElasticJobSet) && stage.uniform_size().is_some();
            let scheduling: Value = serde_json::from_str(&stage.scheduling_record).unwrap_or_default();
            let resources = scheduling["resources"]
                .as_str()
                .filter(|_| !gates.enabled(Gate::MutablePodResourcesForSuspendedJobSets));
            let fixed = [rest, if can_resize { "" } else { pod_counts }, resources.unwrap_or_default()].join("/");
            // The gates are part of it, so that a change of them is not taken for an edit.
            let version = u8::from(can_resize) + 2 * u8::from(resources.is_none());
            stage.status_digest = format!("{version}:{}/{}", digest(&fixed, 8), digest(&stage.scheduling_record, 8));
        }
    }

    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        let edited: Vec<String> =
            facts.stages.iter().filter(|stage| needs_restart(facts, stage)).map(edit_of).collect();
        if edited.is_empty() || facts.spec.is_suspended() {
            return Vec::new();
        }
        vec![Incident::request(CauseKind::Edited, edited.join("; "))]
    }

    /// The digest is stored before a Job is made, or a later edit could not be told from the first template.
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let is_stored =
            |stage: &Stage<'_>| stage.counts.template_digest.as_ref() == Some(&stage.resolved.status_digest);
        if is_on(facts) && !facts.stages.iter().all(is_stored) {
            steps.wait(Wait::silent(Blocks::Creations));
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        draft.needs_stages |= is_on(facts);
        for (counts, stage) in draft.status.replicated_jobs_status.iter_mut().zip(&facts.stages) {
            if !needs_restart(facts, stage) && counts.template_digest.as_ref() != Some(&stage.resolved.status_digest) {
                counts.template_digest = Some(stage.resolved.status_digest.clone());
            }
            if !needs_restart(facts, stage) {
                counts.field_digests.clone_from(&stage.resolved.field_digests);
            }
        }
    }
}

/// In a restart of every Job, a stage whose template has changed runs again, even if it keeps its successes otherwise.
pub(crate) fn take_new_templates(draft: &mut Draft, facts: &Facts<'_>) {
    for stage in facts.stages.iter().filter(|stage| needs_restart(facts, stage)) {
        let counts = &mut draft.status.replicated_jobs_status[stage.position];
        counts.succeeded = 0;
        counts.succeeded_indexes = None;
        counts.template_digest = Some(stage.resolved.status_digest.clone());
    }
}

fn field_digests(template: &Value) -> String {
    let pod = &template["spec"]["template"]["spec"];
    let of_field = |field: &str| {
        let values: Vec<&Value> = pod::containers(pod).chain([pod]).map(|holder| &holder[field]).collect();
        digest(&json!(values).to_string(), DIGITS)
    };
    NAMED_FIELDS.map(of_field).concat()
}

/// Such as `the template of train has changed: image, env`. It has no value, which may be a secret.
fn edit_of(stage: &Stage<'_>) -> String {
    let parts = [&stage.counts.field_digests, &stage.resolved.field_digests]
        .map(|digests| digests.as_deref().unwrap_or_default().as_bytes().chunks(DIGITS));
    let [before, now] = parts;
    let changed: Vec<&str> =
        before.zip(now).zip(NAMED_FIELDS).filter(|((before, now), _)| before != now).map(|(_, field)| field).collect();
    let fields = if changed.is_empty() { String::new() } else { format!(": {}", changed.join(", ")) };
    format!("the template of {} has changed{fields}", stage.spec.name)
}

fn is_on(facts: &Facts<'_>) -> bool {
    facts.resolved.options.on_edit.is_some()
}

fn needs_restart(facts: &Facts<'_>, stage: &Stage<'_>) -> bool {
    let wanted = &stage.resolved.status_digest;
    let Some(stored) = stage.counts.template_digest.as_ref().filter(|stored| is_on(facts) && *stored != wanted) else {
        return false;
    };
    let [version, fixed] = [':', '/'].map(|end| stored.split(end).next() == wanted.split(end).next());
    let resume_will_do = fixed && (facts.is_stopping || facts.spec.is_suspended());
    version && !resume_will_do && has_started(facts, stage)
}

/// A stage that has no Job yet simply starts with the new template.
fn has_started(facts: &Facts<'_>, stage: &Stage<'_>) -> bool {
    // Under `DeleteJobs`, the edit itself has made its running Jobs outdated.
    let still_runs =
        |index| facts.job_at((stage.position, index)).is_some_and(|job| !job.deleting && !facts.is_superseded(job));
    stage
        .slots
        .iter()
        .enumerate()
        .any(|(index, slot)| slot.holds_a_current_job() || (*slot == Slot::Outdated && still_runs(index)))
}
