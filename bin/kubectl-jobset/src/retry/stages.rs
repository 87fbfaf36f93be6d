//! Leaving out the stages that had completed.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use jobset_api::{DependsOn, JobSet, JobSetSpec, Progress, ReplicatedJobPhase};

use super::warn;

pub(super) fn leave_out_completed(new: &mut JobSet, old: &JobSet) -> Result<()> {
    let steps = Progress::of(old).steps.into_iter();
    let mut done: HashSet<String> =
        steps.filter(|step| step.phase == ReplicatedJobPhase::Completed).map(|step| step.name).collect();
    let spec = &mut new.spec;
    ensure!(
        done.len() < spec.replicated_jobs.len(),
        "every stage of {} has completed, so nothing is left to run",
        old.name()
    );
    if let Some(coordinator) = spec.coordinator.as_ref().filter(|each| done.contains(&each.replicated_job)) {
        warn(&format!("{} runs again, because it has the coordinator", coordinator.replicated_job));
        done.remove(&coordinator.replicated_job);
    }
    bypass(spec, &done);

    let is_left = |name: &String| !done.contains(name);
    if let Some(policy) = spec.success_policy.as_mut().filter(|policy| !policy.target_replicated_jobs.is_empty()) {
        policy.target_replicated_jobs.retain(is_left);
        ensure!(!policy.target_replicated_jobs.is_empty(), "every stage that the success policy names has completed");
    }
    if let Some(policy) = &mut spec.failure_policy {
        // An empty list would match every stage.
        policy
            .rules
            .retain(|rule| rule.target_replicated_jobs.is_empty() || rule.target_replicated_jobs.iter().any(is_left));
        for rule in &mut policy.rules {
            rule.target_replicated_jobs.retain(is_left);
        }
    }
    if let Some(scheduling) = &mut spec.scheduling {
        for entry in &mut scheduling.replicated_jobs {
            entry.target_replicated_jobs.retain(is_left);
        }
        scheduling.replicated_jobs.retain(|entry| !entry.target_replicated_jobs.is_empty());
    }
    Ok(())
}

/// A stage that waited for one that is left out waits for whatever that one did.
fn bypass(spec: &mut JobSetSpec, done: &HashSet<String>) {
    let mut in_place_of: HashMap<String, Vec<DependsOn>> = HashMap::new();
    for mut stage in std::mem::take(&mut spec.replicated_jobs) {
        let direct = std::mem::take(&mut stage.depends_on);
        let (bypassed, kept): (Vec<_>, Vec<_>) = direct.into_iter().partition(|each| done.contains(&each.name));
        stage.depends_on = kept;
        for inherited in bypassed.iter().filter_map(|each| in_place_of.get(&each.name)).flatten() {
            if stage.depends_on.iter().all(|each| each.name != inherited.name) {
                stage.depends_on.push(inherited.clone());
            }
        }
        if done.contains(&stage.name) {
            in_place_of.insert(stage.name, stage.depends_on);
        } else {
            spec.replicated_jobs.push(stage);
        }
    }
}
