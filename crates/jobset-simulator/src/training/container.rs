//! A pod's main container: the program, and the agent around it if it is supervised.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_agent_core::machine::{Effect, Event, KILLED, Machine};
use jobset_agent_core::protocol::{Exit, Membership};
use jobset_agent_core::setup::{SETUP_VARIABLE, Setup, Start};
use jobset_reconciler::ObservedPod;
use jobset_syntax::json::{items, text};
use serde_json::Value;

use super::agent::Agent;
use super::program::{Process, Programs, State};
use super::workload::{GENERATORS, GRACE, TRAINER, Trait, Workload};

/// What a container's programs share with all the others.
pub(super) struct Surroundings<'a> {
    pub(super) workload: &'a Workload,
    pub(super) programs: &'a mut Programs,
    pub(super) rng: &'a mut Rng,
    /// How many pods the trainer has by the JobSet's present spec.
    pub(super) trainer_size: usize,
    pub(super) now: Duration,
}

#[derive(Debug)]
pub(super) struct Container {
    pub(super) group: Option<Arc<str>>,
    job_size: usize,
    is_rank_0: bool,
    /// The JobSet's attempt when its pod got a node.
    first_attempt: i32,
    pub(super) agent: Option<Agent>,
    pub(super) process: Option<Process>,
    /// Since when it has run with no process.
    pub(super) idle_since: Duration,
    /// These two are on the pod's disk, so they outlast a restart of the container.
    pub(super) is_poisoned: bool,
    pub(super) last_start: Option<Start>,
}

impl Container {
    pub(super) fn new(pod: &ObservedPod, job_spec: &Value, first_attempt: i32) -> Self {
        let stage = pod.job_name.split('-').nth(1).unwrap();
        Self {
            group: [(TRAINER, TRAINER.into()), (GENERATORS, Arc::clone(&pod.job_name))]
                .into_iter()
                .find_map(|(name, group)| (name == stage).then_some(group)),
            job_size: job_spec["parallelism"].as_u64().unwrap().try_into().unwrap(),
            is_rank_0: pod.completion_index == Some(0) && (stage != TRAINER || pod.job_name.ends_with("-0")),
            first_attempt,
            agent: None,
            process: None,
            idle_since: Duration::ZERO,
            is_poisoned: false,
            last_start: None,
        }
    }

    /// An agent that has had no order knows only the attempt in which its Job was made.
    pub(super) fn attempt_of_worker(&self) -> Option<i32> {
        let (round, launch) = self.last_start.as_ref()?;
        let was_unattended = launch.membership.newest_pod == Membership::UNKNOWN;
        Some(if was_unattended { round.attempt.max(self.first_attempt) } else { round.attempt })
    }

    pub(super) fn start(&mut self, pod: &ObservedPod, job_spec: &Value, around: &mut Surroundings<'_>) {
        self.idle_since = around.now;
        let mut variables = items(&job_spec["template"]["spec"]["containers"][0]["env"]).iter();
        let Some(setup) = variables.find(|variable| variable["name"] == SETUP_VARIABLE) else {
            return self.start_process(around);
        };
        let setup: Setup = serde_json::from_str(text(&setup["value"])).unwrap();
        let unattended_start =
            setup.unattended_start.map(|(round, launch)| (round, launch.of_pod(pod.completion_index.unwrap())));
        self.agent = Some(Agent::new(Machine::new(GRACE, unattended_start, self.last_start.clone()), around.now));
    }

    fn start_process(&mut self, around: &Surroundings<'_>) {
        let soon = around.now + Duration::from_secs(1);
        self.process = Some(Process {
            group: self.group.clone(),
            group_size: if self.group.as_deref() == Some(TRAINER) { around.trainer_size } else { self.job_size },
            is_rank_0: self.is_rank_0,
            state: if self.group.is_some() { State::Joining } else { State::Finishing },
            steps: None,
            exit: if self.is_poisoned { Some((soon, 1)) } else { self.group.is_none().then_some((soon, 0)) },
            is_cut_off: false,
            is_paused: false,
        });
    }

    pub(super) fn send_sigterm(&mut self, around: &mut Surroundings<'_>) {
        match (&mut self.agent, &mut self.process) {
            (Some(agent), _) => agent.tell(Event::Terminated, around.now),
            (None, Some(process)) => around.programs.send_sigterm(process, around.workload, around.now, around.rng),
            (None, None) => {}
        }
    }

    /// Returns the container's exit code, if it ends.
    pub(super) fn tick(&mut self, around: &mut Surroundings<'_>) -> Option<i32> {
        let now = around.now;
        if let (Some(agent), Some(process)) = (&mut self.agent, &self.process)
            && (self.is_rank_0 || !around.workload.has(Trait::OnlyRank0Prints))
        {
            agent.read_output(process);
        }
        let ended = self.process.take_if(|process| {
            process.exit.is_some_and(|(at, code)| at <= now && (!process.is_paused || code == KILLED))
        });
        if let Some((_, code)) = ended.and_then(|process| process.exit) {
            let Some(agent) = &mut self.agent else { return Some(code) };
            agent.tell(Event::Exited(Exit { code: Some(code), ..Exit::default() }), now);
            agent.tell(Event::AllGone, now);
            self.idle_since = now;
        }
        while let Some(effect) = self.agent.as_mut()?.effects.pop_front() {
            match (effect, &mut self.process) {
                (Effect::Start(round, launch), _) => {
                    self.last_start = Some((round, launch));
                    self.start_process(around);
                }
                (effect @ (Effect::Pause | Effect::Resume), Some(process)) => {
                    process.is_paused = effect == Effect::Pause;
                }
                (Effect::Stop { .. }, Some(process)) => {
                    process.is_paused = false;
                    around.programs.send_sigterm(process, around.workload, now, around.rng);
                }
                (Effect::Kill, Some(process)) => process.exit = Some((now, KILLED)),
                (Effect::Exit(code), _) => return Some(code),
                _ => {}
            }
        }
        None
    }
}
