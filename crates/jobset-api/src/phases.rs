//! The phases of a JobSet whose controller stores only counters, as upstream does.

use std::collections::HashMap;

use crate::options::Defaults;
use crate::{
    DependsOn, DependsOnStatus, JobSetSpec, JobSetStatus, Phase, ReplicatedJobPhase, ReplicatedJobStatus,
    TerminalState, condition,
};

/// What each ReplicatedJob waits for. `counts` is in the spec's order.
pub(crate) fn awaited(spec: &JobSetSpec, counts: &[ReplicatedJobStatus]) -> Vec<Vec<DependsOn>> {
    let stages = spec.replicated_jobs.iter().zip(counts);
    let by_name: HashMap<&str, _> = stages.map(|(stage, counts)| (stage.name.as_str(), (stage, counts))).collect();
    let has_quorum = |stage, counts: &ReplicatedJobStatus| {
        let (options, _) = Defaults::default().options_of_stage(stage);
        options.min_replicas.is_some_and(|quorum| counts.ready.saturating_add(counts.succeeded) >= quorum)
    };
    spec.awaited(|name, status| {
        let Some(&(stage, counts)) = by_name.get(name) else { return false };
        status.is_reached(stage.replicas, counts)
            || (status == DependsOnStatus::DependencyReady && has_quorum(stage, counts))
    })
}

/// `is_held` says that the ReplicatedJob waits for another.
pub(crate) fn of_stage(
    spec: &JobSetSpec,
    status: &JobSetStatus,
    replicas: i32,
    counts: &ReplicatedJobStatus,
    is_held: bool,
) -> ReplicatedJobPhase {
    let has_jobs = counts.active > 0 || counts.ready > 0 || counts.suspended > 0;
    let is_up = replicas > 0 && counts.suspended == 0 && counts.ready.saturating_add(counts.succeeded) >= replicas;
    if counts.failed > 0 {
        ReplicatedJobPhase::Failed
    } else if counts.succeeded >= replicas && (replicas > 0 || !is_held) {
        ReplicatedJobPhase::Completed
    } else if status.end().is_some() {
        ReplicatedJobPhase::Stopped
    } else if spec.is_suspended() && (has_jobs || !is_held) {
        ReplicatedJobPhase::Suspended
    } else if is_up {
        ReplicatedJobPhase::Running
    } else if is_held && counts.active == 0 {
        ReplicatedJobPhase::Waiting
    } else {
        ReplicatedJobPhase::Pending
    }
}

pub(crate) fn of_jobset(spec: &JobSetSpec, status: &JobSetStatus, stages: &[ReplicatedJobPhase]) -> Phase {
    let has_nothing_released =
        spec.total_jobs() == 0 || stages.iter().all(|phase| *phase == ReplicatedJobPhase::Waiting);
    match status.end() {
        Some((TerminalState::Completed, _)) => Phase::Completed,
        Some((TerminalState::Failed, _)) => Phase::Failed,
        None if spec.is_suspended() => Phase::Suspended,
        None if status.true_condition(condition::RESTARTING).is_some() => Phase::Restarting,
        None if has_nothing_released || stages.contains(&ReplicatedJobPhase::Pending) => Phase::Pending,
        None => Phase::Running,
    }
}
