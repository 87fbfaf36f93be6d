//! The agent's decisions. Every time here is the time since the agent began.

mod contact;

use std::time::Duration;

use self::contact::Contact;
pub use self::contact::{PAUSE_AFTER, PAUSED_WITHIN};
use crate::protocol::{Command, Exit, Launch, Membership, Order, Report, Round, State, Work, millis};
use crate::setup::Start;

/// What the agent exits with when its pod is taken away. It is what SIGTERM would give.
pub const TERMINATED: i32 = 143;
/// What a container exits with when it is killed with the agent in it.
pub const KILLED: i32 = 137;
/// What the agent exits with when its Job cannot go on without a controller, and its worker is not to blame.
pub const NO_CONTROLLER: i32 = 199;
/// An agent with no worker waits this long for a controller. Then Kubernetes' ordinary handling takes over.
pub const WAIT_FOR_CONTROLLER: Duration = Duration::from_mins(2);
/// The agent of a container that has been restarted waits this much longer, and then runs the worker itself.
const WAIT_AFTER_RESTART: Duration = Duration::from_secs(45);
/// A worker that exits with 0 this shortly before its pod is taken away has only stopped with its peers.
const SAME_STOP: Duration = Duration::from_secs(1);
/// Processes that outlast SIGKILL by this long are stuck. Freeing a large process's memory takes seconds.
const TIME_TO_DIE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Ordered(Order),
    Disconnected,
    /// The controller knows of no such pod.
    Refused,
    /// The controller has given this pod up.
    GivenUp,
    /// Something in the cluster has answered, which is the controller only if something else has before.
    Answered,
    /// The command has ended. Other processes may be left.
    Exited(Exit),
    AllGone,
    /// The kubelet has told the agent to stop.
    Terminated,
    /// The [deadline](Machine::deadline) has come.
    TimeIsUp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Start(Round, Launch),
    /// It resumes a worker that is paused.
    Stop {
        dump_stacks: bool,
    },
    /// The connection must be made anew too, because an order that is on its way may be stale.
    Pause,
    Resume,
    Kill,
    Exit(i32),
}

#[derive(Debug)]
pub struct Machine {
    grace: Duration,
    /// The latest order. It stands while the controller is away.
    order: Option<Order>,
    /// Unset while it is connected.
    alone_since: Option<Duration>,
    contact: Contact,
    /// When its latest pause ended.
    resumed: Option<Duration>,
    /// Set once the pod is on its way out.
    leaving: Option<Leaving>,
    /// The latest worker, until it has gone and a new round has begun.
    worker: Option<Worker>,
    /// When the latest worker's command ended.
    idle_since: Duration,
    /// How to start the worker if no controller answers. Unset where exiting fails the Job.
    unattended_start: Option<Start>,
    /// As in [`Setup::ignored_codes`](crate::setup::Setup::ignored_codes).
    ignored_codes: Vec<i32>,
}

#[derive(Clone, Copy, Debug)]
struct Leaving {
    since: Duration,
    /// Until the kubelet's signal has come, the pod's `preStop` hook may still be running.
    was_signalled: bool,
    /// The worker's state is stale, and must not be saved.
    is_given_up: bool,
}

#[derive(Debug)]
struct Worker {
    round: Round,
    membership: Membership,
    started: Duration,
    /// How its command ended, and when.
    exit: Option<(Exit, Duration)>,
    was_ordered_to_stop: bool,
    processes: Processes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Processes {
    Running,
    ToldToStop { at: Duration },
    Killed { at: Duration },
    Stuck,
    Gone,
}

impl Machine {
    /// `last_start` is set if an earlier agent in this pod had started a worker, and its container has been restarted.
    pub fn new(grace: Duration, unattended_start: Option<Start>, last_start: Option<Start>) -> Self {
        let worker = last_start.as_ref().map(|(round, launch)| Worker {
            exit: Some((Exit::default(), Duration::ZERO)),
            processes: Processes::Gone,
            ..Worker::new(*round, launch.membership, Duration::ZERO)
        });
        Self {
            grace,
            order: None,
            alone_since: Some(Duration::ZERO),
            contact: Contact::Unproven,
            resumed: None,
            leaving: None,
            worker,
            idle_since: Duration::ZERO,
            unattended_start: unattended_start.map(|first| last_start.unwrap_or(first)),
            ignored_codes: Vec::new(),
        }
    }

