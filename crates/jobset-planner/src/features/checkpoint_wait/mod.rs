//! `jobset-rs/checkpoint-wait`: a planned stop comes just after a checkpoint.
//!
//! While a restart waits, the JobSet is planned as it was before the change that asks for it. So no other feature
//! knows of the wait. A drain waits by way of a PodDisruptionBudget, which is in `budget`.

mod budget;

use std::time::Duration;

use jobset_api::{CauseKind, JobSet, Phase, Reason, Recovery, keys};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::workers::JobWorkers;
use crate::feature::{PlannerFeature, Source};
use crate::model::plan::Action;
use crate::model::resolved::ResolvedSpec;
use crate::recovery::progress;
use crate::status::draft::Draft;
use crate::steps::{Steps, Wait};

/// For this long after a checkpoint there is nothing to lose. `kubectl drain` tries again every five seconds.
const JUST_SAVED: Duration = Duration::from_secs(10);
/// Nor is there between checkpoints that are this close.
const SECONDS_APART: Duration = Duration::from_secs(20);

/// It comes last in the list, to take back what the others would do with a template that is not in force yet.
pub(crate) struct CheckpointWait;

impl PlannerFeature for CheckpointWait {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let limit = source.settings.config.max_checkpoint_wait.unwrap_or(Duration::MAX);
        let is_supervised = resolved.stages.iter().any(|stage| stage.supervised.is_some());
        let wait = resolved.options.checkpoint_wait.map(|wait| wait.min(limit));
        resolved.checkpoint_wait = wait.filter(|wait| is_supervised && !wait.is_zero());
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        budget::plan(facts, steps);
        let Some((stop, until)) = facts.resolved.waiting_stop.as_ref().zip(end_of_wait(facts)) else { return };
        steps.wake_by(until);
        steps.actions.retain(|action| {
            !matches!(action, Action::CreateJob { .. } | Action::ResumeJob { .. } | Action::ScaleJob { .. })
        });
        let note = format!("{stop}; the restart waits for the next checkpoint, until {until} at the latest");
        steps.waits.insert(0, Wait::saying(Reason::WaitingForCheckpoint, note));
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        budget::record(facts, draft);
        if facts.resolved.waiting_stop.is_some() {
            let now = draft.now.clone();
            draft.recovery().stop_waits_since.get_or_insert(now);
        } else if !draft.has_decision || draft.restart.is_some() {
            draft.recovery().stop_waits_since = None;
        }
    }
}

/// A decision that would stop the workers, and that may wait.
pub(crate) struct PlannedStop {
    /// What it is for.
    words: String,
    /// It would change nothing, so a run that finishes meanwhile is left to complete.
    pub(crate) is_only_a_request: bool,
}

impl PlannedStop {
    pub(crate) fn of(facts: &Facts<'_>, decided: &Draft) -> Option<Self> {
        let is_over = end_of_wait(facts)? <= facts.now;
        let answered = facts.recovery().and_then(|recovery| recovery.restart_token.as_ref());
        let is_urgent =
            |token: &str| token.starts_with(keys::RESTART_NOW) && answered != Some(&Recovery::token_for(token));
        if is_over || facts.resolved.options.restart.as_deref().is_some_and(is_urgent) {
            return None;
        }
        if let Some(cause) = decided.causes_of_restarts().pop() {
            let is_planned = matches!(cause.kind?, CauseKind::Edited | CauseKind::Scaled | CauseKind::Requested);
            let is_only_a_request = cause.kind == Some(CauseKind::Requested);
            return cause.note.filter(|_| is_planned).map(|words| Self { words, is_only_a_request });
        }
        // A change of `replicas` that is carried out in place still restarts the world that it changes.
        let mut stages = facts.stages.iter().zip(&decided.status.replicated_jobs_status);
        let (stage, _) = stages.find(|(stage, after)| {
            stage.resolved.supervised.as_ref().is_some_and(|it| it.shares_a_world)
                && stage.counts.replicas != after.replicas
        })?;
        let words = format!("{} is to have {} replicas", stage.spec.name, stage.spec.replicas);
        Some(Self { words, is_only_a_request: false })
    }

    /// The JobSet that is running, and what follows from its spec.
    pub(crate) fn before_it(
        self,
        facts: &Facts<'_>,
        resolve: impl Fn(&JobSet) -> ResolvedSpec,
    ) -> (JobSet, ResolvedSpec) {
        let mut jobset = facts.jobset.clone();
        for (spec, stage) in jobset.spec.replicated_jobs.iter_mut().zip(&facts.stages) {
            spec.replicas = stage.counts.replicas.unwrap_or(spec.replicas);
        }
        let mut resolved = resolve(&jobset);
        // The old templates are gone, and only their digests are left.
        for (resolved, stage) in resolved.stages.iter_mut().zip(&facts.stages) {
            resolved.keeps_old_template = true;
            resolved.status_digest = stage.counts.template_digest.clone().unwrap_or_default();
            resolved.field_digests.clone_from(&stage.counts.field_digests);
        }
        resolved.options.restart = None;
        resolved.waiting_stop = Some(self.words);
        (jobset, resolved)
    }
}

fn end_of_wait(facts: &Facts<'_>) -> Option<Timestamp> {
    let since = facts.recovery().and_then(|recovery| recovery.stop_waits_since.clone());
    Some(clocks::after(since.unwrap_or_else(|| clocks::to_second(facts.now)).0, facts.resolved.checkpoint_wait?))
}

/// A new controller cannot tell until it has heard the agents.
fn is_in_the_dark(facts: &Facts<'_>) -> bool {
    let is_unheard = facts.workers.hears_agents_until.is_some() || facts.observed.pods_are_unlisted;
    is_unheard && facts.status.phase == Some(Phase::Running) && !facts.spec.is_suspended()
}

/// Whether a stop now would lose work that a wait could save.
pub(crate) fn has_work_to_lose(facts: &Facts<'_>, steps: &mut Steps) -> bool {
    if is_in_the_dark(facts) {
        return true;
    }
    let workers = &facts.workers;
    let is_at_work = workers.worlds.iter().any(|world| {
        let has_all = workers.jobs_of(world).all(|job| job.is_working() || job.has_succeeded || job.job.is_none());
        has_all && workers.jobs_of(world).any(JobWorkers::is_working) && !world.is_done && !world.is_about_to_restart()
    });
    let safe_until = workers.latest_save().map(|(at, save)| {
        let gap = save.usual_gap.map(Duration::from_millis).filter(|gap| *gap <= SECONDS_APART);
        clocks::after(at, JUST_SAVED + gap.unwrap_or_default())
    });
    facts.workers_should_run()
        && is_at_work
        && progress::unsaved_since(facts).is_some()
        && safe_until.is_none_or(|until| steps.has_reached(until, facts.now))
}
