//! The agents of a story, and their workers. They connect late, drop, repeat themselves and lie about their attempt.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_agent_core::protocol::{Command, Exit, Membership, Order, Progress, Report, Round, State, Work};

use super::cluster::Cluster;
use crate::execute::engine::Engine;
use crate::execute::shared::Now;
use crate::watched::Heard;

#[derive(Default)]
pub(super) struct Agents {
    /// These two are by the UID of the pod.
    all: BTreeMap<Arc<str>, Agent>,
    orders: BTreeMap<Arc<str>, Order>,
}

#[derive(Default)]
struct Agent {
    is_connected: bool,
    order: Option<Order>,
    worker: Option<Worker>,
    told_to_leave: Option<Duration>,
    last_report: Option<Report>,
}

struct Worker {
    round: Round,
    membership: Membership,
    started: Duration,
    last_step: Duration,
    is_hung: bool,
    exit: Option<(i32, Duration)>,
}

impl Agents {
    fn running(&mut self) -> impl Iterator<Item = &mut Worker> {
        self.all.values_mut().filter_map(|agent| agent.worker.as_mut()).filter(|worker| worker.exit.is_none())
    }

    pub(super) fn all_work_in(&self, attempt: i32) -> bool {
        let works = |worker: &Worker| worker.round.attempt == attempt && worker.exit.is_none() && !worker.is_hung;
        self.all.values().all(|agent| agent.worker.as_ref().is_some_and(works))
    }

    pub(super) fn crash(&mut self, pod: &str, now: Duration) {
        self.all.get_mut(pod).unwrap().worker.as_mut().unwrap().exit = Some((1, now));
    }

    pub(super) fn hang(&mut self) {
        self.running().for_each(|worker| worker.is_hung = true);
    }

    pub(super) fn finish(&mut self, now: Duration) {
        self.running().for_each(|worker| worker.exit = Some((0, now)));
    }

    pub(super) fn lose_the_controller(&mut self) {
        self.orders.clear();
        self.all.values_mut().for_each(|agent| agent.is_connected = false);
    }

    /// A controller that is dying reaches only some of the agents.
    pub(super) fn take_orders(&mut self, engine: &mut Engine, rng: &mut Rng, is_dying: bool) {
        self.orders = engine.take_orders().pop().map_or_else(|| std::mem::take(&mut self.orders), |(_, orders)| orders);
        for (pod, agent) in self.all.iter_mut().filter(|(_, agent)| agent.is_connected) {
            agent.is_connected = self.orders.contains_key(pod);
            if agent.is_connected && rng.u8(..if is_dying { 2 } else { 8 }) > 0 {
                agent.order = self.orders.get(pod).cloned();
            }
        }
    }

    pub(super) fn tick(
        &mut self,
        cluster: &mut Cluster,
        mut engine: Option<&mut Engine>,
        rng: &mut Rng,
        now: Now,
    ) -> Result<(), String> {
        let pods = cluster.model.pods.values().filter(|pod| cluster.is_supervised && !pod.has_ended());
        let key = cluster.model.key.clone();
        let alive: BTreeSet<&Arc<str>> = pods.clone().map(|pod| &pod.uid).collect();
        for (pod, _) in self.all.extract_if(.., |pod, _| !alive.contains(pod)) {
            if let Some(engine) = &mut engine {
                engine.on_agent(&key, &pod, Heard::default(), now);
            }
        }
        let has_exited =
            |worker: &&Worker| worker.exit.is_some_and(|(_, at)| at + Duration::from_secs(1) < now.monotonic);
        let broken: BTreeSet<i32> = self
            .all
            .values()
            .filter_map(|agent| agent.worker.as_ref().filter(has_exited))
            .map(|worker| worker.round.attempt)
            .collect();
        for pod in pods.cloned().collect::<Vec<_>>() {
            let agent = self.all.entry(Arc::clone(&pod.uid)).or_default();
            agent.told_to_leave = agent.told_to_leave.or(pod.deletion.map(|_| now.monotonic));
            let exit_code = agent.work(&broken, rng, now.monotonic);
            let heard = agent.speak(self.orders.contains_key(&pod.uid), exit_code.is_some(), rng, now.monotonic);
            if let (Some(heard), Some(engine)) = (heard, engine.as_mut()) {
                engine.on_agent(&key, &pod.uid, heard, now);
            }
            if let Some(code) = exit_code {
                self.all.remove(&pod.uid);
                cluster.end_pod(pod, code);
            }
        }
        let attempts: BTreeSet<i32> = self.running().map(|worker| worker.round.attempt).collect();
        if attempts.len() > 1 { Err(format!("workers of the attempts {attempts:?} run together")) } else { Ok(()) }
    }
}