    #[must_use]
    pub fn with_ignored_codes(self, ignored_codes: Vec<i32>) -> Self {
        Self { ignored_codes, ..self }
    }

    pub fn order(&self) -> Option<&Order> {
        self.order.as_ref()
    }

    /// The latest round that it knows of.
    fn round(&self) -> Option<Round> {
        self.order.as_ref().map(|order| order.round).or(self.worker.as_ref().map(|worker| worker.round))
    }

    pub fn on(&mut self, event: Event, now: Duration) -> Option<Effect> {
        let was_paused = self.contact.is_paused();
        match (event, &mut self.worker) {
            (Event::Answered, _) => self.contact = self.contact.after_an_answer(now),
            (Event::Refused, _) if was_paused => self.contact = Contact::Lost,
            (Event::GivenUp, _) => self.begin_leaving(now).is_given_up = true,
            (Event::Ordered(order), _) => self.take_order(order, now),
            (Event::Disconnected, _) => self.alone_since = self.alone_since.or(Some(now)),
            (Event::Terminated, _) => self.begin_leaving(now).was_signalled = true,
            (Event::Exited(exit), Some(worker)) => {
                worker.exit = Some((Exit { was_ordered: worker.was_ordered_to_stop, ..exit }, now));
                self.idle_since = now;
            }
            (Event::AllGone, Some(worker)) => worker.processes = Processes::Gone,
            (Event::TimeIsUp, _) => return self.on_deadline(now),
            (Event::Refused, _) | (Event::Exited(_) | Event::AllGone, None) => {}
        }
        let effect = match self.leaving {
            Some(leaving) if leaving.is_given_up => self.leave(leaving, now),
            _ if self.contact.is_paused() => return None,
            Some(leaving) => self.leave(leaving, now),
            None => self.obey(now),
        };
        let resumes = was_paused && !self.contact.is_paused() && !self.is_given_up();
        if resumes {
            self.resumed = Some(now);
        }
        effect.or(resumes.then_some(Effect::Resume))
    }

    fn is_given_up(&self) -> bool {
        self.leaving.is_some_and(|leaving| leaving.is_given_up)
    }

    fn has_processes(&self) -> bool {
        self.worker.as_ref().is_some_and(|worker| worker.processes != Processes::Gone)
    }

    /// When it must be given [`Event::TimeIsUp`].
    pub fn deadline(&self) -> Option<Duration> {
        self.deadline_of_worker().into_iter().chain(self.contact.deadline()).min()
    }

    fn deadline_of_worker(&self) -> Option<Duration> {
        match (self.worker.as_ref().map(|worker| worker.processes), self.leaving) {
            (Some(Processes::ToldToStop { at }), _) => Some(at.saturating_add(self.grace)),
            (Some(Processes::Killed { at }), _) => Some(at + TIME_TO_DIE),
            // The controller counts on the worker being gone by then, even if the kubelet never acts.
            (Some(Processes::Running), Some(leaving)) => Some(leaving.since.saturating_add(self.grace)),
            (_, Some(_)) => None,
            (_, None) if self.contact.is_paused() => None,
            (_, None) => self.end_of_wait_for_controller(),
        }
    }

    /// A controller that is away never stops a worker, so only an agent with none has a deadline.
    fn end_of_wait_for_controller(&self) -> Option<Duration> {
        let wait = match &self.worker {
            Some(Worker { exit: None, .. }) => return None,
            Some(worker) if worker.exit_code().is_none() => WAIT_AFTER_RESTART,
            _ => WAIT_FOR_CONTROLLER,
        };
        Some(self.alone_since?.max(self.idle_since) + wait)
    }

