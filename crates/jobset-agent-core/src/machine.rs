//! The agent's decisions. Every time here is the time since the agent began.

use std::time::Duration;

use crate::protocol::{Command, Exit, Launch, Membership, Order, Report, Round, State, Work};

/// What the agent exits with when its pod is taken away. It is what SIGTERM would give.
pub const TERMINATED: i32 = 143;
/// A worker that has exited waits this long for a controller. Then the Job's ordinary handling takes over.
const WAIT_FOR_CONTROLLER: Duration = Duration::from_mins(2);
/// Processes that outlast SIGKILL by this long are stuck. Freeing a large process's memory takes seconds.
const TIME_TO_DIE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Ordered(Order),
    Disconnected,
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
    Stop { dump_stacks: bool },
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
    /// Set once the pod is on its way out.
    leaving: Option<Leaving>,
    /// The latest worker, until it has gone and a new round has begun.
    worker: Option<Worker>,
}

#[derive(Clone, Copy, Debug)]
struct Leaving {
    since: Duration,
    /// Until the kubelet's signal has come, the pod's `preStop` hook may still be running.
    was_signalled: bool,
}

#[derive(Debug)]
struct Worker {
    round: Round,
    membership: Membership,
    started: Duration,
    /// How its command ended, and when.
    exit: Option<(Exit, Duration)>,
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
    pub fn new(grace: Duration) -> Self {
        Self { grace, order: None, alone_since: Some(Duration::ZERO), leaving: None, worker: None }
    }

    /// For an agent whose container has been started again, after it had run a worker in this round.
    #[must_use]
    pub fn after(self, round: Round, membership: Membership) -> Self {
        let exit = Some((Exit::default(), Duration::ZERO));
        Self {
            worker: Some(Worker { round, membership, started: Duration::ZERO, exit, processes: Processes::Gone }),
            ..self
        }
    }

    pub fn order(&self) -> Option<&Order> {
        self.order.as_ref()
    }

    /// The latest round that it knows of.
    fn round(&self) -> Option<Round> {
        self.order.as_ref().map(|order| order.round).or(self.worker.as_ref().map(|worker| worker.round))
    }

    pub fn on(&mut self, event: Event, now: Duration) -> Option<Effect> {
        match (event, &mut self.worker) {
            (Event::Ordered(order), _) => self.take_order(order, now),
            (Event::Disconnected, _) => self.alone_since = self.alone_since.or(Some(now)),
            (Event::Terminated, _) => self.begin_leaving(now).was_signalled = true,
            (Event::Exited(exit), Some(worker)) => worker.exit = Some((exit, now)),
            (Event::AllGone, Some(worker)) => worker.processes = Processes::Gone,
            (Event::TimeIsUp, _) => return self.on_deadline(now),
            (Event::Exited(_) | Event::AllGone, None) => {}
        }
        match self.leaving {
            Some(leaving) => self.leave(leaving, now),
            None => self.obey(now),
        }
    }

    /// When it must be given [`Event::TimeIsUp`].
    pub fn deadline(&self) -> Option<Duration> {
        match (self.worker.as_ref().map(|worker| worker.processes), self.leaving) {
            (Some(Processes::ToldToStop { at }), _) => Some(at.saturating_add(self.grace)),
            (Some(Processes::Killed { at }), _) => Some(at + TIME_TO_DIE),
            // The controller counts on the worker being gone by then, even if the kubelet never acts.
            (Some(Processes::Running), Some(leaving)) => Some(leaving.since.saturating_add(self.grace)),
            (_, Some(_)) => None,
            (_, None) => Some(self.alone_since?.max(self.unanswered_exit()?.1) + WAIT_FOR_CONTROLLER),
        }
    }

