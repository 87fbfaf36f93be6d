//! Everyone but the controller: the Job controller, the garbage collector, agents and the user.

use std::sync::Arc;

use fastrand::Rng;
use jobset_api::{JobTemplate, keys};
use jobset_testkit::fixtures::Edit as _;
use serde_json::json;

use super::model::{Job, Model};
use super::scenario::{Edit, Fate, Scenario};
use crate::ObservedJob;
use crate::observe::{Companion, Failure, JobState, ObservedPod, Placement};
use crate::plan::status::as_upstream_stores;

pub(super) const STRANGER: &str = "stranger";

enum Move {
    Stay,
    Change,
    Vanish,
}

impl Model {
    /// Lets each object take a step, or not. Says whether any could have.
    pub(super) fn tick(&mut self, scenario: &Scenario, rng: &mut Rng) -> bool {
        let (before, mut held_back) = (self.version, false);
        for name in self.jobs.keys().cloned().collect::<Vec<_>>() {
            let mut job = self.jobs.remove(&name).unwrap();
            let mut next = job.view.clone();
            match self.advance(&mut next, scenario, rng) {
                step @ (Move::Change | Move::Vanish) if rng.u8(..3) > 0 => {
                    job.view = next;
                    self.store_job(job, matches!(step, Move::Vanish));
                }
                step => {
                    held_back |= !matches!(step, Move::Stay);
                    self.jobs.insert(name, job);
                }
            }
        }
        for ((kind, name), _) in
            self.companions.clone().into_iter().filter(|(_, owner)| owner != self.jobset_uid()).collect::<Vec<_>>()
        {
            self.store_companion(kind, &name, None);
        }
        let is_orphan =
            |job_uid: &Arc<str>| !self.jobs.values().any(|job| job.view.uid == *job_uid && !job.view.suspended);
        for (pod, _) in self.pods.values().filter(|(_, job_uid)| is_orphan(job_uid)).cloned().collect::<Vec<_>>() {
            self.store_pod(pod, None);
        }
        for (pod, job_uid) in self.pods.values().filter(|(pod, _)| !pod.succeeded).cloned().collect::<Vec<_>>() {
            if self.jobs.values().any(|job| job.view.uid == job_uid && job.view.state == JobState::Succeeded) {
                self.store_pod(ObservedPod { succeeded: true, ..pod }, Some(job_uid));
            }
        }
        held_back || self.version != before
    }

    fn advance(&mut self, job: &mut ObservedJob, scenario: &Scenario, rng: &mut Rng) -> Move {
        let failure = |after_deletion| {
            JobState::Failed(Box::new(Failure { after_deletion, at: Some(self.now), ..Failure::default() }))
        };
        let is_culprit = job.name.starts_with(&format!("js-s{}-", scenario.culprit));
        let fate = Some(scenario.fate).filter(|_| is_culprit);
        match &mut job.state {
            _ if &*job.owner_uid == STRANGER && rng.u8(..8) > 0 => {}
            JobState::Unfinished if job.deleting && job.active && rng.u8(..4) == 0 => job.state = failure(true),
            _ if job.deleting || *job.owner_uid != *self.jobset_uid() => return Move::Vanish,
            JobState::Failed(failure) if !failure.is_final => {
                (failure.is_final, job.active, job.ready) = (true, false, false);
            }
            JobState::Succeeded | JobState::Failed(_) if scenario.jobs_expire => job.deleting = true,
            JobState::Unfinished if job.suspended && job.active => (job.active, job.ready) = (false, false),
            JobState::Unfinished if job.suspended => return Move::Stay,
            JobState::Unfinished if !job.active => (job.active, job.started) = (true, true),
            JobState::Unfinished => {
                let fails = matches!(fate, Some(Fate::FailsFor(attempts)) if job.attempt.of_jobset + job.attempt.of_job < attempts);
                let failed = failure(false);
                match () {
                    () if !self.pods_are_working(job, scenario.fate, is_culprit) => return Move::Stay,
                    () if !job.ready => job.ready = true,
                    () if fate == Some(Fate::Hangs) => return Move::Stay,
                    () if fails => job.state = failed,
                    () => (job.state, job.active) = (JobState::Succeeded, false),
                }
            }
            _ => return Move::Stay,
        }
        Move::Change
    }

