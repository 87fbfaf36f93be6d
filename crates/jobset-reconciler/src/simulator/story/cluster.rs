//! The Job controller, the scheduler, the kubelets and the health agent of a story.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_api::{CauseKind, JobSetStatus};
use jobset_planner::model::job::JobState;
use jobset_planner::model::key::{Key, fingerprint};
use jobset_planner::model::nodes::Unhealthy;
use jobset_planner::model::pod::{Moment, Trouble};
use k8s_openapi::jiff::Timestamp;

use super::Incident;
use crate::ObservedPod;
use crate::simulator::model::{Job, Model};
use crate::watched::Update;

/// An ended pod is there for this many seconds before it is removed.
const LINGERS: i64 = 4;

pub(super) struct Cluster {
    pub(super) model: Model,
    pub(super) is_supervised: bool,
    /// The restart attempt of each pod's Job, by the pod's UID.
    attempts: BTreeMap<Arc<str>, i32>,
    is_finishing: bool,
}

impl Cluster {
    pub(super) fn new(model: Model, is_supervised: bool) -> Self {
        Self { model, is_supervised, attempts: BTreeMap::new(), is_finishing: false }
    }

    fn second(&self) -> i64 {
        self.model.store.now.get().as_second()
    }

    pub(super) fn status(&self) -> JobSetStatus {
        self.model.jobset.as_ref().unwrap().status.clone().unwrap_or_default()
    }

    pub(super) fn is_unsettled(&self) -> bool {
        let marked = self.model.store.marked.borrow();
        self.model.pods.values().any(|pod| !pod.is_untroubled() || marked.contains_key(pod.node.as_deref().unwrap()))
    }

    pub(super) fn any_pod(&self, rng: &mut Rng) -> ObservedPod {
        rng.choice(self.model.pods.values()).unwrap().clone()
    }

    pub(super) fn strike(&mut self, incident: Incident, pod: &ObservedPod) {
        let store = &self.model.store;
        if incident == Incident::BadNode {
            // The marks are an hour apart, so that the health agent is believed.
            let since = Timestamp::UNIX_EPOCH - Duration::from_hours(store.next_version());
            let mark = Unhealthy { signal: "it is spoilt".to_owned(), since: Some(since), is_doubted: false };
            let node = pod.node.as_deref().unwrap();
            store.marked.borrow_mut().insert(node.to_owned(), mark.clone());
            return store.log(Key::new("", node), Some(mark), false, |change| Update::Nodes("".into(), change));
        }
        let kind = if incident == Incident::Drain { CauseKind::Evicted } else { CauseKind::Preempted };
        let troubles = [Trouble { kind, at: Moment::at(Some(self.second())), ..Trouble::default() }].into();
        // A drain takes every pod of the node.
        let is_struck =
            |other: &&ObservedPod| other.uid == pod.uid || (incident == Incident::Drain && other.node == pod.node);
        for pod in self.model.pods.values().filter(is_struck).cloned().collect::<Vec<_>>() {
            self.model.delete_pod(ObservedPod { troubles: Box::clone(&troubles), ..pod });
        }
    }

    pub(super) fn finish(&mut self) {
        self.is_finishing = true;
    }

    pub(super) fn end_pod(&mut self, pod: ObservedPod, exit_code: i32) {
        let exit = Trouble { at: Moment::at(Some(self.second())), exit_code: Some(exit_code), ..Trouble::default() };
        let troubles = pod.troubles.iter().cloned().chain((exit_code != 0).then_some(exit)).collect();
        let stopped = Some(self.second());
        self.model.store_pod(
            ObservedPod { succeeded: exit_code == 0, failed: exit_code != 0, ready: false, stopped, troubles, ..pod },
            false,
        );
    }

