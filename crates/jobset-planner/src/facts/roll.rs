//! The roll of a supervised run: each Job's pods, and what their agents have said.

use std::collections::HashMap;
use std::time::Duration;

use jobset_agent_core::protocol::{Round, Work};
use jobset_api::JobSetStatus;
use k8s_openapi::jiff::Timestamp;

use crate::facts::sort::Sorted;
use crate::facts::stage::{Slot, Stage};
use crate::model::agent::Agent;
use crate::model::incident::Place;
use crate::model::job::ObservedJob;
use crate::model::observed::Observed;
use crate::model::pod::ObservedPod;

/// An agent has this long to connect, or to connect again, before it is missed.
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// A run that has made progress this recently is healthy, even if some of its agents are missing.
const RECENT: Duration = Duration::from_mins(1);

/// It is empty unless the JobSet is supervised.
#[derive(Default)]
pub(crate) struct Roll<'a> {
    /// One for each Job of each supervised stage, in the order of their ranks.
    pub(crate) crews: Vec<Crew<'a>>,
    pub(crate) world_size: i64,
    /// The run tells of its progress, so other output is none.
    pub(crate) counts_only_steps: bool,
    /// The latest progress that any pod has made in this attempt.
    pub(crate) last_progress: Option<Timestamp>,
}

/// The pods of one Job.
pub(crate) struct Crew<'a> {
    pub(crate) place: Place,
    pub(crate) round: Round,
    pub(crate) first_rank: i64,
    /// How many pods it should have.
    pub(crate) size: usize,
    /// Unset if it has yet to be made, has ended, or is being suspended.
    pub(crate) job: Option<&'a ObservedJob>,
    pub(crate) has_succeeded: bool,
    pub(crate) members: Vec<Member<'a>>,
    /// Those that have failed, are on their way out, or have gone.
    pub(crate) lost: Vec<Member<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) pod: &'a ObservedPod,
    pub(crate) agent: Option<&'a Agent>,
    /// Its worker, if it has started one in its crew's round.
    pub(crate) work: Option<&'a Work>,
}

impl<'a> Roll<'a> {
    pub(super) fn new(
        stages: &[Stage<'a>],
        jobs: &Sorted<'a>,
        status: &JobSetStatus,
        observed: &'a Observed,
        is_stopping: bool,
        has_pattern: bool,
    ) -> Self {
        let mut roll = Self::default();
        if stages.iter().all(|stage| stage.resolved.supervised.is_none()) {
            return roll;
        }
        let succeeded: HashMap<Place, &ObservedJob> = jobs.succeeded.iter().copied().collect();
        let mut pods: HashMap<&str, Vec<&ObservedPod>> = HashMap::new();
        for pod in observed.pods.values() {
            pods.entry(&pod.job_uid).or_default().push(pod);
        }
        for stage in stages.iter().filter(|stage| stage.resolved.supervised.is_some()) {
            let size = stage.resolved.parallelism.unwrap_or(1).max(0);
            for (index, slot) in stage.slots.iter().enumerate() {
                let job = match slot {
                    Slot::Unfinished(job) if !job.suspended && !job.deleting && !is_stopping => Some(job.whole),
                    _ => None,
                };
                let mut crew = Crew {
                    place: (stage.position, index),
                    round: Round {
                        attempt: status.restarts,
                        of_job: stage.counts.job_restarts.get(index).copied().unwrap_or(0),
                    },
                    first_rank: roll.world_size,
                    size: size.try_into().unwrap_or(0),
                    job,
                    has_succeeded: *slot == Slot::Succeeded,
                    members: Vec::new(),
                    lost: Vec::new(),
                };
                // The last reports of a Job that has succeeded have the run's last step.
                let whole = job.or_else(|| succeeded.get(&crew.place).copied());
                crew.enrol(whole.and_then(|job| pods.get(&*job.uid)).map_or(&[], Vec::as_slice), status, observed);
                roll.world_size += i64::from(size);
                roll.crews.push(crew);
            }
        }

        // Any output is progress, until the run shows that it can tell more.
        let tells_more = has_pattern
            || status.progress.as_ref().is_some_and(|stored| stored.step.is_some())
            || roll.started().any(|(_, work)| work.progress.is_some());
        roll.counts_only_steps = tells_more;
        let latest = |work: &Work| {
            if tells_more { work.progress.as_ref().map(|progress| progress.at) } else { work.last_output }
        };
        roll.last_progress = roll.started().filter_map(|(agent, work)| Some(agent.time_of(latest(work)?))).max();
        roll
    }

    /// Every worker that has been started in its round, wherever it is now.
    pub(crate) fn started(&self) -> impl Iterator<Item = (&'a Agent, &'a Work)> {
        self.crews.iter().flat_map(Crew::everyone).filter_map(|member| member.agent.zip(member.work))
    }

    /// Whether missing agents may be what keeps the run from working.
    pub(super) fn is_silent(&self, now: Timestamp) -> bool {
        let is_heard = self.started().any(|(agent, _)| agent.connected_since.is_some());
        !is_heard || self.last_progress.is_none_or(|latest| latest.checked_add(RECENT).is_ok_and(|end| end < now))
    }
}

impl<'a> Crew<'a> {
    fn enrol(&mut self, pods: &[&'a ObservedPod], status: &JobSetStatus, observed: &'a Observed) {
        let condemned = status.recovery.as_ref().and_then(|recovery| recovery.pod_to_replace.as_deref());
        let gone = self.job.iter().flat_map(|job| job.gone_pods.values()).map(|pod| (&**pod, true));
        for (pod, is_gone) in pods.iter().map(|pod| (*pod, false)).chain(gone) {
            let agent = observed.agents.get(&pod.uid);
            let work =
                agent.filter(|agent| agent.report.round == Some(self.round)).and_then(|agent| agent.report.work());
            let is_leaving = pod.deletion.is_some()
                || agent.is_some_and(|agent| agent.report.leaving.is_some())
                || condemned == Some(&pod.name);
            let is_lost = is_gone || pod.failed || pod.disruption().is_some() || (is_leaving && !pod.succeeded);
            if is_lost { &mut self.lost } else { &mut self.members }.push(Member { pod, agent, work });
        }
    }

    pub(crate) fn everyone(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().chain(&self.lost)
    }

    /// Whether every one of its workers has exited with 0.
    pub(crate) fn is_done(&self) -> bool {
        let has_met_its_criteria = self.job.is_some_and(ObservedJob::has_succeeded);
        self.has_succeeded
            || has_met_its_criteria
            || (self.job.is_some() && self.members.len() >= self.size && self.members.iter().all(Member::is_done))
    }

    /// Whether every one of its workers runs, or is done.
    pub(crate) fn is_working(&self) -> bool {
        self.members.len() >= self.size && self.members.iter().all(|member| member.is_running() || member.is_done())
    }
}

impl Member<'_> {
    pub(crate) fn is_connected(&self) -> bool {
        self.agent.is_some_and(|agent| agent.connected_since.is_some())
    }

    pub(crate) fn is_running(&self) -> bool {
        !self.pod.has_ended() && self.work.is_some_and(|work| work.exit.is_none())
    }

    pub(crate) fn is_done(&self) -> bool {
        self.pod.succeeded || self.work.and_then(|work| work.exit.as_ref()).is_some_and(|exit| exit.code == Some(0))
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