    fn on_deadline(&mut self, now: Duration) -> Option<Effect> {
        self.deadline().filter(|deadline| *deadline <= now)?;
        let is_leaving = self.leaving.is_some();
        let worker = self.worker.as_mut()?;
        match worker.processes {
            Processes::Killed { .. } => {
                worker.processes = Processes::Stuck;
                None
            }
            Processes::Running | Processes::Gone if !is_leaving => Some(Effect::Exit(self.unanswered_exit()?.0)),
            _ => {
                worker.processes = Processes::Killed { at: now };
                Some(Effect::Kill)
            }
        }
    }

    /// The exit code of a worker that ended by itself and that no controller has answered for, and when it ended.
    fn unanswered_exit(&self) -> Option<(i32, Duration)> {
        let worker = self.worker.as_ref().filter(|worker| Some(worker.round) == self.round())?;
        let (exit, at) = worker.exit.as_ref()?;
        Some((exit.code?, *at))
    }

    fn take_order(&mut self, order: Order, now: Duration) {
        if let Some(seconds) = order.deletion_grace_s {
            self.grace = self.grace.max(Duration::from_secs(seconds));
            self.begin_leaving(now);
        }
        self.order = Some(order);
        self.alone_since = None;
    }

    fn begin_leaving(&mut self, now: Duration) -> &mut Leaving {
        self.leaving.get_or_insert(Leaving { since: now, was_signalled: false })
    }

    /// It never exits with 0, which would count the pod's work as done and keep its Job from replacing it.
    fn leave(&mut self, leaving: Leaving, now: Duration) -> Option<Effect> {
        match &mut self.worker {
            Some(worker) if worker.processes != Processes::Gone => {
                let may_stop = leaving.was_signalled || worker.exit.is_some();
                if may_stop { worker.stop(false, now) } else { None }
            }
            worker => {
                let code = worker.as_ref().and_then(Worker::exit_code).filter(|code| *code != 0);
                Some(Effect::Exit(code.unwrap_or(TERMINATED)))
            }
        }
    }

    fn obey(&mut self, now: Duration) -> Option<Effect> {
        let order = self.order.as_ref()?;
        self.worker.take_if(|worker| worker.round != order.round && worker.processes == Processes::Gone);
        match (&mut self.worker, &order.command) {
            (Some(worker), _) if worker.round != order.round => worker.stop(order.dump_stacks, now),
            (Some(worker), Command::Finish) => worker.exit_code().map(Effect::Exit),
            (None, Command::Run(launch)) => {
                let (round, membership) = (order.round, launch.membership);
                self.worker =
                    Some(Worker { round, membership, started: now, exit: None, processes: Processes::Running });
                Some(Effect::Start(round, launch.clone()))
            }
            _ => None,
        }
    }

    /// `shown` has what the worker's output and processes show, which the machine does not see.
    pub fn report(&self, now: Duration, shown: Work) -> Report {
        let millis_since = |time: Duration| now.saturating_sub(time).as_millis().try_into().unwrap_or(u64::MAX);
        let round = self.round();
        let state = match &self.worker {
            None => State::Waiting,
            Some(worker) if Some(worker.round) != round => {
                State::Stopping { attempt: worker.round.attempt, is_stuck: worker.processes == Processes::Stuck }
            }
            Some(worker) => {
                // Once the pod is on its way out, an exit says nothing about the work.
                let own_exit = worker.exit.as_ref().filter(|(_, at)| self.leaving.is_none_or(|each| *at < each.since));
                let exit = own_exit.map(|(exit, at)| Exit { at: millis_since(*at), ..exit.clone() });
                let started = millis_since(worker.started);
                State::Started(Box::new(Work { membership: worker.membership, started, exit, ..shown }))
            }
        };
        Report { round, state, leaving: self.leaving.map(|leaving| millis_since(leaving.since)), earlier_step: None }
    }
}

