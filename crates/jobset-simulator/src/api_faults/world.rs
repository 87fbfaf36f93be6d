//! The Job controller, the garbage collector, and the agents.

use std::sync::Arc;

use fastrand::Rng;
use jobset_api::keys;

use crate::api_faults::scenario::{Fate, STRANGER, Scenario};
use crate::api_faults::workers::is_worker;
use crate::cluster::model::Model;
use jobset_planner::model::job::{JobFailure, JobState};
use jobset_planner::model::key::fingerprint;
use jobset_planner::model::pod::{Deletion, Moment, ObservedPod, Placement};
use jobset_reconciler::ObservedJob;

const RANDOM_FAILURES: usize = 4;

enum Move {
    Stay,
    /// It could have changed, and will later.
    Dawdle,
    Change,
    Vanish,
}

impl Model {
    /// Lets each object take a step, or not. Says whether any could have.
    pub(crate) fn tick(&mut self, scenario: &Scenario, rng: &mut Rng) -> bool {
        let before = self.store.version.get();
        let mut held_back = false;
        for mut job in self.jobs.values().cloned().collect::<Vec<_>>() {
            match self.advance(&mut job.view, scenario, rng) {
                Move::Stay => {}
                step @ (Move::Change | Move::Vanish) if rng.u8(..3) > 0 => {
                    self.follow_with_worker(&mut job.view, scenario);
                    self.store_job(job, matches!(step, Move::Vanish));
                }
                _ => held_back = true,
            }
        }
        let orphans = self
            .companions
            .iter()
            .filter(|(_, object)| object["metadata"]["ownerReferences"][0]["uid"] != self.jobset_uid());
        for (companion, object) in
            orphans.map(|(companion, object)| (companion.clone(), object.clone())).collect::<Vec<_>>()
        {
            self.store_companion(&companion, object, true);
        }
        for pod in self.pods.values().cloned().collect::<Vec<_>>() {
            if is_worker(&pod) {
                held_back |= self.move_worker(pod, rng);
                continue;
            }
            match self.jobs.values().map(|job| &job.view).find(|job| job.uid == pod.job_uid) {
                None => self.store_pod(pod, true),
                Some(job) if job.suspended && pod.deletion.is_none() => self.store_pod(pod, true),
                Some(job) if job.state == JobState::Succeeded && !pod.succeeded => {
                    self.store_pod(ObservedPod { succeeded: true, ..pod }, false);
                }
                Some(_) => {}
            }
        }
        held_back || self.store.version.get() != before
    }

    pub(crate) fn failure(&self, after_deletion: bool) -> JobState {
        JobState::Failed(Box::new(JobFailure {
            after_deletion,
            at: Some(self.store.now.get()),
            ..JobFailure::default()
        }))
    }

    fn advance(&mut self, job: &mut ObservedJob, scenario: &Scenario, rng: &mut Rng) -> Move {
        let is_own = *job.owner_uid == *self.jobset_uid();
        let is_unfinished = job.state == JobState::Unfinished;
        if &*job.owner_uid == STRANGER && rng.u8(..8) > 0 {
            return Move::Change;
        } else if is_unfinished && job.deleting && job.active && rng.u8(..4) == 0 {
            job.state = self.failure(true);
            return Move::Change;
        } else if is_own
            && job.deleting
            && (self.has_pod_on_a_lost_node(job, scenario) || self.worker_of(job).is_some())
        {
            return Move::Stay;
        } else if job.deleting || !is_own {
            return Move::Vanish;
        }
        let ends_with_no_result =
            is_unfinished && scenario.fate != Fate::Hangs && self.is_losing_its_peers(job) && rng.u8(..3) == 0;
        match &mut job.state {
            JobState::Failed(failure) if !failure.is_final => {
                failure.is_final = true;
                job.active = false;
                job.ready = false;
            }
            JobState::Succeeded | JobState::Failed(_) if job.has_ttl => job.deleting = true,
            JobState::Unfinished if ends_with_no_result => self.end_for_lack_of_peers(job, rng),
            JobState::Unfinished if job.suspended && job.active => {
                job.active = false;
                job.ready = false;
            }
            JobState::Unfinished if job.suspended => return Move::Stay,
            // The Job controller replaces a pod that is stopping without waiting for it.
            JobState::Unfinished if !job.active || !job.started => {
                job.active = true;
                job.started = true;
                job.ready &= !job.ready_is_stale;
                job.ready_is_stale = false;
            }
            JobState::Unfinished => return self.run(job, scenario, rng),
            _ => return Move::Stay,
        }
        Move::Change
    }

