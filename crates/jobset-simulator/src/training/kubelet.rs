//! The kubelets, and what Kubernetes does when one of them falls silent.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jobset_agent_core::machine::KILLED;
use jobset_api::CauseKind;
use jobset_planner::model::pod::{Moment, Trouble};
use jobset_reconciler::ObservedPod;
use jobset_reconciler::internals::Heard;
use serde_json::Value;

use super::agent::Orders;
use super::container::{Container, Surroundings};
use super::jobs::JobController;
use super::nodes::{Nodes, Outage, SHARED_NODE};
use super::workload::{GRACE, TRAINER, Trait};
use crate::cluster::model::Model;

/// What a container that a reboot has ended shows as its exit code.
const FOUND_DEAD: i32 = 255;
const TIME_TO_START: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Kubelets {
    pub(super) nodes: Nodes,
    /// The pods that have a node, by name.
    pub(super) sandboxes: BTreeMap<Arc<str>, Sandbox>,
    /// What the controller has yet to hear, with each pod's UID.
    pub(super) news: Vec<(Arc<str>, Heard)>,
    has_failed_an_init_container: bool,
}

#[derive(Debug)]
pub(super) struct Sandbox {
    job_spec: Rc<Value>,
    pub(super) phase: Phase,
    pub(super) container: Container,
    /// What its container has exited with while its node was cut off.
    unreported_exit: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    /// Its init containers run, or its main container waits to be restarted.
    Starting {
        until: Duration,
    },
    Running,
    /// The container is about to be killed at its memory limit.
    OutOfMemory,
    /// The kubelet has yet to signal the container.
    NodeShutsDown,
    Stopping {
        kill_at: Duration,
        is_shutdown: bool,
    },
    NodeIsSilent(Outage),
    /// Its node has come back, and its pod has gone meanwhile.
    Abandoned {
        kill_at: Duration,
    },
    Ended,
}

impl Kubelets {
    pub(super) fn tick(
        &mut self,
        model: &mut Model,
        jobs: &JobController,
        orders: &Orders,
        around: &mut Surroundings<'_>,
    ) {
        self.nodes.tick(model, around.now);
        self.sandboxes.retain(|name, sandbox| match model.pods.get(name) {
            Some(pod) if !pod.has_ended() || sandbox.phase == Phase::Ended => true,
            _ => sandbox.run_without_a_pod(around),
        });
        for mut pod in model.pods.values().cloned().collect::<Vec<_>>() {
            if pod.deletion.is_some() && (pod.has_ended() || pod.node.is_none()) {
                pod.failed |= !pod.succeeded;
                let may_go = !jobs.holds(&pod) && around.rng.bool();
                if may_go || pod != model.pods[&pod.name] {
                    model.store_pod(pod, may_go);
                }
                continue;
            }
            if pod.node.is_none() {
                self.schedule(&mut pod, model, jobs, around);
            } else if !pod.has_ended() {
                self.run(&mut pod, model, orders, around);
            }
            if pod != model.pods[&pod.name] {
                model.store_pod(pod, false);
            }
        }
    }

    fn schedule(&mut self, pod: &mut ObservedPod, model: &Model, jobs: &JobController, around: &mut Surroundings<'_>) {
        let job_spec = jobs.spec_of(pod);
        let status = model.jobset.as_ref().and_then(|jobset| jobset.status.as_ref());
        let container = Container::new(pod, &job_spec, status.map_or(0, |status| status.restarts));
        let is_taken =
            |node: &str| model.pods.values().any(|pod| pod.node.as_deref() == Some(node) && !pod.has_ended());
        pod.node = match container.group {
            Some(_) => self.nodes.find_room(&job_spec, is_taken, around.rng),
            None => Some(SHARED_NODE.into()),
        };
        pod.complaint = pod.node.is_none().then(|| "no room".into());
        if pod.node.is_some() {
            let phase = Phase::Starting { until: around.now + TIME_TO_START };
            self.sandboxes.insert(Arc::clone(&pod.name), Sandbox { job_spec, phase, container, unreported_exit: None });
        }
    }

