//! The gangs of a whole run, each as it is when its stages are released.

use std::collections::BTreeMap;

use jobset_api::JobSet;
use jobset_syntax::pod::pods_at_once;

use crate::child::gang::layout;
use crate::model::gang::{Gang, Part, Run};
use crate::model::resolved::ResolvedSpec;

/// Pods that are placed together or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GangSummary {
    /// The name of its PodGroup.
    pub name: String,
    /// The positions in `spec.replicatedJobs` of the stages in it.
    pub stages: Vec<usize>,
    /// How many pods must be placed together.
    pub size: i64,
}

pub(crate) fn summaries(jobset: &JobSet, resolved: &ResolvedSpec) -> Vec<GangSummary> {
    let Some(scheduler) = resolved.gangs.as_ref().map(|gangs| gangs.layout.scheduler) else { return Vec::new() };
    let summary = |gang: Gang| GangSummary {
        size: gang.size(scheduler),
        stages: gang.parts.iter().map(|part| part.stage).collect(),
        name: gang.name,
    };
    at_full_size(jobset, resolved).into_iter().map(summary).collect()
}

pub(crate) fn at_full_size(jobset: &JobSet, resolved: &ResolvedSpec) -> Vec<Gang> {
    let parts =
        jobset.spec.replicated_jobs.iter().zip(&resolved.stages).enumerate().map(|(position, (spec, stage))| {
            let pods = pods_at_once(stage.parallelism, stage.completions);
            let quorum = stage.jobs_needed.and_then(|quorum| quorum.try_into().ok());
            Part { stage: position, jobs: (0..spec.replicas).map(|index| (index, pods)).collect(), quorum }
        });
    assemble(jobset, resolved, layout::run_of(jobset), parts)
}

/// Sorts the Jobs of each stage into their gangs. A Job that can run no pod is in none.
pub(crate) fn assemble(
    jobset: &JobSet,
    resolved: &ResolvedSpec,
    run: Run,
    stages: impl Iterator<Item = Part>,
) -> Vec<Gang> {
    let Some(gangs) = &resolved.gangs else { return Vec::new() };
    let mut by_leader: BTreeMap<(usize, i32), Vec<Part>> = BTreeMap::new();
    for mut part in stages {
        let stage_layout = &gangs.layout.stages[part.stage];
        part.jobs.retain(|(_, pods)| *pods > 0);
        if stage_layout.per_job {
            for job in part.jobs {
                by_leader.insert((part.stage, job.0), vec![Part { stage: part.stage, jobs: vec![job], quorum: None }]);
            }
        } else if !part.jobs.is_empty() {
            part.quorum = part.quorum.map(|quorum| quorum.clamp(1, part.jobs.len()));
            by_leader.entry((stage_layout.leader, 0)).or_default().push(part);
        }
    }
    let gang = |((leader, index), parts)| {
        let membership = layout::membership(jobset, &gangs.layout, run, leader, index);
        Gang { name: layout::group_name(jobset, &membership), parts }
    };
    by_leader.into_iter().map(gang).collect()
}