impl Worker {
    fn exit_code(&self) -> Option<i32> {
        self.exit.as_ref()?.0.code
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
mod tests {
    use super::*;

    const GRACE: Duration = Duration::from_secs(30);

    fn event(word: &str) -> Event {
        let (name, number) = word.split_once(':').map_or((word, 0), |(name, number)| (name, number.parse().unwrap()));
        let order = |command| Order { round: Round { attempt: number, of_job: 0 }, command, ..Order::default() };
        match name {
            "hold" => Event::Ordered(order(Command::Hold)),
            "stalled" => Event::Ordered(Order { dump_stacks: true, ..order(Command::Hold) }),
            "deleted" => Event::Ordered(Order { deletion_grace_s: Some(30), ..order(Command::Hold) }),
            "run" => Event::Ordered(order(Command::Run(Launch::default()))),
            "finish" => Event::Ordered(order(Command::Finish)),
            "exit" => Event::Exited(Exit { code: Some(number), ..Exit::default() }),
            "gone" => Event::AllGone,
            "term" => Event::Terminated,
            "alone" => Event::Disconnected,
            _ => Event::TimeIsUp,
        }
    }

    /// Each event comes a moment after the last, except that `late` comes at the deadline.
    fn play(mut machine: Machine, events: &str) -> String {
        let mut now = Duration::ZERO;
        let effect = |word| {
            now = machine.deadline().filter(|_| word == "late").unwrap_or(now + Duration::from_millis(1));
            match machine.on(event(word), now) {
                Some(Effect::Start(round, _)) => format!("start:{}", round.attempt),
                Some(Effect::Stop { dump_stacks }) => if dump_stacks { "dump" } else { "stop" }.to_owned(),
                Some(Effect::Kill) => "kill".to_owned(),
                Some(Effect::Exit(code)) => format!("exit:{code}"),
                None => "-".to_owned(),
            }
        };
        events.split(' ').map(effect).collect::<Vec<_>>().join(" ")
    }

    fn check(table: &[(&str, &str)]) {
        for (events, expected) in table {
            assert_eq!(play(Machine::new(GRACE), events), *expected, "{events}");
        }
    }

    #[test]
    fn a_worker_runs_once_in_each_round_and_never_beside_an_earlier_one() {
        check(&[
            ("hold:0 run:0 run:0 hold:0", "- start:0 - -"),
            ("run:0 exit:1 gone run:0 hold:1 run:1", "start:0 - - - - start:1"),
            ("run:0 run:1 exit:0 gone", "start:0 stop - start:1"),
            ("run:0 hold:1 hold:2 late late run:2 gone", "start:0 stop - kill - - start:2"),
            ("run:0 exit:1 hold:1 gone", "start:0 - stop -"),
            ("run:0 stalled:1", "start:0 dump"),
            ("run:0 finish:0 exit:0", "start:0 - exit:0"),
            ("run:0 exit:0 gone hold:0 run:1", "start:0 - - - start:1"),
        ]);
        let restarted = Machine::new(GRACE).after(Round::default(), Membership::default());
        assert_eq!(play(restarted, "run:0 run:1"), "- start:1");
    }

    #[test]
    fn only_the_kubelet_stops_the_worker_of_a_pod_that_is_being_deleted() {
        check(&[
            ("run:0 term exit:0 gone", "start:0 stop - exit:143"),
            ("run:0 term run:1 exit:7 gone", "start:0 stop - - exit:7"),
            ("hold:0 term", "- exit:143"),
            ("run:0 deleted:1 term term", "start:0 - stop -"),
            ("run:0 deleted:1 exit:0 gone", "start:0 - stop exit:143"),
            ("run:0 deleted:1 late exit:137 gone", "start:0 - kill - exit:137"),
            ("run:0 hold:1 deleted:1 term", "start:0 stop - -"),
        ]);
    }

    #[test]
    fn a_controller_that_is_away_stops_no_worker() {
        check(&[
            ("run:0 alone late exit:7 late", "start:0 - - - exit:7"),
            ("run:0 exit:7 gone late", "start:0 - - -"),
            ("run:0 hold:1 exit:7 gone alone late", "start:0 stop - - - -"),
        ]);
    }
}
