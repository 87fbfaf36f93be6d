//! What must hold whenever the controller makes, changes or deletes a child.

use jobset_api::{DependsOn, DependsOnStatus, JobSet, RestartStrategy, keys};
use serde_json::Value;

use crate::api_faults::scenario::{BAD_NODE, FORCE_AFTER, STRANGER};
use crate::cluster::model::{Job, Model, has_stored_suspension};
use crate::cluster::truth::{id_of, keeps_succeeded, place_of, quorum_of};
use jobset_planner::model::companion::Companion;
use jobset_planner::model::job::JobState;
use jobset_planner::model::pod::ObservedPod;
use jobset_reconciler::ObservedJob;

impl Model {
    /// `None` if its owner has just been deleted, so that the garbage collector will remove it.
    fn owner_of(&self, job: &ObservedJob) -> Option<JobSet> {
        if *job.owner_uid == *self.jobset_uid() { self.jobset.clone() } else { None }
    }

    pub(crate) fn check_creation(&mut self, new: &Job) {
        let job = &new.view;
        let Some(jobset) = self.owner_of(job) else { return };
        let (stage, index) = place_of(&jobset, &job.name);
        let before = self.truth.facts(&jobset, job.generation.of_jobset, &job.name);
        let saw_everything = before.created_at == self.truth.blind_spots;
        if let Some(existing) = self.jobs.get(&job.name) {
            let is_repeat = id_of(&existing.view) == id_of(job) && existing.view.generation == job.generation;
            return self.truth.require(!(is_repeat && saw_everything), "a Job was created twice from a stale cache");
        }
        self.truth.require(jobset.terminal_state().is_none(), "a Job was created after the end");
        // An index that was removed runs anew, even if it came back before the status had the smaller size.
        let is_same_index = !before.was_surplus;
        self.truth.require(!(before.is_recorded && is_same_index), "a Job whose success was recorded ran again");
        // A Job that has been timed out may still succeed before it is deleted.
        let was_timed_out = job.generation.of_job > before.failures;
        let ran_again = before.latest_succeeded && !was_timed_out && saw_everything && is_same_index;
        self.truth.require(!ran_again, "a Job whose success was seen ran again");
        self.truth.require(!job.has_ttl, "a Job can expire before its result is stored");
        self.check_overlap(&jobset, job);
        let is_released = self.views().iter().any(|view| self.has_its_dependencies(view, job));
        self.truth.require(is_released, "a Job was created before its dependencies were reached");
        self.check_recovery(&jobset, new);
        if !job.suspended {
            self.check_group_exists(new);
            self.check_no_old_worker(job);
        }
        if jobset.spec.network.as_ref().is_none_or(|network| network.enable_dns_hostnames != Some(false)) {
            self.truth.require(self.truth.has_had_a_service, "a Job was created, and its Service never was");
        }

        let counts =
            jobset.status.iter().flat_map(|status| &status.replicated_jobs_status).find(|each| each.name == stage.name);
        if counts.and_then(|counts| counts.replicas).is_some_and(|recorded| index >= recorded) {
            self.truth.removed_uids.insert(job.uid.clone());
            self.truth.surplus_uids.insert(job.uid.clone());
        }
        if jobset.spec.is_suspended() && !job.suspended {
            self.truth.told_to_stop.insert(job.uid.clone());
        }
        if index >= stage.replicas {
            self.truth.surplus_uids.insert(job.uid.clone());
        }
        let facts = self.truth.runs.entry(id_of(job)).or_default();
        facts.was_surplus = index >= stage.replicas;
        facts.created_at = self.truth.blind_spots;
        facts.latest_succeeded = false;
    }

    fn check_overlap(&mut self, jobset: &JobSet, job: &ObservedJob) {
        let index = |job: &ObservedJob| job.numbering.map(|numbering| numbering.global_index);
        for other in self.jobs.values().map(|other| &other.view).filter(|other| other.owner_uid == job.owner_uid) {
            let is_kept = other.state == JobState::Succeeded && keeps_succeeded(place_of(jobset, &other.name).0);
            if jobset.spec.restart_strategy() == RestartStrategy::BlockingRecreate && !is_kept {
                self.truth.require(
                    other.generation.of_jobset == job.generation.of_jobset,
                    "two attempts overlap under BlockingRecreate",
                );
            }
            if other.state == JobState::Unfinished {
                self.truth.require(index(other) != index(job), "two live Jobs have the same global index");
            }
        }
    }

