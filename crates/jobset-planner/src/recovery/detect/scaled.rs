//! `jobset-rs/on-scale`: a change of `replicas`, which restarts the JobSet or is carried out in place.

use jobset_api::options::OnScale;
use jobset_api::{Cause, CauseKind};
use jobset_syntax::one_line;

use crate::facts::all::Facts;
use crate::facts::stage::{Slot, Stage};
use crate::feature::PlannerFeature;
use crate::model::incident::Incident;
use crate::model::plan::Event;
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Scaled;

impl PlannerFeature for Scaled {
    /// A change that was stored with no such option is carried out in place too.
    fn decide(&self, facts: &Facts<'_>, steps: &mut Steps) -> Option<Draft> {
        // A Job that is about to fail the JobSet must not be removed before it does.
        if !facts.jobs.failed.is_empty() || reason_to_restart(facts).is_some() {
            return None;
        }
        let settled = facts.stages.iter().filter(|stage| has_no_leftovers(stage));
        let changes: Vec<(&Stage<'_>, String)> = settled.filter_map(|stage| Some((stage, change_of(stage)?))).collect();
        if changes.is_empty() {
            return None;
        }
        // What is remembered of a removed Job must be dropped first, or its success would count at its old index.
        if !facts.void_tombstones().is_empty() {
            steps.wake_by(facts.now);
            return None;
        }
        let mut draft = history::draft(facts);
        forget_old_shards(facts, &mut draft);
        for (stage, note) in changes {
            resize(&mut draft, stage, note);
        }
        draft.recovery().scaled_in_place |= facts.has_started();
        Some(draft)
    }

    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        reason_to_restart(facts).map(|why| Incident::request(CauseKind::Scaled, why)).into_iter().collect()
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        // A later change could not be told from the size that the first Jobs were numbered for.
        let recorded = facts.status.replicated_jobs_status.iter().filter(|counts| counts.replicas.is_some());
        let sizes_are_unrecorded = recorded.count() < facts.stages.len();
        // An old Job that the cache has yet to show may have a global index that is now another's.
        if scales_by_restart(facts) && (sizes_are_unrecorded || facts.jobs.outdated_coming) {
            steps.wait(Wait::silent(Blocks::Creations));
        }
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        draft.needs_stages |= facts.resolved.options.on_scale.is_some();
    }
}

/// For a restart of every Job.
pub(crate) fn take_new_sizes(draft: &mut Draft, facts: &Facts<'_>) {
    draft.recovery().scaled_in_place = false;
    forget_old_shards(facts, draft);
}

fn scales_by_restart(facts: &Facts<'_>) -> bool {
    facts.resolved.options.on_scale == Some(OnScale::Restart)
}

/// The change of `replicas` that the status has yet to record, in words.
fn change_of(stage: &Stage<'_>) -> Option<String> {
    let before = stage.counts.replicas.filter(|before| *before != stage.spec.replicas)?;
    Some(format!("{} went from {before} to {} replicas", stage.spec.name, stage.spec.replicas))
}

fn reason_to_restart(facts: &Facts<'_>) -> Option<String> {
    if !scales_by_restart(facts) || facts.status.restarts == i32::MAX {
        return None;
    }
    let changes: Vec<String> = facts.stages.iter().filter_map(change_of).collect();
    if !changes.is_empty() && facts.has_started() {
        return Some(changes.join("; "));
    }
    let accepts_old_totals = facts.recovery().is_some_and(|recovery| recovery.scaled_in_place);
    (facts.jobs.misnumbered && !accepts_old_totals).then(|| "its Jobs were made for other replicas".to_owned())
}

/// The shards change with the total, so every Job of a stage that is scaled by restart runs again.
fn forget_old_shards(facts: &Facts<'_>, draft: &mut Draft) {
    for stage in facts.stages.iter().filter(|stage| scales_by_restart(facts) && change_of(stage).is_some()) {
        let counts = &mut draft.status.replicated_jobs_status[stage.position];
        counts.succeeded = 0;
        counts.succeeded_indexes = None;
    }
}

fn resize(draft: &mut Draft, stage: &Stage<'_>, note: String) {
    draft.status.replicated_jobs_status[stage.position].replicas = Some(stage.spec.replicas);
    let mut cause = Cause::default();
    cause.kind = Some(CauseKind::Scaled);
    cause.reason = Some(CauseKind::Scaled.to_string());
    cause.charged = Some(false);
    cause.note = Some(one_line(&note, 200));
    history::note_change(draft, cause);
    draft.events.push(Event::normal("Scaled", note));
}

/// An index that comes back runs anew, so a stage grows only once the Jobs that were removed there are gone.
fn has_no_leftovers(stage: &Stage<'_>) -> bool {
    !stage.slots.iter().skip(stage.size).any(|slot| matches!(slot, Slot::Outdated | Slot::Coming))
}