    fn run(&mut self, pod: &mut ObservedPod, model: &mut Model, orders: &Orders, around: &mut Surroundings<'_>) {
        let now = around.now;
        let sandbox = self.sandboxes.get_mut(&pod.name).unwrap();
        match sandbox.phase {
            Phase::Starting { .. } if pod.deletion.is_some() => sandbox.end(pod, None, now),
            Phase::Starting { until } if now >= until => self.start(pod, around),
            Phase::Starting { .. } | Phase::Abandoned { .. } | Phase::Ended => {}
            Phase::NodeIsSilent(outage) if now < outage.until => self.follow_silent_node(pod, model, outage, around),
            Phase::NodeIsSilent(outage) => self.come_back(pod, outage, now),
            Phase::OutOfMemory => self.exit(pod, KILLED, now),
            Phase::Stopping { kill_at, .. } if now >= kill_at => self.exit(pod, KILLED, now),
            Phase::Running | Phase::NodeShutsDown | Phase::Stopping { .. } => {
                let is_shutdown = sandbox.phase == Phase::NodeShutsDown;
                if is_shutdown || (sandbox.phase == Phase::Running && pod.deletion.is_some()) {
                    sandbox.phase = Phase::Stopping { kill_at: now + GRACE, is_shutdown };
                    sandbox.container.send_sigterm(around);
                }
                let container = &mut sandbox.container;
                let code = container.tick(around);
                let heard =
                    container.agent.as_mut().and_then(|agent| agent.tick(orders.get(&pod.uid), now, around.rng));
                self.news.extend(heard.map(|heard| (Arc::clone(&pod.uid), heard)));
                if let Some(code) = code.or_else(|| container.tick(around)) {
                    self.exit(pod, code, now);
                }
            }
        }
    }

    fn start(&mut self, pod: &mut ObservedPod, around: &mut Surroundings<'_>) {
        let is_of_trainer = |container: &Container| container.group.as_deref() == Some(TRAINER);
        let mut containers = self.sandboxes.values().map(|sandbox| &sandbox.container);
        let has_trainer = around.programs.finished.contains_key(TRAINER)
            || containers.any(|container| is_of_trainer(container) && container.process.is_some());
        let sandbox = self.sandboxes.get_mut(&pod.name).unwrap();
        if !pod.has_started && sandbox.container.group.is_some() {
            let is_first_to_fail = around.workload.has(Trait::InitFailsOnce) && !self.has_failed_an_init_container;
            if is_first_to_fail || around.workload.has(Trait::InitAlwaysFails) {
                self.has_failed_an_init_container = true;
                return self.exit(pod, 1, around.now);
            }
            if around.workload.has(Trait::InitWaitsForTrainer) && !is_of_trainer(&sandbox.container) && !has_trainer {
                return;
            }
        }
        if !pod.has_started {
            pod.troubles = Box::default();
        }
        for trouble in &mut pod.troubles {
            trouble.restarted = trouble.restarted.map(|_| second_of(around.now));
        }
        sandbox.phase = Phase::Running;
        sandbox.container.start(pod, &sandbox.job_spec, around);
        pod.has_started = true;
        pod.ready = true;
    }

    fn exit(&mut self, pod: &mut ObservedPod, code: i32, now: Duration) {
        let sandbox = self.sandboxes.get_mut(&pod.name).unwrap();
        let heard =
            sandbox.container.agent.take().and_then(|agent| agent.hang_up(code != KILLED && code != FOUND_DEAD, now));
        self.news.extend(heard.map(|heard| (Arc::clone(&pod.uid), heard)));
        sandbox.container.process = None;
        let kind = match sandbox.phase {
            Phase::OutOfMemory => CauseKind::OOMKilled,
            Phase::NodeIsSilent(_) => CauseKind::NodeLost,
            _ => CauseKind::Error,
        };
        let trouble = (code != 0).then(|| Trouble { exit_code: Some(code), ..trouble_of(kind, now) });
        let restarts_containers = sandbox.job_spec["template"]["spec"]["restartPolicy"] == "OnFailure";
        match trouble {
            Some(trouble) if restarts_containers && !matches!(sandbox.phase, Phase::Stopping { .. }) => {
                let restarts = pod.restart_counts.first().map_or(0, |(_, count)| *count);
                let backoff = Duration::from_secs(10) * (2_u32.pow(restarts.min(6).unsigned_abs()) / 2);
                sandbox.phase = Phase::Starting { until: now + backoff };
                pod.restart_counts = [(0, restarts + 1)].into();
                pod.troubles = [Trouble { restarted: Some(i64::MAX), ..trouble }].into();
                pod.ready = false;
            }
            trouble => {
                pod.succeeded = trouble.is_none();
                sandbox.end(pod, trouble, now);
            }
        }
    }