    fn has_its_dependencies(&self, jobset: &JobSet, job: &ObservedJob) -> bool {
        let attempt = job.generation.of_jobset;
        let (own, _) = place_of(jobset, &job.name);
        let mut awaited = own.depends_on.clone();
        if jobset.spec.starts_in_order() && !job.suspended {
            let earlier = jobset.spec.replicated_jobs.iter().take_while(|stage| stage.name != own.name);
            awaited.extend(earlier.map(|stage| DependsOn::new(&stage.name, DependsOnStatus::DependencyReady)));
        }
        awaited.iter().all(|dependency| {
            let stage = jobset.spec.replicated_jobs.iter().find(|stage| stage.name == dependency.name).unwrap();
            let needs_only_ready = dependency.status == DependsOnStatus::DependencyReady;
            let has_reached = |index: &i32| {
                let was_ready = self.truth.facts(jobset, attempt, &jobset.job_name(&stage.name, *index)).was_ready;
                self.truth.has_succeeded(jobset, attempt, stage, *index) || (needs_only_ready && was_ready)
            };
            let needed = if needs_only_ready { quorum_of(stage).unwrap_or(stage.replicas) } else { stage.replicas };
            (0..stage.replicas).filter(has_reached).count() >= usize::try_from(needed).unwrap()
        })
    }

    fn check_recovery(&mut self, jobset: &JobSet, job: &Job) {
        let Some(status) = jobset.status.as_ref().filter(|status| status.restarts == job.view.generation.of_jobset)
        else {
            return;
        };
        let alone =
            status.replicated_jobs_status.iter().find(|counts| counts.name == place_of(jobset, &job.view.name).0.name);
        let index = usize::try_from(place_of(jobset, &job.view.name).1).unwrap();
        let is_latest = alone
            .and_then(|counts| counts.job_restarts.get(index))
            .is_none_or(|own| *own == job.view.generation.of_job);
        let now = self.store.now.get();
        let is_backing_off = |name: &str| self.truth.backoffs.get(name).is_some_and(|backoff| now < backoff.until);
        let is_early = is_backing_off("") || (is_latest && is_backing_off(&job.view.name));
        self.truth.require(!is_early, "a Job was created during the back-off");

        let knows_a_bad_node = |view: &JobSet| {
            view.status
                .as_ref()
                .and_then(|status| status.recovery.as_ref())
                .is_some_and(|recovery| !recovery.failed_nodes.is_empty())
        };
        // KAI ignores preferred affinity, so no avoidance is claimed under it.
        if jobset.annotation(keys::AVOID_FAILED_NODES).is_some()
            && jobset.annotation(keys::GANG_SCHEDULER) != Some("KAI")
            && self.views().iter().all(|view| knows_a_bad_node(view))
        {
            self.truth.require(
                memchr::memmem::find(&job.json, BAD_NODE.as_bytes()).is_some(),
                "a Job does not avoid a bad node",
            );
            self.note("avoided");
        }
    }

    pub(crate) fn check_touch(&mut self, job: &ObservedJob) {
        self.truth.require(&*job.owner_uid != STRANGER, "another owner's Job was changed or deleted");
    }