    pub(super) fn tick(&mut self, rng: &mut Rng) -> Result<(), String> {
        for pod in self.model.pods.values().cloned().collect::<Vec<_>>() {
            self.move_pod(pod, rng);
        }
        for job in self.model.jobs.values().cloned().collect::<Vec<_>>() {
            if rng.bool() {
                self.move_job(job, rng);
            }
        }
        let running = self.model.pods.values().filter(|pod| !pod.has_ended());
        let attempts: BTreeSet<i32> = running.map(|pod| self.attempts[&pod.uid]).collect();
        if attempts.len() > 1 { Err(format!("pods of the attempts {attempts:?} run together")) } else { Ok(()) }
    }

    /// A supervised pod ends when its agent does.
    fn move_pod(&mut self, pod: ObservedPod, rng: &mut Rng) {
        let is_long_over =
            |pod: &ObservedPod, seconds| pod.stopped.is_some_and(|stopped| stopped + seconds <= self.second());
        let has_lost_a_peer = self
            .model
            .pods
            .values()
            .any(|peer| is_long_over(peer, 1) && self.attempts[&peer.uid] == self.attempts[&pod.uid]);
        if pod.has_ended() {
            if pod.deletion.is_some() && is_long_over(&pod, LINGERS) {
                self.model.store_pod(pod, true);
            }
        } else if pod.deletion.is_some_and(|deletion| deletion.due <= Some(self.model.store.now.get())) {
            self.end_pod(pod, 137);
        } else if !self.is_supervised && rng.u8(..10) == 0 {
            match pod.deletion {
                Some(_) => self.end_pod(pod, rng.i32(0..2)),
                None if self.is_finishing => self.end_pod(pod, 0),
                None if has_lost_a_peer => self.end_pod(pod, 1),
                None => {}
            }
        }
    }

    fn move_job(&mut self, mut job: Job, rng: &mut Rng) {
        let pods: Vec<ObservedPod> =
            self.model.pods.values().filter(|pod| pod.job_uid == job.view.uid).cloned().collect();
        if job.view.deleting && pods.is_empty() {
            return self.model.store_job(job, true);
        } else if job.view.deleting {
            return pods.into_iter().for_each(|pod| self.model.delete_pod(pod));
        } else if job.view.state != JobState::Unfinished {
            return;
        }
        let before = job.view.clone();
        let size = job.view.parallelism.unwrap();
        let count =
            |holds: fn(&ObservedPod) -> bool| i32::try_from(pods.iter().filter(|pod| holds(pod)).count()).unwrap();
        job.view.ready = count(|pod| pod.succeeded || (pod.ready && pod.deletion.is_none())) >= size;
        job.view.active = count(|pod| !pod.has_ended()) > 0;
        job.view.started = true;
        if count(|pod| pod.succeeded) >= size {
            job.view.state = JobState::Succeeded;
            job.view.succeeded_at = Some(self.model.store.now.get());
        } else if !self.is_supervised && count(|pod| pod.failed) > 0 {
            job.view.state = self.model.failure(false);
        } else {
            for index in
                (0..size).filter(|index| !pods.iter().any(|pod| pod.completion_index == Some(*index) && !pod.failed))
            {
                self.add_pod(&job, index, rng);
            }
        }
        if job.view != before {
            self.model.store_job(job, false);
        }
    }

    /// The scheduler knows of no mark, and obeys only the Job's affinity.
    fn add_pod(&mut self, job: &Job, index: i32, rng: &mut Rng) {
        let is_allowed = |node: &String| memchr::memmem::find(&job.json, format!("\"{node}\"").as_bytes()).is_none();
        let node =
            rng.choice((0..6).map(|number| format!("node-{number}")).filter(is_allowed).collect::<Vec<_>>()).unwrap();
        let role = self.model.new_uid();
        let pod = ObservedPod {
            completion_index: Some(index),
            node: Some(node.into()),
            created: self.second(),
            has_started: true,
            ready: true,
            authority: fingerprint("pem"),
            ..ObservedPod::default()
        };
        self.model.put_pod(&job.view, &role, pod);
        let uid = &self.model.pods[format!("{}-{role}", job.view.uid).as_str()].uid;
        self.attempts.insert(Arc::clone(uid), job.view.attempt.of_jobset);
    }
}
