//! The JobSet's phase, each stage's, and the time spent in them.

use jobset_api::{Phase, ReplicatedJobPhase, TerminalState, condition};

use crate::facts::all::Facts;
use crate::status::draft::Draft;

pub(crate) fn update(draft: &mut Draft, facts: &Facts<'_>) {
    let has_lost_marks = has_lost_marks(draft, facts);
    // A supervised run that trains again has recovered, however long the stages after it must wait.
    let trains =
        facts.stages.iter().any(|it| it.resolved.supervised.is_some() && it.phase == ReplicatedJobPhase::Running);
    for (counts, stage) in draft.status.replicated_jobs_status.iter_mut().zip(&facts.stages) {
        let is_on_its_way =
            stage.phase == ReplicatedJobPhase::Pending || (stage.phase == ReplicatedJobPhase::Waiting && !trains);
        counts.recovering |= has_lost_marks && stage.phase == ReplicatedJobPhase::Pending;
        counts.recovering &= is_on_its_way && !facts.spec.is_suspended();
        counts.phase = Some(stage.phase);
    }
    let phase = Some(of_jobset(draft, facts));
    let status = &mut draft.status;
    let has_no_clock = status.phase_transition_time.is_none() && !facts.has_ended;
    if status.phase != phase || has_no_clock {
        status.phase_transition_time = Some(draft.now.clone());
    }
    status.phase = phase;
}

/// Whether it is restarting by a status that does not say which stages must come back.
fn has_lost_marks(draft: &Draft, facts: &Facts<'_>) -> bool {
    draft.status.true_condition(condition::RESTARTING).is_some()
        && facts.status.phase.is_none_or(|phase| phase == Phase::Restarting)
        && !facts.stages.iter().any(|stage| stage.counts.recovering)
}

fn of_jobset(draft: &Draft, facts: &Facts<'_>) -> Phase {
    let phases = || facts.stages.iter().map(|stage| stage.phase);
    let has_nothing_released =
        facts.spec.total_jobs() == 0 || phases().all(|phase| phase == ReplicatedJobPhase::Waiting);
    match draft.status.end() {
        Some((TerminalState::Completed, _)) => Phase::Completed,
        Some(_) => Phase::Failed,
        None if facts.spec.is_suspended() => Phase::Suspended,
        None if draft.status.replicated_jobs_status.iter().any(|counts| counts.recovering) => Phase::Restarting,
        None if has_nothing_released || phases().any(|phase| phase == ReplicatedJobPhase::Pending) => Phase::Pending,
        None => Phase::Running,
    }
}