    pub(crate) fn check_deletion(&mut self, whole: &Job) {
        let job = &whole.view;
        let Some(jobset) = self.owner_of(job) else { return };
        let status = jobset.status.clone().unwrap_or_default();
        let (stage, index) = place_of(&jobset, &job.name);
        let counts = status.replicated_jobs_status.iter().find(|counts| counts.name == stage.name);
        let alone = counts.and_then(|counts| counts.job_restarts.get(usize::try_from(index).unwrap()));
        let is_outdated = job.generation.of_jobset < status.restarts
            || alone.is_some_and(|restarts| job.generation.of_job < *restarts);
        if is_outdated || status.end().is_some() || self.truth.surplus_uids.contains(&job.uid) {
            return;
        }
        // A slow deletion can land after the Job has succeeded, which lets the resume go ahead.
        let is_stopping = status.true_condition("Suspended").is_some() || job.state == JobState::Succeeded;
        let deletes_jobs = jobset.annotation(keys::SUSPEND_POLICY).is_some();
        let has_seen_a_suspension = job.suspended || self.views().iter().any(|view| has_stored_suspension(view));
        // A result that the sender had not seen was recorded only while the request was on its way.
        let was_recorded = self.truth.facts(&jobset, job.generation.of_jobset, &job.name).is_recorded
            && job.version <= self.truth.sender.job_version;
        if job.state != JobState::Unfinished && has_seen_a_suspension && !was_recorded {
            self.note("remade");
        } else if deletes_jobs && is_stopping {
            self.note("cleared");
        } else if deletes_jobs && self.views().iter().any(|view| has_another_template(view, whole)) {
            self.note("new-image");
        } else if self.truth.unresizable.contains(&job.uid) {
            self.note("recreated-to-resize");
        } else {
            self.truth.require(false, "a Job of the current attempt was deleted");
        }
    }

    pub(crate) fn check_eviction(&mut self, pod: &ObservedPod) {
        let selected = pod.placement.as_ref().and_then(|placement| placement.selected.as_deref());
        self.truth.require(selected == Some("wrong"), "a pod in the right place was evicted");
        self.note("eviction");
    }

    pub(crate) fn check_forcing(&mut self, pod: &ObservedPod, is_deletion: bool) {
        let due = pod.deletion.and_then(|deletion| deletion.due);
        let is_time = due.is_some_and(|due| self.store.now.get() >= due + FORCE_AFTER);
        self.truth.require(is_time, "a pod was forced before its time");
        self.truth.require(pod.has_ended() || !is_deletion, "a pod was forced before it was marked");
        self.note("forced");
    }

    /// For a Job that is about to make pods.
    pub(crate) fn check_group_exists(&mut self, job: &Job) {
        if self.owner_of(&job.view).is_some_and(|jobset| jobset.annotation(keys::GANG_SCHEDULER).is_some()) {
            let named = group_named_by(job);
            let exists =
                self.companions.keys().any(|each| each.kind.is_for_gangs() && Some(&*each.name) == named.as_deref());
            self.truth.require(exists, "a Job that may make pods names no group that exists");
            self.note("grouped");
        }
    }

    pub(crate) fn check_group_deletion(&mut self, group: &Companion) {
        let is_live = |job: &ObservedJob| job.state == JobState::Unfinished && !job.suspended && !job.deleting;
        let mut live = self.jobs.values().filter(|job| is_live(&job.view) && *job.view.owner_uid == *self.jobset_uid());
        let is_named = live.any(|job| group_named_by(job).as_deref() == Some(&group.name));
        self.truth
            .require(group.kind.is_for_gangs() && !is_named, "a group was deleted under a Job that may make pods");
        self.note("ungrouped");
    }
}

/// As a scheduler would read it from the pods.
fn group_named_by(job: &Job) -> Option<String> {
    let pod = serde_json::from_slice::<Value>(&job.json).unwrap()["spec"]["template"].take();
    let marks = [
        &pod["metadata"]["annotations"]["scheduling.k8s.io/group-name"],
        &pod["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"],
        &pod["metadata"]["annotations"]["pod-group-name"],
        &pod["spec"]["schedulingGroup"]["podGroupName"],
    ];
    marks.into_iter().find_map(Value::as_str).map(str::to_owned)
}

/// Whether the JobSet's template has another image, node selector or resources than the Job.
pub(super) fn has_another_template(jobset: &JobSet, job: &Job) -> bool {
    let made: Value = serde_json::from_slice(&job.json).unwrap();
    let wanted = place_of(jobset, &job.view.name).0.template.to_json();
    let fields = ["nodeSelector", "containers/0/image", "containers/0/resources"];
    fields
        .map(|field| format!("/spec/template/spec/{field}"))
        .iter()
        .any(|field| made.pointer(field) != wanted.pointer(field))
}