    fn on_deadline(&mut self, now: Duration) -> Option<Effect> {
        if self.contact.deadline().is_some_and(|deadline| deadline <= now) {
            self.contact = Contact::Lost;
            self.alone_since = self.alone_since.or(Some(now));
            return Some(Effect::Pause);
        }
        self.deadline_of_worker().filter(|deadline| *deadline <= now)?;
        let is_leaving = self.leaving.is_some();
        let Some(worker) = &mut self.worker else { return Some(self.go_on_alone(now)) };
        match worker.processes {
            Processes::Killed { .. } => {
                worker.processes = Processes::Stuck;
                None
            }
            Processes::Running | Processes::Stuck | Processes::Gone if !is_leaving => Some(self.go_on_alone(now)),
            _ => {
                worker.processes = Processes::Killed { at: now };
                Some(Effect::Kill)
            }
        }
    }

    /// No pod stays running with no worker.
    fn go_on_alone(&mut self, now: Duration) -> Effect {
        if let Some(code) = self.own_exit().and_then(|(exit, _)| exit.code.filter(|_| !exit.was_ordered)) {
            // These three codes have a meaning to the Job, so a worker's own are passed on as the signal's number.
            return Effect::Exit(if [TERMINATED, KILLED, NO_CONTROLLER].contains(&code) { code - 128 } else { code });
        }
        let Some((first_round, mut launch)) = self.unattended_start.clone().filter(|_| !self.has_processes()) else {
            return Effect::Exit(NO_CONTROLLER);
        };
        let round = self.round().unwrap_or(first_round);
        launch.membership.newest_pod = Membership::UNKNOWN;
        self.order = None;
        self.start(round, launch, now)
    }

    /// How the worker of the latest round ended, and when. Once the pod is on its way out, an exit says nothing.
    fn own_exit(&self) -> Option<&(Exit, Duration)> {
        let worker = self.worker.as_ref().filter(|worker| Some(worker.round) == self.round())?;
        worker.exit.as_ref().filter(|(exit, at)| {
            let margin = if exit.code == Some(0) { SAME_STOP } else { Duration::ZERO };
            self.leaving.is_none_or(|leaving| *at + margin < leaving.since)
        })
    }

    fn start(&mut self, round: Round, launch: Launch, now: Duration) -> Effect {
        self.worker = Some(Worker::new(round, launch.membership, now));
        if let Some(next) = &mut self.unattended_start {
            *next = (round, launch.clone());
        }
        Effect::Start(round, launch)
    }

    fn take_order(&mut self, order: Order, now: Duration) {
        if let Some(seconds) = order.deletion_grace_s {
            self.grace = self.grace.max(Duration::from_secs(seconds));
            self.begin_leaving(now).is_given_up |= order.is_given_up;
        }
        if self.contact.is_paused() {
            self.contact = Contact::Good { last_answer: now };
        }
        if let Some(worker) = self.worker.as_mut().filter(|worker| order.is_first_round && worker.was_unattended()) {
            worker.round = order.round;
        }
        self.order = Some(order);
        self.alone_since = None;
    }

    /// A pod that is taken away while its worker is paused may have a successor already.
    fn begin_leaving(&mut self, now: Duration) -> &mut Leaving {
        let leaving = self.leaving.get_or_insert(Leaving { since: now, was_signalled: false, is_given_up: false });
        leaving.is_given_up |= self.contact.is_paused();
        leaving
    }

