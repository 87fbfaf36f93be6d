//! One supervised pod, and what has become of its worker in this round.

use std::time::Duration;

use jobset_agent_core::protocol::{Exit, PingTarget, Round, Work};
use k8s_openapi::jiff::Timestamp;

use crate::model::agent::Agent;
use crate::model::nodes::Unreachable;
use crate::model::observed::Observed;
use crate::model::pod::ObservedPod;
use crate::model::supervised::Supervised;

/// An agent has this long to connect, or to connect again, before it is missed.
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct Worker<'a> {
    pub(crate) pod: &'a ObservedPod,
    pub(crate) agent: Option<&'a Agent>,
    /// What the agent says of its worker, if it has started one in this round.
    pub(crate) work: Option<&'a Work>,
    pub(crate) state: WorkerState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WorkerState {
    /// It has yet to start in this round, or nothing has been heard of it.
    Starting,
    Working,
    /// It has exited with 0 by itself.
    Done,
    /// It has exited in any other way, and its pod is still there.
    Exited,
    /// Its pod has failed, is on its way out, or has gone.
    Lost,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        pod: &'a ObservedPod,
        is_gone: bool,
        supervised: &Supervised,
        round: Round,
        observed: &'a Observed,
    ) -> Self {
        let agent = observed.agents.get(&pod.uid);
        let work = agent.filter(|agent| agent.report.round == Some(round)).and_then(|agent| agent.report.work());
        let is_leaving =
            pod.deletion.is_some() || pod.disruption().is_some() || agent.is_some_and(|it| it.report.leaving.is_some());
        let state = match work.map(|work| &work.exit) {
            _ if pod.succeeded || (!pod.failed && pod.finished_containers.contains(&supervised.worker_key)) => {
                WorkerState::Done
            }
            _ if is_gone || pod.failed => WorkerState::Lost,
            // Its agent will exit with 0 too, so its pod may as well be taken away.
            Some(Some(exit)) if exit.is_a_success() => WorkerState::Done,
            _ if is_leaving => WorkerState::Lost,
            Some(Some(_)) => WorkerState::Exited,
            Some(None) => WorkerState::Working,
            None => WorkerState::Starting,
        };
        Self { pod, agent, work, state }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.agent.is_some_and(|agent| agent.connected_since.is_some())
    }

    /// Its node, if neither that nor its agent can be reached.
    pub(crate) fn silent_node(&self, observed: &Observed) -> Option<Unreachable> {
        observed.nodes.unreachable_under(self.pod).filter(|_| !self.is_connected())
    }

    pub(crate) fn ping_target(&self) -> Option<PingTarget> {
        self.agent?.report.ping_target
    }

    pub(crate) fn last_output(&self) -> Option<Timestamp> {
        Some(self.agent?.time_of(self.work?.last_output?))
    }

    /// The last step of the worker that its agent had before this one.
    pub(crate) fn earlier_step(&self) -> Option<i64> {
        self.agent?.report.earlier_step.map(|(_, step)| step)
    }

    pub(crate) fn is_done(&self) -> bool {
        self.state == WorkerState::Done
    }

    pub(crate) fn is_working(&self) -> bool {
        self.state == WorkerState::Working
    }

    /// Whether it is done, and its agent has exited, so that nothing can start it again.
    pub(crate) fn has_left(&self) -> bool {
        self.is_done() && (self.pod.has_ended() || self.pod.deletion.is_some() || !self.is_connected())
    }

    /// Whether its pod ran before this controller did, and its agent has yet to connect.
    pub(crate) fn is_unheard(&self, observed: &Observed) -> bool {
        let is_older = observed.first_seen.is_some_and(|first_seen| self.pod.created < first_seen.as_second());
        self.state == WorkerState::Starting && self.agent.is_none() && self.pod.has_started && is_older
    }

    pub(crate) fn exit(&self) -> Option<&'a Exit> {
        self.work?.exit.as_ref()
    }

    pub(crate) fn exited_at(&self) -> Option<Timestamp> {
        Some(self.agent?.time_of(self.exit()?.at))
    }

    pub(crate) fn started_at(&self) -> Option<Timestamp> {
        Some(self.agent?.time_of(self.work?.started))
    }

    /// When it started or, if its agent has paused it since, when it was let go on.
    pub(crate) fn free_to_run_since(&self) -> Option<Timestamp> {
        let paused_until = self.work?.paused.zip(self.agent).map(|(ago, agent)| agent.time_of(ago));
        self.started_at().max(paused_until)
    }

    /// When the kubelet told its agent to stop.
    pub(crate) fn leaving_since(&self) -> Option<Timestamp> {
        Some(self.agent?.time_of(self.agent?.report.leaving?))
    }

    /// From when its agent is missed, if its pod runs and the agent is not connected.
    pub(crate) fn missed_from(&self, observed: &Observed) -> Option<Timestamp> {
        if self.is_connected() || !self.pod.has_started || self.is_done() {
            return None;
        }
        let created = Timestamp::from_second(self.pod.created).ok();
        created.max(observed.first_seen).max(self.agent.map(|agent| agent.heard_at))?.checked_add(TIME_TO_CONNECT).ok()
    }
}