    fn run(&mut self, job: &mut ObservedJob, scenario: &Scenario, rng: &mut Rng) -> Move {
        let has_the_fate = job.name.starts_with(&format!("{}-s{}-", self.key.name(), scenario.fated));
        let attempts = job.generation.of_jobset + job.generation.of_job;
        let are_working = self.move_pods(job, scenario.fate, has_the_fate);
        match if has_the_fate { scenario.fate } else { Fate::FailsFor(0) } {
            _ if !are_working => return Move::Stay,
            Fate::StartsBadly if attempts == 0 => return Move::Stay,
            _ if !job.ready => job.ready = true,
            _ if scenario.peers_crash && self.has_lost_a_peer(job) && rng.u8(..4) == 0 => {
                self.note("peer-crash");
                job.state = self.failure(false);
            }
            Fate::Hangs => return Move::Stay,
            Fate::FailsFor(limit) if attempts < limit => job.state = self.failure(false),
            Fate::Flaky if self.truth.failed_uids.len() < RANDOM_FAILURES && rng.u8(..12) == 0 => {
                job.state = self.failure(false);
            }
            Fate::Flaky if rng.u8(..12) > 0 => return Move::Dawdle,
            _ => {
                job.state = JobState::Succeeded;
                job.succeeded_at = Some(self.store.now.get());
                job.active = false;
            }
        }
        Move::Change
    }

    /// Where the JobSet can cope with it, the first running Job to be deleted leaves a pod that never stops.
    fn has_pod_on_a_lost_node(&mut self, job: &ObservedJob, scenario: &Scenario) -> bool {
        if scenario.jobset.annotation(keys::FORCE_DELETE_AFTER).is_some()
            && job.active
            && !self.happened.contains("lost-node")
        {
            self.note("lost-node");
            let deletion = Some(Deletion { at: Moment::at(None), due: Some(self.store.now.get()), is_forced: false });
            self.put_pod(job, "lost", ObservedPod { deletion, node: Some("lost".into()), ..ObservedPod::default() });
        }
        self.pods.contains_key(&pod_name(job, "lost"))
    }

    pub(crate) fn put_pod(&mut self, job: &ObservedJob, role: &str, pod: ObservedPod) {
        let pod = ObservedPod {
            name: pod_name(job, role),
            uid: self.new_uid().into(),
            job_name: Arc::clone(&job.name),
            job_uid: Arc::clone(&job.uid),
            jobset_uid: Some(fingerprint(&*job.owner_uid)),
            ..pod
        };
        self.store_pod(pod, false);
    }

    /// Moves a running Job's pods on, where the scenario has any. Says whether they are working.
    fn move_pods(&mut self, job: &ObservedJob, fate: Fate, has_the_fate: bool) -> bool {
        match fate {
            Fate::CrashesFor(attempts) => {
                let status = self.jobset.as_ref().and_then(|jobset| jobset.status.as_ref());
                let current = status.and_then(|status| status.current_in_place_restart_attempt);
                let previous = status.and_then(|status| status.previous_in_place_restart_attempt);
                let own = self.pods.get(&pod_name(job, "worker")).and_then(|pod| pod.in_place_attempt);
                if own.is_none() || own <= previous || (has_the_fate && own == current && own < Some(attempts)) {
                    let in_place_attempt = Some(current.map_or(0, |attempt| attempt + 1));
                    self.put_pod(job, "worker", ObservedPod { in_place_attempt, ..ObservedPod::default() });
                }
                // The others may finish before the fated's last crash.
                own == current && own > previous && (!has_the_fate || own >= Some(attempts))
            }
            Fate::Misplaced => {
                if !self.pods.contains_key(&pod_name(job, "leader")) {
                    for (role, selected) in [("leader", ""), ("follower", "right"), ("stray", "wrong")] {
                        let placement = Placement {
                            topology_key: "rack".into(),
                            is_leader: role == "leader",
                            selected: Some(selected.to_owned()),
                            since: 0,
                        };
                        self.put_pod(
                            job,
                            role,
                            ObservedPod {
                                placement: Some(Box::new(placement)),
                                node: Some("right".into()),
                                ..ObservedPod::default()
                            },
                        );
                    }
                }
                !self.pods.contains_key(&pod_name(job, "stray"))
            }
            _ => true,
        }
    }
}

fn pod_name(job: &ObservedJob, role: &str) -> Arc<str> {
    format!("{}-{role}", job.uid).into()
}
