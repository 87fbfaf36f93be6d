//! Leaving out the stages that had completed.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use jobset_api::options::Defaults;
use jobset_api::{DependsOn, DependsOnStatus, JobSet, JobSetSpec, Progress, ReplicatedJobPhase, keys};

use super::claims::{self, Volumes};
use super::{hosts, pods, selectors, warn};

pub(super) fn leave_out_completed(new: &mut JobSet, old: &JobSet, retained: &Volumes) -> Result<()> {
    let steps = Progress::of(old).steps.into_iter();
    let mut done: HashSet<String> =
        steps.filter(|step| step.phase == ReplicatedJobPhase::Completed).map(|step| step.name).collect();
    ensure!(
        done.len() < old.spec.replicated_jobs.len(),
        "every stage of {} has completed, so nothing is left to run",
        old.name()
    );
    let emptied = &claims::volumes(old) - retained;
    // A stage that runs again may need another in turn.
    while let Some((stage, why)) = first_needed(old, &done, &emptied) {
        warn(&format!("{stage} runs again, because {why}"));
        done.remove(stage);
    }
    stop_supervising(new, &done);
    let spec = &mut new.spec;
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

/// The options that only a supervised run can use go with its last supervised stage.
fn stop_supervising(jobset: &mut JobSet, done: &HashSet<String>) {
    let Some(supervised) = Defaults::default().options_of(jobset).0.supervise else { return };
    let left: Vec<String> = supervised.into_iter().filter(|name| !done.contains(name)).collect();
    let annotations = jobset.metadata.annotations.get_or_insert_default();
    if left.is_empty() {
        annotations.retain(|key, _| key != keys::SUPERVISE && !keys::NEED_SUPERVISION.contains(&&**key));
    } else {
        annotations.insert(keys::SUPERVISE.to_owned(), left.join(","));
    }
}

/// A completed stage that the others cannot do without, and why. `emptied` are the volumes that start empty.
fn first_needed<'a>(jobset: &'a JobSet, done: &HashSet<String>, emptied: &Volumes) -> Option<(&'a str, String)> {
    let (completed, mut left): (Vec<_>, Vec<_>) = pods(jobset).partition(|(name, _)| done.contains(*name));
    let awaits_ready = |waiter: &str, stage: &str| {
        let waiter = jobset.spec.replicated_jobs.iter().filter(|each| each.name == waiter);
        let mut dependencies = waiter.flat_map(|each| &each.depends_on);
        dependencies.any(|each| each.name == stage && each.status == DependsOnStatus::DependencyReady)
    };
    for (stage, its_pod) in completed {
        if jobset.spec.coordinator.as_ref().is_some_and(|coordinator| coordinator.replicated_job == stage) {
            return Some((stage, "it has the coordinator".to_owned()));
        }
        for (other, pod) in &mut left {
            let is_shared =
                |volume: &&String| claims::uses(&its_pod, volume, jobset) && claims::uses(pod, volume, jobset);
            if let Some(volume) = emptied.iter().find(is_shared) {
                return Some((stage, format!("{other} shares its volume {volume}, which starts empty")));
            }
            let selects_it =
                selectors::selected(pod).iter().any(|(key, value)| key == keys::REPLICATED_JOB_NAME && *value == stage);
            if selects_it || awaits_ready(other, stage) || hosts::addresses(pod, stage, jobset) {
                return Some((stage, format!("{other} needs its pods to be running")));
            }
        }
    }
    None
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
