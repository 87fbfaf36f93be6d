//! The agent's decisions. It does no I/O and reads no clock.

use jobset_api::protocol::{Command, Launch, Order, Round};

/// What a process exits with when SIGTERM kills it.
const TERMINATED: i32 = 143;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Ordered(Order),
    /// The command has ended. Other processes may be left.
    Exited(i32),
    AllGone,
    /// The time that was given after SIGTERM, or after SIGKILL, is over.
    TimeIsUp,
    /// The kubelet has told the agent to stop.
    Terminated,
    /// The worker has exited, and no controller has answered for a long time since.
    Abandoned,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Start(Round, Launch),
    Stop { dump_stacks: bool },
    Kill,
    Exit(i32),
}

#[derive(Debug, Default)]
pub struct Machine {
    pub order: Option<Order>,
    /// The latest worker, until it has gone and a new round has begun.
    pub run: Option<Run>,
    is_leaving: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub round: Round,
    pub exit_code: Option<i32>,
    pub processes: Processes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Processes {
    Running,
    ToldToStop,
    Killed,
    Stuck,
    Gone,
}

impl Machine {
    /// For an agent whose container has been started again, after it had run a worker in this round.
    pub fn after(round: Round) -> Self {
        Self { run: Some(Run { round, exit_code: None, processes: Processes::Gone }), ..Self::default() }
    }

    /// The latest round that it knows of.
    pub fn round(&self) -> Option<Round> {
        self.order.as_ref().map(|order| order.round).or(self.run.map(|run| run.round))
    }

    /// The exit code of a worker that ended by itself, and that no controller has answered for.
    pub fn unanswered_exit(&self) -> Option<i32> {
        self.run.filter(|run| Some(run.round) == self.round())?.exit_code
    }

    pub fn on(&mut self, event: Event) -> Option<Effect> {
        match (event, &mut self.run) {
            (Event::Ordered(order), _) => self.order = Some(order),
            (Event::Terminated, _) => self.is_leaving = true,
            (Event::Abandoned, _) => return self.unanswered_exit().map(Effect::Exit),
            (Event::Exited(code), Some(run)) => run.exit_code = Some(code),
            (Event::AllGone, Some(run)) => run.processes = Processes::Gone,
            (Event::TimeIsUp, Some(run)) if run.processes == Processes::ToldToStop => {
                run.processes = Processes::Killed;
                return Some(Effect::Kill);
            }
            (Event::TimeIsUp, Some(run)) if run.processes == Processes::Killed => run.processes = Processes::Stuck,
            _ => {}
        }
        if self.is_leaving { self.leave() } else { self.obey() }
    }

    /// It never exits with 0, which would count the pod's work as done and keep its Job from replacing it.
    fn leave(&mut self) -> Option<Effect> {
        match &mut self.run {
            Some(run) if run.processes != Processes::Gone => run.stop(false),
            run => {
                Some(Effect::Exit(run.and_then(|run| run.exit_code).filter(|code| *code != 0).unwrap_or(TERMINATED)))
            }
        }
    }

    fn obey(&mut self) -> Option<Effect> {
        let order = self.order.as_ref()?;
        self.run.take_if(|run| run.round != order.round && run.processes == Processes::Gone);
        match (&mut self.run, &order.command) {
            (Some(run), _) if run.round != order.round => run.stop(order.dump_stacks),
            (Some(run), Command::Finish) => run.exit_code.map(Effect::Exit),
            (None, Command::Run(launch)) => {
                self.run = Some(Run { round: order.round, exit_code: None, processes: Processes::Running });
                Some(Effect::Start(order.round, launch.clone()))
            }
            _ => None,
        }
    }
}

impl Run {
    fn stop(&mut self, dump_stacks: bool) -> Option<Effect> {
        if self.processes != Processes::Running {
            return None;
        }
        self.processes = Processes::ToldToStop;
        Some(Effect::Stop { dump_stacks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn event(word: &str) -> Event {
        let (name, number) = word.split_once(':').map_or((word, 0), |(name, number)| (name, number.parse().unwrap()));
        let order = |command| Order { round: Round { attempt: number, of_job: 0 }, command, ..Order::default() };
        match name {
            "hold" => Event::Ordered(order(Command::Hold)),
            "stalled" => Event::Ordered(Order { dump_stacks: true, ..order(Command::Hold) }),
            "run" => Event::Ordered(order(Command::Run(Launch::default()))),
            "finish" => Event::Ordered(order(Command::Finish)),
            "exit" => Event::Exited(number),
            "gone" => Event::AllGone,
            "late" => Event::TimeIsUp,
            "term" => Event::Terminated,
            _ => Event::Abandoned,
        }
    }

    fn play(mut machine: Machine, events: &str) -> String {
        let word = |effect| match effect {
            Some(Effect::Start(round, _)) => format!("start:{}", round.attempt),
            Some(Effect::Stop { dump_stacks }) => if dump_stacks { "dump" } else { "stop" }.to_owned(),
            Some(Effect::Kill) => "kill".to_owned(),
            Some(Effect::Exit(code)) => format!("exit:{code}"),
            None => "-".to_owned(),
        };
        events.split(' ').map(|each| word(machine.on(event(each)))).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_worker_runs_once_in_each_round_and_never_beside_an_earlier_one() {
        let table = [
            ("hold:0 run:0 run:0 hold:0", "- start:0 - -"),
            ("run:0 exit:1 gone run:0 hold:1 run:1", "start:0 - - - - start:1"),
            ("run:0 run:1 exit:0 gone", "start:0 stop - start:1"),
            ("run:0 hold:1 hold:2 late late run:2 gone", "start:0 stop - kill - - start:2"),
            ("run:0 exit:1 hold:1 gone", "start:0 - stop -"),
            ("run:0 stalled:1", "start:0 dump"),
            ("run:0 finish:0 exit:0", "start:0 - exit:0"),
            ("run:0 exit:0 gone hold:0 run:1", "start:0 - - - start:1"),
            ("run:0 term exit:0 gone", "start:0 stop - exit:143"),
            ("run:0 term run:1 exit:7 gone", "start:0 stop - - exit:7"),
            ("hold:0 term", "- exit:143"),
            ("run:0 alone exit:7 alone", "start:0 - - exit:7"),
            ("run:0 hold:1 exit:7 alone", "start:0 stop - -"),
        ];
        for (events, expected) in table {
            assert_eq!(play(Machine::default(), events), expected, "{events}");
        }
        assert_eq!(play(Machine::after(Round::default()), "alone run:0 run:1"), "- - start:1");
    }
}
