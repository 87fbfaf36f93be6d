//! Gates and phases, as both the planner and `Progress` work them out.

use std::collections::HashMap;

use crate::{
    DependsOn, DependsOnStatus, JobSetSpec, JobSetStatus, Phase, ReplicatedJobPhase, ReplicatedJobStatus,
    TerminalState, condition,
};

/// Whether a dependency with this many `replicas` and these `counts` has reached `status`.
pub fn dependency_reached_status(status: DependsOnStatus, replicas: i32, counts: &ReplicatedJobStatus) -> bool {
    match status {
        DependsOnStatus::DependencyComplete => counts.succeeded >= replicas,
        DependsOnStatus::DependencyReady => {
            counts.ready.saturating_add(counts.succeeded).saturating_add(counts.failed) >= replicas
        }
    }
}

/// What holds each ReplicatedJob back. `counts` is in the spec's order.
///
/// `InOrder` is a dependency on the first ReplicatedJob that is not ready, except while suspended:
/// then all Jobs are made, and the order applies to resuming them.
pub fn awaited(spec: &JobSetSpec, counts: &[ReplicatedJobStatus]) -> Vec<Vec<DependsOn>> {
    let stages = || spec.replicated_jobs.iter().zip(counts);
    let by_name: HashMap<&str, _> =
        stages().map(|(each, counts)| (each.name.as_str(), (each.replicas, counts))).collect();
    let reached = |dependency: &DependsOn| {
        let found = by_name.get(dependency.name.as_str());
        found.is_some_and(|(replicas, counts)| dependency_reached_status(dependency.status, *replicas, counts))
    };
    let in_order = spec.starts_in_order() && !spec.is_suspended();
    let mut starting: Option<DependsOn> = None;
    let mut all = Vec::with_capacity(counts.len());
    for (each, counts) in stages() {
        all.push(each.depends_on.iter().filter(|dependency| !reached(dependency)).chain(&starting).cloned().collect());
        let ready = DependsOnStatus::DependencyReady;
        if in_order && starting.is_none() && !dependency_reached_status(ready, each.replicas, counts) {
            starting = Some(DependsOn::new(&each.name, ready));
        }
    }
    all
}

/// What a ReplicatedJob's phase follows from.
pub struct StageFacts<'a> {
    pub replicas: i32,
    pub counts: &'a ReplicatedJobStatus,
    /// Something in [`awaited`] holds it back.
    pub held: bool,
    /// Its unfinished Jobs.
    pub existing: i32,
    /// It was `Running`, with no restart since.
    pub was_running: bool,
}

pub fn stage_phase(spec: &JobSetSpec, status: &JobSetStatus, stage: &StageFacts<'_>) -> ReplicatedJobPhase {
    let StageFacts { replicas, counts, held, existing, was_running } = *stage;
    // A gate that closes again does not call back Jobs that it has already let through.
    let all_started = replicas > 0 && counts.suspended == 0 && existing.saturating_add(counts.succeeded) >= replicas;
    if counts.failed > 0 {
        ReplicatedJobPhase::Failed
    } else if counts.succeeded >= replicas && (replicas > 0 || !held) {
        ReplicatedJobPhase::Completed
    } else if status.end().is_some() {
        ReplicatedJobPhase::Stopped
    } else if spec.is_suspended() {
        if held && existing == 0 { ReplicatedJobPhase::Waiting } else { ReplicatedJobPhase::Suspended }
    } else if was_running || (all_started && counts.ready.saturating_add(counts.succeeded) >= replicas) {
        ReplicatedJobPhase::Running
    } else if held && !all_started {
        ReplicatedJobPhase::Waiting
    } else {
        ReplicatedJobPhase::Pending
    }
}

pub fn jobset_phase(
    spec: &JobSetSpec,
    status: &JobSetStatus,
    mut stages: impl Iterator<Item = ReplicatedJobPhase> + Clone,
) -> Phase {
    match status.end() {
        Some((TerminalState::Completed, _)) => Phase::Completed,
        Some((TerminalState::Failed, _)) => Phase::Failed,
        None if spec.is_suspended() => Phase::Suspended,
        None if status.true_condition(condition::RESTARTING).is_some() => Phase::Restarting,
        None if spec.total_jobs() == 0 || stages.clone().all(|phase| phase == ReplicatedJobPhase::Waiting) => {
            Phase::Pending
        }
        None if stages.any(|phase| phase == ReplicatedJobPhase::Pending) => Phase::Pending,
        None => Phase::Running,
    }
}