impl Agent {
    /// Returns the agent's own exit code, if it ends. `broken` are the attempts that have lost a worker.
    fn work(&mut self, broken: &BTreeSet<i32>, rng: &mut Rng, now: Duration) -> Option<i32> {
        let round = self.order.as_ref().map(|order| order.round);
        if let Some(worker) = self.worker.as_mut().filter(|worker| worker.exit.is_none()) {
            let must_stop =
                self.told_to_leave.is_some() || round != Some(worker.round) || broken.contains(&worker.round.attempt);
            if must_stop && rng.u8(..15) == 0 {
                let was_told = self.told_to_leave.is_some() || round != Some(worker.round);
                worker.exit = Some((if was_told { rng.i32(0..2) } else { 1 }, now));
            } else if !worker.is_hung {
                worker.last_step = now;
            }
        }
        if self.told_to_leave.is_some() {
            return self.worker.as_ref().is_none_or(|worker| worker.exit.is_some()).then_some(143);
        }
        self.worker.take_if(|worker| worker.exit.is_some() && round != Some(worker.round));
        match (&self.worker, self.order.as_ref()?) {
            (None, Order { round, command: Command::Run(launch), .. }) => {
                self.worker = Some(Worker {
                    round: *round,
                    membership: launch.membership,
                    started: now,
                    last_step: now,
                    is_hung: false,
                    exit: None,
                });
                None
            }
            (Some(worker), Order { command: Command::Finish, .. }) => worker.exit.map(|(code, _)| code),
            _ => None,
        }
    }

    fn speak(&mut self, has_a_line: bool, has_ended: bool, rng: &mut Rng, now: Duration) -> Option<Heard> {
        if self.is_connected && (has_ended || rng.u16(..3000) == 0) {
            self.is_connected = false;
            return Some(Heard::default());
        }
        if !self.is_connected {
            self.is_connected = has_a_line && !has_ended && rng.u8(..10) == 0;
            self.last_report = None;
            return None;
        }
        let mut report = self.report(now)?;
        if rng.u8(..200) == 0 {
            report.round =
                report.round.map(|round| Round { attempt: round.attempt + if rng.bool() { -1 } else { 50 }, ..round });
        }
        let is_due = self.last_report.as_ref().is_none_or(|last| report.is_news_after(last)) || rng.u8(..10) == 0;
        is_due.then(|| Heard {
            report: Some((self.last_report.insert(report).clone(), Duration::ZERO)),
            is_connected: true,
        })
    }

    fn report(&self, now: Duration) -> Option<Report> {
        let round = self.order.as_ref()?.round;
        let ago = |time: Duration| u64::try_from(now.saturating_sub(time).as_millis()).unwrap();
        let state = match &self.worker {
            None => State::Waiting,
            Some(worker) if worker.round != round => State::Stopping { attempt: worker.round.attempt, is_stuck: false },
            Some(worker) => State::Started(Box::new(Work {
                membership: worker.membership,
                started: ago(worker.started),
                progress: Some(Progress { at: ago(worker.last_step), ..Progress::default() }),
                exit: worker.exit.map(|(code, at)| Exit { at: ago(at), code: Some(code), ..Exit::default() }),
                ..Work::default()
            })),
        };
        Some(Report { round: Some(round), state, leaving: self.told_to_leave.map(ago), earlier_step: None })
    }
}