    fn come_back(&mut self, pod: &mut ObservedPod, outage: Outage, now: Duration) {
        if !outage.is_a_cut {
            return self.exit(pod, FOUND_DEAD, now);
        }
        let sandbox = self.sandboxes.get_mut(&pod.name).unwrap();
        sandbox.phase = Phase::Running;
        pod.ready = true;
        if let Some(process) = &mut sandbox.container.process {
            process.is_cut_off = false;
        }
        if let Some(code) = sandbox.unreported_exit.take() {
            self.exit(pod, code, now);
        }
    }

    fn follow_silent_node(
        &mut self,
        pod: &mut ObservedPod,
        model: &mut Model,
        outage: Outage,
        around: &mut Surroundings<'_>,
    ) {
        let now = around.now;
        let [is_silent, is_unready, is_evicted, is_deleted] = outage.stages_at(now);
        let sandbox = self.sandboxes.get_mut(&pod.name).unwrap();
        let heard = sandbox.container.agent.as_mut().filter(|_| is_silent).and_then(|agent| agent.disconnect(now));
        self.news.extend(heard.map(|heard| (Arc::clone(&pod.uid), heard)));
        if outage.is_a_cut {
            sandbox.run_unheard(around);
        }
        pod.ready &= !is_unready;
        if is_evicted && pod.deletion.is_none() {
            model.delete_pod(ObservedPod { troubles: [trouble_of(CauseKind::NodeLost, now)].into(), ..pod.clone() });
            *pod = model.pods[&pod.name].clone();
        }
        pod.failed |= is_deleted && outage.until == Duration::MAX;
    }
}

impl Sandbox {
    fn run_unheard(&mut self, around: &mut Surroundings<'_>) {
        if self.unreported_exit.is_some() {
            return;
        }
        if let Some(agent) = &mut self.container.agent {
            agent.mind_deadline(around.now);
        }
        self.unreported_exit = self.container.tick(around);
        if self.unreported_exit.is_some() {
            self.container.process = None;
        }
    }

    /// A kubelet that is cut off does not know that a pod has gone. Says whether anything is left of the pod.
    fn run_without_a_pod(&mut self, around: &mut Surroundings<'_>) -> bool {
        match self.phase {
            Phase::NodeIsSilent(Outage { is_a_cut: true, until, .. }) if around.now >= until => {
                self.phase = Phase::Abandoned { kill_at: around.now + GRACE };
                self.container.send_sigterm(around);
            }
            Phase::NodeIsSilent(Outage { is_a_cut: true, .. }) => {}
            Phase::Abandoned { kill_at } if around.now < kill_at => {}
            _ => return false,
        }
        self.run_unheard(around);
        self.unreported_exit.is_none()
    }

    fn end(&mut self, pod: &mut ObservedPod, trouble: Option<Trouble>, now: Duration) {
        let was_shut_down = matches!(self.phase, Phase::Stopping { is_shutdown: true, .. });
        let shutdown = was_shut_down.then(|| trouble_of(CauseKind::NodeLost, now));
        let earlier = pod.troubles.iter().filter(|each| !pod.succeeded || each.kind.is_disruption()).cloned();
        pod.troubles = shutdown.into_iter().chain(earlier).chain(trouble).collect();
        pod.succeeded &= !was_shut_down;
        pod.failed = !pod.succeeded;
        pod.ready = false;
        pod.stopped = Some(second_of(now));
        self.phase = Phase::Ended;
    }
}

fn second_of(time: Duration) -> i64 {
    time.as_secs().try_into().unwrap()
}

pub(super) fn trouble_of(kind: CauseKind, now: Duration) -> Trouble {
    Trouble { kind, at: Moment::at(Some(second_of(now))), ..Trouble::default() }
}
