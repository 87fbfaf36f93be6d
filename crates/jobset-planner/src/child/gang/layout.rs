//! Who is in which gang, and what its group is called.

use std::collections::{BTreeSet, HashMap, HashSet};

use jobset_api::options::{GangScheduler, GangScope};
use jobset_api::{DependsOnStatus, Feature, JobSet, JobSetSpec, keys};

use crate::child::gang::workload;
use crate::model::gang::{Layout, Membership, Run, Scheduler, Seat};
use crate::model::key::digest;
use crate::model::resolved::ResolvedSpec;
use crate::settings::Settings;

/// With the digest and three numbers, a group's name then fits a label.
const READABLE_LENGTH: usize = 24;

/// `Ok(None)` if it has no gangs. The error says why those that it asks for cannot be had.
pub(crate) fn of(jobset: &JobSet, resolved: &ResolvedSpec, settings: &Settings) -> Result<Option<Layout>, String> {
    if let Some(scheduling) = &jobset.spec.scheduling {
        let gate = Feature::JobSetWorkloadAwareSchedulingAPI;
        if !settings.config.gates.enabled(gate) {
            return Err(format!("spec.scheduling has no effect: the feature gate {gate} is off"));
        }
        let seats = workload::seats(&jobset.spec, scheduling)?;
        return Ok(Some(Layout { scheduler: Scheduler::Workload, is_own_choice: true, seats }));
    }
    let options = &resolved.options;
    let scheduler = match options.gang_scheduler {
        Some(GangScheduler::Volcano) => Scheduler::Volcano,
        Some(GangScheduler::Coscheduling) => Scheduler::Coscheduling,
        Some(GangScheduler::KAI) => Scheduler::Kai,
        Some(GangScheduler::Native) => Scheduler::Native,
        _ => return Ok(None),
    };
    if let Some(conflict) = jobset_syntax::gang::conflict(marks_of(jobset), templates_of(jobset)) {
        return Err(format!("{} has no effect: {conflict}", keys::GANG_SCHEDULER));
    }
    let scope = options.gang.unwrap_or_default();
    let leaders = leaders(&jobset.spec, scope);
    let with_quorum = resolved.stages.iter().zip(&leaders).filter(|(stage, _)| stage.jobs_needed.is_some());
    let with_quorum: HashSet<usize> = with_quorum.map(|(_, leader)| *leader).collect();
    let per_job = scope == GangScope::Job;
    let seat = |leader: usize| Seat { leader, per_job, beside_a_quorum: !per_job && with_quorum.contains(&leader) };
    let is_own_choice = jobset.annotation(keys::GANG_SCHEDULER).is_some();
    Ok(Some(Layout { scheduler, is_own_choice, seats: leaders.into_iter().map(seat).collect() }))
}

fn marks_of(jobset: &JobSet) -> impl Fn(&str) -> bool {
    |key| jobset.annotation(key).is_some()
}

fn templates_of(jobset: &JobSet) -> impl Iterator<Item = &str> {
    jobset.spec.replicated_jobs.iter().map(|stage| stage.template.as_str())
}

/// For each stage, the first one of its gang. A stored `JobSet` scope that would wait for itself is `Auto`.
fn leaders(spec: &JobSetSpec, scope: GangScope) -> Vec<usize> {
    if matches!(scope, GangScope::ReplicatedJob | GangScope::Job) || spec.starts_in_order() {
        return (0..spec.replicated_jobs.len()).collect();
    }
    let mut first_with = HashMap::new();
    let mut leaders = Vec::with_capacity(spec.replicated_jobs.len());
    for (position, stage) in spec.replicated_jobs.iter().enumerate() {
        let awaited = stage.depends_on.iter().map(|each| (&each.name, each.status == DependsOnStatus::DependencyReady));
        leaders.push(*first_with.entry(awaited.collect::<BTreeSet<_>>()).or_insert(position));
    }
    leaders
}

/// The run that a Job made or resumed now belongs to.
pub(crate) fn run_of(jobset: &JobSet) -> Run {
    let status = jobset.status.as_ref();
    let stored = status.and_then(|status| status.recovery.as_ref()?.gang_epoch);
    Run {
        restarts: status.map_or(0, |status| status.restarts),
        epoch: stored.or(jobset.metadata.generation).unwrap_or(1),
    }
}

/// The group that a Job should name.
pub(crate) fn membership(jobset: &JobSet, layout: &Layout, run: Run, stage: usize, index: i32) -> Membership {
    let scheduler = layout.scheduler;
    if scheduler == Scheduler::Workload {
        return Membership { scheduler, group: workload::template_name(jobset, stage, index) };
    }
    let seat = layout.seats[stage];
    let leader = &jobset.spec.replicated_jobs[seat.leader].name;
    let readable = format!("{}-{leader}", jobset.name());
    let readable = readable[..readable.floor_char_boundary(READABLE_LENGTH)].trim_end_matches(['-', '.']);
    let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
    let mut parts = vec![readable.to_owned(), digest(&format!("{uid}/{}/{leader}", jobset.name()), 8)];
    if seat.per_job {
        parts.push(format!("j{index}"));
    }
    parts.push(run.restarts.to_string());
    if scheduler.can_regroup() {
        parts.push(run.epoch.to_string());
    }
    Membership { scheduler, group: parts.join("-") }
}

/// The name of the PodGroup that a membership stands for.
pub(crate) fn group_name(jobset: &JobSet, membership: &Membership) -> String {
    match membership.scheduler {
        Scheduler::Workload => workload::group_name(jobset, &membership.group),
        _ => membership.group.clone(),
    }
}
