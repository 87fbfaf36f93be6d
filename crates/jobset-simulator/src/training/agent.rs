//! The real state machine of an agent, on a connection that comes late, drops and repeats itself.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_agent_core::machine::{Effect, Event, Machine};
use jobset_agent_core::protocol::{HEARTBEAT, Order, Reading, Report, Save, Work, WorkerProgress};
use jobset_agent_core::stacks::Stack;
use jobset_reconciler::internals::Heard;

use super::program::Process;

const STEPS_PER_SAVE: i64 = 100;

/// By the UID of the pod. A pod that has none cannot connect.
pub(super) type Orders = BTreeMap<Arc<str>, Order>;

#[derive(Debug)]
pub(super) struct Agent {
    machine: Machine,
    began: Duration,
    pub(super) effects: VecDeque<Effect>,
    /// The latest report on this connection, and when it was sent. Unset while there is no connection.
    connection: Option<(Report, Duration)>,
    /// As in [`Process::steps`], if the worker has printed them.
    steps: Option<[(i64, Duration); 2]>,
    /// The attempt of the latest worker, and the attempt and the last step of the one before it.
    attempt: Option<i32>,
    earlier_step: Option<(i32, i64)>,
    /// The worker's latest checkpoint, and when that was.
    save: Option<(Save, Duration)>,
    /// When the stacks were read, for as long as they are wanted.
    read_at: Option<Duration>,
}

impl Agent {
    pub(super) fn new(machine: Machine, now: Duration) -> Self {
        Self {
            machine,
            began: now,
            effects: VecDeque::new(),
            connection: None,
            steps: None,
            attempt: None,
            earlier_step: None,
            save: None,
            read_at: None,
        }
    }

    pub(super) fn tell(&mut self, event: Event, now: Duration) {
        let effect = self.machine.on(event, now.saturating_sub(self.began));
        if let Some(Effect::Start(round, _)) = &effect {
            self.note_start(round.attempt);
        }
        self.effects.extend(effect);
    }

    fn note_start(&mut self, attempt: i32) {
        self.save = None;
        let last_step = self.steps.take().map(|[_, (step, _)]| step).filter(|_| self.has_pattern());
        self.earlier_step = self.attempt.replace(attempt).zip(last_step);
    }

    pub(super) fn read_output(&mut self, process: &Process) {
        let is_new = self.steps != process.steps;
        self.steps = process.steps;
        if let Some([_, (step, at)]) = self.steps.filter(|[_, (step, _)]| is_new && step % STEPS_PER_SAVE == 0) {
            let count = self.save.map_or(1, |(save, _)| save.count + 1);
            self.save = Some((Save { count, step: Some(step), ..Save::default() }, at));
        }
    }

    fn has_pattern(&self) -> bool {
        self.machine.order().is_some_and(|order| order.progress_pattern.is_some())
    }

    pub(super) fn mind_deadline(&mut self, now: Duration) {
        if self.machine.deadline().is_some_and(|deadline| self.began + deadline <= now) {
            self.tell(Event::TimeIsUp, now);
        }
    }

    /// Returns what the controller hears of that.
    pub(super) fn disconnect(&mut self, now: Duration) -> Option<Heard> {
        self.connection.take()?;
        self.tell(Event::Disconnected, now);
        Some(Heard::default())
    }

    /// Takes its order and minds its deadline. Returns what the controller hears of it.
    pub(super) fn tick(&mut self, order: Option<&Order>, now: Duration, rng: &mut Rng) -> Option<Heard> {
        self.mind_deadline(now);
        self.tell(Event::Answered, now);
        let Some(order) = order.filter(|_| rng.u16(..1000) > 0) else { return self.disconnect(now) };
        if self.connection.is_none() && rng.u8(..3) == 0 {
            return None;
        }
        if self.connection.is_none() || self.machine.order() != Some(order) {
            self.tell(Event::Ordered(order.clone()), now);
        }
        self.read_at = order.read_stacks.then(|| self.read_at.unwrap_or(now));
        let report = self.report(now);
        let is_due = |(last, at): &(Report, Duration)| report.is_news_after(last) || now >= *at + HEARTBEAT / 2;
        self.connection.as_ref().is_none_or(is_due).then(|| {
            self.connection = Some((report.clone(), now));
            Heard { report: Some((report, Duration::ZERO)), is_connected: true }
        })
    }

    /// What the controller hears when the agent exits. One that is killed has no last word.
    pub(super) fn hang_up(&self, has_last_word: bool, now: Duration) -> Option<Heard> {
        self.connection.as_ref()?;
        Some(Heard { report: has_last_word.then(|| (self.report(now), Duration::ZERO)), is_connected: false })
    }

    fn report(&self, now: Duration) -> Report {
        let ago = |time: Duration| u64::try_from(now.saturating_sub(time).as_millis()).unwrap();
        let progress =
            self.steps.filter(|_| self.has_pattern()).map(|[(first, first_at), (step, at)]| WorkerProgress {
                at: ago(at),
                step: Some(step),
                first: Some((first, ago(first_at))),
                ..WorkerProgress::default()
            });
        let last_output = self.steps.map(|[_, (_, at)]| ago(at));
        let sees_saves = self.machine.order().is_some_and(|order| order.checkpoint_pattern.is_some());
        let save = self.save.filter(|_| sees_saves).map(|(save, at)| Save { at: ago(at), ..save });
        // Whichever pod prints least seems to hang in a place of its own.
        let stack = Stack {
            ranks: vec![0, 1][..=usize::from(self.steps.is_some())].to_vec(),
            id: self.steps.is_some().into(),
            ..Stack::default()
        };
        let reading = self.read_at.map(|at| Reading { at: ago(at), count: 1, stacks: vec![stack] });
        let shown = Work { last_output, progress, save, reading, ..Work::default() };
        Report { earlier_step: self.earlier_step, ..self.machine.report(now.saturating_sub(self.began), shown) }
    }
}
