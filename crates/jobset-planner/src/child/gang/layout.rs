//! Who is in which gang, and what its group is called.

use std::collections::HashSet;

use jobset_api::options::{GangScheduler, GangScope};
use jobset_api::{Feature, JobSet, gangs, keys};
use serde_json::Value;

use crate::child::gang::workload;
use crate::model::gang::{GroupMembership, Layout, Run, Scheduler, StageLayout};
use crate::model::key::digest;
use crate::model::resolved::ResolvedSpec;
use crate::settings::Settings;

/// With the digest and three numbers, a group's name then fits a label.
const READABLE_LENGTH: usize = 24;

/// `Ok(None)` if it has no gangs. The error says why those that it asks for cannot be had.
pub(crate) fn of(
    jobset: &JobSet,
    templates: &[Value],
    resolved: &ResolvedSpec,
    settings: &Settings,
) -> Result<Option<Layout>, String> {
    if let Some(scheduling) = &jobset.spec.scheduling {
        let gate = Feature::JobSetWorkloadAwareSchedulingAPI;
        if !settings.config.gates.enabled(gate) {
            return Err(format!("spec.scheduling has no effect: the feature gate {gate} is off"));
        }
        let stages = workload::stage_layouts(&jobset.spec, scheduling)?;
        return Ok(Some(Layout { scheduler: Scheduler::Workload, is_own_choice: true, stages }));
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
    let leaders = gangs::leaders(&jobset.spec, scope);
    let per_job = scope == GangScope::Job;
    let has_job_groups = |stage: usize| {
        let has_topology = || gangs::settings(jobset, &templates[stage], GangScheduler::KAI).job_topology.is_some();
        !per_job && (resolved.stages[stage].jobs_needed.is_some() || (scheduler == Scheduler::Kai && has_topology()))
    };
    let divided: HashSet<usize> =
        (0..leaders.len()).filter(|stage| has_job_groups(*stage)).map(|stage| leaders[stage]).collect();
    let stage_layout = |(stage, leader): (usize, usize)| StageLayout {
        leader,
        per_job,
        has_sub_groups: divided.contains(&leader),
        has_job_groups: has_job_groups(stage),
        name_prefix: name_prefix(jobset, leader),
    };
    let is_own_choice = jobset.annotation(keys::GANG_SCHEDULER).is_some();
    Ok(Some(Layout {
        scheduler,
        is_own_choice,
        stages: leaders.iter().copied().enumerate().map(stage_layout).collect(),
    }))
}

fn marks_of(jobset: &JobSet) -> impl Fn(&str) -> bool {
    |key| jobset.annotation(key).is_some()
}

fn templates_of(jobset: &JobSet) -> impl Iterator<Item = &str> {
    jobset.spec.replicated_jobs.iter().map(|stage| stage.template.as_str())
}

fn name_prefix(jobset: &JobSet, leader: usize) -> String {
    let leader = &jobset.spec.replicated_jobs[leader].name;
    let readable = format!("{}-{leader}", jobset.name());
    let readable = readable[..readable.floor_char_boundary(READABLE_LENGTH)].trim_end_matches(['-', '.']);
    let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
    format!("{readable}-{}", digest(&format!("{uid}/{}/{leader}", jobset.name()), 8))
}

/// The run that a Job made or resumed now belongs to.
pub(crate) fn run_of(jobset: &JobSet) -> Run {
    let status = jobset.status.as_ref();
    let stored = status.and_then(|status| status.recovery.as_ref()?.gang_epoch);
    Run {
        restarts: status.map_or(0, jobset_api::JobSetStatus::attempt_of_jobs),
        epoch: stored.or(jobset.metadata.generation).unwrap_or(1),
    }
}

/// The group that a Job should name.
pub(crate) fn membership(jobset: &JobSet, layout: &Layout, run: Run, stage: usize, index: i32) -> GroupMembership {
    let scheduler = layout.scheduler;
    if scheduler == Scheduler::Workload {
        return GroupMembership { scheduler, group: workload::template_name(jobset, stage, index) };
    }
    let StageLayout { name_prefix, per_job, .. } = &layout.stages[stage];
    let Run { restarts, epoch } = run;
    let group = match (per_job, scheduler.can_regroup()) {
        (true, true) => format!("{name_prefix}-j{index}-{restarts}-{epoch}"),
        (true, false) => format!("{name_prefix}-j{index}-{restarts}"),
        (false, true) => format!("{name_prefix}-{restarts}-{epoch}"),
        (false, false) => format!("{name_prefix}-{restarts}"),
    };
    GroupMembership { scheduler, group }
}

/// The name of the PodGroup that a membership stands for.
pub(crate) fn group_name(jobset: &JobSet, membership: &GroupMembership) -> String {
    match membership.scheduler {
        Scheduler::Workload => workload::group_name(jobset, &membership.group),
        _ => membership.group.clone(),
    }
}
