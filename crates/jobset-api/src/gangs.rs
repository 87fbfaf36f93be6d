//! Who is in which gang, and what each stage asks of its group. Admission and the planner share this.

use std::collections::{BTreeSet, HashMap};

use jobset_syntax::grouper::{GroupSettings, KAI_SCHEDULER, Marks};
use serde_json::{Value, json};

use crate::options::{GangScheduler, GangScope};
use crate::{DependsOnStatus, JobSet, JobSetSpec, ReplicatedJob, queue};

/// For each stage, the position of the first stage in its gang. A `JobSet` scope that would wait for itself is `Auto`.
pub fn leaders(spec: &JobSetSpec, scope: GangScope) -> Vec<usize> {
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

/// What the stage with this Job template asks of its group.
pub fn settings(jobset: &JobSet, template: &Value, scheduler: GangScheduler) -> GroupSettings {
    let metadata = json!({"labels": jobset.metadata.labels, "annotations": jobset.metadata.annotations});
    let marks = Marks { jobset: &metadata, template };
    match scheduler {
        GangScheduler::Volcano => marks.for_volcano(),
        GangScheduler::KAI => marks.for_kai(),
        GangScheduler::Native => marks.for_native(),
        GangScheduler::Coscheduling => GroupSettings::default(),
    }
}

/// Why a preferred node affinity would do nothing for this JobSet, if it would.
pub fn why_preferences_are_ignored(jobset: &JobSet, scheduler: Option<GangScheduler>) -> Option<&'static str> {
    let names_kai =
        |stage: &ReplicatedJob| stage.template.as_str().contains(&format!(r#""schedulerName":"{KAI_SCHEDULER}""#));
    if queue::has_pinned_pods(jobset) {
        Some("Kueue's topology-aware scheduling chooses the node of each pod")
    } else if scheduler == Some(GangScheduler::KAI) || jobset.spec.replicated_jobs.iter().any(names_kai) {
        Some("KAI ignores a preferred node affinity")
    } else {
        None
    }
}