    /// Moves a running Job's pods on, where the scenario has any.
    fn pods_are_working(&mut self, job: &ObservedJob, fate: Fate, is_culprit: bool) -> bool {
        let name = |role: &str| -> Arc<str> { format!("{}-{role}", job.uid).into() };
        let put = |model: &mut Self, role: &str, pod: ObservedPod| {
            let uid = model.new_uid().into();
            model.store_pod(ObservedPod { name: name(role), uid, ..pod }, Some(Arc::clone(&job.uid)));
        };
        match fate {
            Fate::CrashesFor(attempts) => {
                let status = self.jobset.as_ref().and_then(|jobset| jobset.status.clone()).unwrap_or_default();
                let (current, previous) =
                    (status.current_in_place_restart_attempt, status.previous_in_place_restart_attempt);
                let own = self.pods.get(&name("worker")).and_then(|(pod, _)| pod.in_place_attempt);
                if own.is_none() || own <= previous || (is_culprit && own == current && own < Some(attempts)) {
                    put(
                        self,
                        "worker",
                        ObservedPod { in_place_attempt: Some(current.map_or(0, |n| n + 1)), ..ObservedPod::default() },
                    );
                }
                // The others may finish before the culprit's last crash.
                own == current && own > previous && (!is_culprit || own >= Some(attempts))
            }
            Fate::Misplaced => {
                let placed = |is_leader, selected: &str| {
                    let (job_uid, topology_key, node) = ((*job.uid).into(), "rack".into(), Some("right".into()));
                    let placement =
                        Placement { job_uid, topology_key, is_leader, node, selected: Some(selected.to_owned()) };
                    ObservedPod { placement: Some(Box::new(placement)), ..ObservedPod::default() }
                };
                if !self.pods.contains_key(&name("leader")) {
                    for (role, pod) in [
                        ("leader", placed(true, "")),
                        ("follower", placed(false, "right")),
                        ("stray", placed(false, "wrong")),
                    ] {
                        put(self, role, pod);
                    }
                }
                !self.pods.contains_key(&name("stray"))
            }
            _ => true,
        }
    }

    pub(super) fn create_jobset(&mut self, scenario: &Scenario) {
        let mut jobset = scenario.jobset.clone();
        (jobset.metadata.uid, jobset.metadata.generation) = (Some(self.new_uid()), Some(1));
        self.truth.outcome = None;
        self.store_jobset(jobset, false);
    }

    pub(super) fn edit(&mut self, edit: Edit, scenario: &Scenario, rng: &mut Rng) {
        let Some(mut jobset) = self.jobset.clone() else { return };
        let mut edit_templates = |pointer: &str, value: serde_json::Value| {
            for stage in &mut jobset.spec.replicated_jobs {
                stage.template = JobTemplate::from_json(&stage.template.to_json().with(pointer, value.clone()));
            }
        };
        match edit {
            Edit::Reschedule => {
                edit_templates("/spec/template/spec/nodeSelector", json!({format!("pool-{}", rng.u8(..3)): "yes"}));
            }
            Edit::Resize => edit_templates(
                "/spec/template/spec/containers/0/resources/requests/cpu",
                rng.u8(1..4).to_string().into(),
            ),
            Edit::Scale => {
                let pods = rng.u8(1..4);
                edit_templates("/spec/parallelism", pods.into());
                edit_templates("/spec/completions", pods.into());
            }
            Edit::Suspend | Edit::Resume => {}
            Edit::Terminate => drop(
                jobset
                    .metadata
                    .annotations
                    .get_or_insert_default()
                    .insert(keys::TERMINATE.to_owned(), "enough".to_owned()),
            ),
            Edit::EraseAddedStatus => {
                self.note("erased");
                self.truth.erase_records();
                jobset.status = jobset.status.as_ref().map(as_upstream_stores);
            }
            Edit::DeleteAJob | Edit::Squat => {
                let Some(name) = rng.choice(self.jobs.keys()).cloned() else { return };
                return self.take_job(&name, edit == Edit::Squat);
            }
            Edit::DeleteTheService if self.companions.contains_key(&(Companion::Service, "js".to_owned())) => {
                return self.store_companion(Companion::Service, "js", None);
            }
            Edit::DeleteTheService => return,
            Edit::Recreate => {
                self.note("recreated");
                self.store_jobset(jobset, true);
                return self.create_jobset(scenario);
            }
        }
        if matches!(edit, Edit::Suspend | Edit::Resume | Edit::Reschedule | Edit::Resize) {
            jobset.spec.suspend = Some(edit != Edit::Resume);
        }
        if self.jobset.as_ref().is_some_and(|before| before.spec != jobset.spec) {
            jobset.metadata.generation = jobset.metadata.generation.map(|generation| generation + 1);
        }
        self.store_jobset(jobset, false);
    }

    pub(super) fn take_job(&mut self, name: &str, squat: bool) {
        let Some((name, job)) = self.jobs.remove_entry(name) else { return };
        let json = serde_json::from_slice::<serde_json::Value>(&job.json)
            .unwrap()
            .with("/metadata/ownerReferences/0/uid", STRANGER);
        self.store_job(job, true);
        if squat {
            self.note("squatted");
            let view =
                ObservedJob { name, uid: self.new_uid().into(), owner_uid: STRANGER.into(), ..ObservedJob::default() };
            self.store_job(Job { view, json: json.to_string().into() }, false);
        }
    }
}
