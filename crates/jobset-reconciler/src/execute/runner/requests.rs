//! A runner's next request, and what each reply changes.

use std::time::Duration;

use jobset_api::Reason;

use crate::execute::fair_queue::Class;
use crate::execute::lanes::{ActionFailure, LaneId};
use crate::execute::operation::any;
use crate::execute::operation::contract::{Context, Outcome};
use crate::execute::runner::state::{Runner, STATUS_EVENT, Step};
use crate::execute::shared::{Now, Shared};
use crate::execute::status_writer::Sent;
use crate::transport::reply::{Meaning, Reply, RequestError};
use crate::transport::request::Request;
use crate::watched::Watch;
use jobset_planner::model::key::Key;

/// How long to wait for the watch to explain a reply before trying again.
const SUPERSEDED_PAUSE: Duration = Duration::from_secs(2);
/// A failure that took this long is shown at once: waiting for it to repeat would take minutes.
const SLOW: Duration = Duration::from_secs(5);

/// Why a request about a JobSet was sent.
#[derive(Debug)]
pub(crate) enum Purpose {
    Step(Box<Step>),
    Status(Sent),
}

impl Runner {
    pub(crate) fn may_have_action(&self) -> bool {
        !self.lanes.is_empty()
    }

    pub(crate) fn may_have_status_request(&self) -> bool {
        self.status.pending.is_some() || self.status.read_at().is_some()
    }

    pub(crate) fn status_class(&self) -> Class {
        let is_progress = self.status.pending.as_ref().is_some_and(|decision| decision.is_progress());
        let must_read = self.status.read_at().is_some();
        if is_progress && !must_read { Class::Progress } else { Class::Status }
    }

    /// `share` is the most actions that it may have in flight.
    pub(crate) fn next_action(
        &mut self,
        key: &Key,
        shared: &mut Shared,
        share: usize,
        now: Duration,
    ) -> Option<(Purpose, Request)> {
        if let Some(position) = self.continuations.iter().position(|(due, ..)| *due <= now) {
            let (_, step, request) = self.continuations.swap_remove(position);
            return Some((Purpose::Step(step), request));
        }
        if !self.status.allows_actions() {
            return None;
        }
        let cached = shared.cache.get(key)?;
        self.lanes.next(now, share, |action| {
            let (subject, operation, request) = any::start(&action, key, cached)?;
            Some((Purpose::Step(Box::new(Step { action, subject, operation, sent_at: now })), request))
        })
    }

    pub(crate) fn next_status_request(
        &mut self,
        key: &Key,
        shared: &mut Shared,
        now: Duration,
    ) -> Option<(Purpose, Request)> {
        let version = shared.cache.get(key)?.version;
        let (sent, request) = match self.status.read(key, version, now) {
            Some(read) => read,
            None if self.status_must_yield() => return None,
            None => self.status.write(key, version)?,
        };
        Some((Purpose::Status(sent), request))
    }

    /// No Job may appear after the end has been announced. Mere progress yields to a hand-off, which a
    /// pod is waiting on.
    fn status_must_yield(&self) -> bool {
        let Some(decision) = &self.status.pending else { return false };
        let is_handing_off = self.handoff.is_some() && decision.events.is_empty();
        (decision.status.end().is_some() || is_handing_off) && self.lanes.is_creating()
    }

    pub(crate) fn on_reply(&mut self, key: &Key, purpose: Purpose, reply: &Reply, shared: &mut Shared, now: Now) {
        match purpose {
            Purpose::Step(step) => return self.on_step(key, step, reply, shared, now),
            Purpose::Status(sent) => {
                let settled = self.status.on_reply(key, sent, reply, &mut shared.cache, now.monotonic);
                if let Some(decision) = settled.stored {
                    self.announcer.stored(key, &decision, shared, now);
                    self.count_state(key, shared);
                }
                if let Some(trouble) = settled.trouble {
                    self.announcer.failing(key, STATUS_EVENT, &trouble, shared, now);
                }
                if !matches!(reply.meaning(), Meaning::Done | Meaning::Conflict | Meaning::Gone) {
                    shared.metrics.count_error(key, reply.error().reason);
                }
            }
        }
        self.rested_at = now.monotonic;
        self.plan_soon(now.monotonic);
    }