    fn leave(&mut self, leaving: Leaving, now: Duration) -> Option<Effect> {
        // No kubelet will signal it, nor tell the controller that it has ended.
        let has_no_kubelet = self.order.as_ref().is_some_and(|it| it.must_stop && it.deletion_grace_s.is_some());
        let Some(worker) = self.worker.as_mut().filter(|worker| worker.processes != Processes::Gone) else {
            let may_exit = leaving.was_signalled || leaving.is_given_up || !has_no_kubelet;
            return may_exit.then(|| Effect::Exit(self.code_for_leaving()));
        };
        if leaving.is_given_up {
            return worker.kill(now);
        }
        let may_stop = leaving.was_signalled || has_no_kubelet || worker.exit.is_some();
        if may_stop { worker.stop(false, now) } else { None }
    }

    fn code_for_leaving(&self) -> i32 {
        // Only work that was done may count as a success, or the Job would not replace the pod.
        let is_still_wanted = self.order.as_ref().is_none_or(|order| !order.must_stop);
        if is_still_wanted && self.own_exit().is_some_and(|(exit, _)| exit.is_a_success()) {
            return 0;
        }
        if let Some(code) =
            self.worker.as_ref().and_then(Worker::exit_code).filter(|it| self.ignored_codes.contains(it))
        {
            return code;
        }
        // With nobody to restart its peers, the Job fails as it would without supervision.
        if self.worker.is_some() && self.alone_since.is_some() { NO_CONTROLLER } else { TERMINATED }
    }

    fn obey(&mut self, now: Duration) -> Option<Effect> {
        let order = self.order.as_ref()?;
        self.worker.take_if(|worker| worker.round != order.round && worker.processes == Processes::Gone);
        match (&mut self.worker, &order.command) {
            (Some(worker), _) if worker.round != order.round => worker.stop(order.dump_stacks, now),
            (Some(worker), _) if order.must_stop && worker.exit.is_none() => {
                worker.was_ordered_to_stop = true;
                worker.stop(false, now)
            }
            (Some(worker), Command::Finish) => worker.exit_code().map(Effect::Exit),
            (None, Command::Run(launch)) => Some(self.start(order.round, launch.clone(), now)),
            _ => None,
        }
    }

    /// `shown` has what the worker's output and processes show, which the machine does not see.
    pub fn report(&self, now: Duration, shown: Work) -> Report {
        let millis_since = |time: Duration| millis(now.saturating_sub(time));
        let round = self.round();
        let state = match &self.worker {
            None => State::Waiting,
            Some(worker) if Some(worker.round) != round => {
                State::Stopping { attempt: worker.round.attempt, is_stuck: worker.processes == Processes::Stuck }
            }
            Some(worker) => {
                let exit = self.own_exit().map(|(exit, at)| Exit { at: millis_since(*at), ..exit.clone() });
                let started = millis_since(worker.started);
                let paused = if self.contact.is_paused() { Some(0) } else { self.resumed.map(millis_since) };
                State::Started(Box::new(Work { membership: worker.membership, started, paused, exit, ..shown }))
            }
        };
        let leaving = self.leaving.map(|leaving| millis_since(leaving.since));
        Report { round, state, leaving, has_no_worker: leaving.is_some() && !self.has_processes(), ..Report::default() }
    }
}

impl Worker {
    fn new(round: Round, membership: Membership, started: Duration) -> Self {
        Self { round, membership, started, exit: None, was_ordered_to_stop: false, processes: Processes::Running }
    }

    /// Whether the agent started it with no order.
    fn was_unattended(&self) -> bool {
        self.membership.newest_pod == Membership::UNKNOWN
    }

    fn exit_code(&self) -> Option<i32> {
        self.exit.as_ref()?.0.code
    }

    fn kill(&mut self, now: Duration) -> Option<Effect> {
        if !matches!(self.processes, Processes::Running | Processes::ToldToStop { .. }) {
            return None;
        }
        self.processes = Processes::Killed { at: now };
        Some(Effect::Kill)
    }

    fn stop(&mut self, dump_stacks: bool, now: Duration) -> Option<Effect> {
        if self.processes != Processes::Running {
            return None;
        }
        self.processes = Processes::ToldToStop { at: now };
        Some(Effect::Stop { dump_stacks })
    }
}

#[cfg(test)]
mod tests;