    fn on_step(&mut self, key: &Key, mut step: Box<Step>, reply: &Reply, shared: &mut Shared, now: Now) {
        let mut context = Context { key, cache: &mut shared.cache, metrics: &shared.metrics };
        let outcome = step.operation.on_reply(reply, &mut context);
        let is_shown = matches!(outcome, Outcome::Written(version) if shared.cache.shows(Watch::Jobs, key, version));
        let Some(cached) = shared.cache.get(key) else { return };
        let expectations = &mut cached.observed.expectations;
        let target = &step.subject.target;
        match outcome {
            Outcome::Next(request, delay) => {
                if !delay.is_zero() {
                    self.plan_by(Some(now.monotonic + delay));
                }
                self.continuations.push((now.monotonic + delay, step, request));
            }
            Outcome::Failed(why) => self.on_failure(key, &step, &why, Duration::ZERO, shared, now),
            Outcome::FailedUnsurely(why, rest) => self.on_failure(key, &step, &why, rest, shared, now),
            Outcome::Superseded => {
                expectations.pause(target.clone(), now.monotonic + SUPERSEDED_PAUSE);
                self.on_success(key, &step, false, shared, now);
            }
            Outcome::Written(version) if !is_shown => {
                expectations.written(target, version, now.monotonic);
                self.on_success(key, &step, true, shared, now);
            }
            Outcome::Written(_) | Outcome::Done => {
                expectations.release(target);
                self.on_success(key, &step, true, shared, now);
            }
        }
    }

    fn on_success(&mut self, key: &Key, step: &Step, took_effect: bool, shared: &mut Shared, now: Now) {
        let Step { action, subject, sent_at, .. } = step;
        let lane = LaneId::of(action);
        tracing::debug!(jobset = %key, target = %subject.target, action = ?lane, "done");
        let leaves_room = !shared.awaiting_handoff.is_empty();
        self.lanes.succeeded(lane, &subject.target, now.monotonic.saturating_sub(*sent_at), leaves_room);
        self.plan_soon(now.monotonic);
        if let Some((stage, since)) = self.handoff
            && lane == LaneId::Create(stage)
        {
            self.handoff = None;
            shared.metrics.handoff_seconds.observe(now.monotonic.saturating_sub(since).as_secs_f64());
        }
        if !took_effect || lane == LaneId::ReadNode {
            return;
        }
        let repeats = self.repeats.get_or_insert_default();
        if let Some(next_try) = repeats.note(subject.fingerprint(lane), now.monotonic) {
            self.announcer.failing(key, "WriteUndone", repeats.report(&subject.in_words(), next_try), shared, now);
        }
    }

    /// The object is left alone for at least `rest`.
    fn on_failure(
        &mut self,
        key: &Key,
        step: &Step,
        why: &RequestError,
        rest: Duration,
        shared: &mut Shared,
        now: Now,
    ) {
        let Step { action, subject, sent_at, .. } = step;
        let what = subject.in_words();
        let is_optional =
            if why.is_not_permitted { shared.permissions.note_refusal(key, action, now.monotonic) } else { false };
        let is_slow = now.monotonic.saturating_sub(*sent_at).max(why.pause) >= SLOW;
        let failure = ActionFailure {
            obstacle: why.obstacle(&what),
            is_lasting: !is_optional && (why.reason != Reason::RequestFailing || is_slow),
            pause: why.pause,
        };
        if !rest.is_zero() {
            self.unsure = Some(Box::new((subject.target.clone(), failure.obstacle.clone())));
        }
        self.plan_soon(now.monotonic);
        let Some(setback) = self.lanes.failed(LaneId::of(action), &subject.target, &failure, now.monotonic) else {
            return;
        };
        if let Some(cached) = shared.cache.get(key) {
            cached.observed.expectations.pause(subject.target.clone(), setback.retry_at.max(now.monotonic + rest));
        }
        if is_optional {
            return;
        }
        shared.metrics.count_error(key, why.reason);
        tracing::warn!(jobset = %key, error = why.message, "cannot {what}");
        if setback.is_reportable {
            self.announcer.failing(key, subject.event, &failure.obstacle, shared, now);
        }
    }
}
