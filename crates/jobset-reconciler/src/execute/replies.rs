//! What a reply changes: the cache, the expectations, the pace, and once a status is stored, events and metrics.

use std::sync::Arc;
use std::time::Duration;

use jobset_api::{Phase, condition};

use super::backoff;
use super::engine::{Engine, Now, Task};
use super::lanes::LaneId;
use super::request::{Reply, Request};
use super::steps::{Outcome, Step};
use super::work::{Decision, Errand, Freshness, read_jobset};
use crate::observe::{Key, StoredJobSet};
use crate::plan::status;
use crate::{Action, Event};

/// How long to wait for the watch to explain a 404 or 409 before trying again.
const SUPERSEDED_HOLD: Duration = Duration::from_secs(2);
/// How long to wait for the watch to show a Job that may have come and gone. A dead watch is back by then.
const EXPIRED_HOLD: Duration = Duration::from_mins(1);

type FollowUp = (Errand, Request, Duration);

impl Engine {
    pub(crate) fn on_reply(&mut self, id: u64, reply: &Reply, now: Now) {
        let Some(task) = self.in_flight.remove(&id) else { return };
        self.budget.give_back();
        if reply.code == 429 {
            self.budget.pause(now.monotonic, reply.retry_after);
        }
        let (key, uid, errand) = match task {
            Task::Event(sent) => return self.events.on_reply(sent, reply),
            Task::JobSet { key, uid, errand } => (key, uid, errand),
        };
        if self.work.get(&key).is_none_or(|work| work.uid != uid) {
            return;
        }
        let follow_up = match errand {
            Errand::Step(step) => self.on_step(&key, step, reply, now),
            Errand::Read(tries) => self.on_read(&key, tries, reply, now),
            Errand::Status(decision) => {
                self.on_status(&key, decision, reply, now);
                None
            }
        };
        self.join_line(&key);
        if let Some((errand, request, delay)) = follow_up {
            self.follow_ups.insert((now.monotonic + delay, id), (Task::JobSet { key, uid, errand }, request));
        }
    }

    fn on_step(&mut self, key: &Key, mut step: Step, reply: &Reply, now: Now) -> Option<FollowUp> {
        let outcome = match step.on_reply(reply, key, self.cache.get(key)?) {
            Outcome::Next(request, delay) => return Some((Errand::Step(step), request, delay)),
            Outcome::Written(version) if self.cache.shows_jobs_up_to(key, version) => Outcome::Done,
            outcome => outcome,
        };
        let (work, cached) = self.work.get_mut(key).zip(self.cache.get(key))?;
        let (lane, expectations) = (LaneId::of(&step.action), &mut cached.observed.expectations);
        if let Outcome::Failed { why, is_refusal } = &outcome {
            let (what, reason) = step.describe();
            let note = format!("{what}: {why}");
            let setback = work.lanes.failed(lane, &step.name, &note, *is_refusal, now.monotonic)?;
            let is_unsure =
                cached.jobset.as_deref().is_some_and(|jobset| step.may_have_expired(reply, jobset, now.monotonic));
            let until = if is_unsure { now.monotonic + EXPIRED_HOLD } else { setback.hold_until };
            expectations.hold(Arc::clone(&step.name), until);
            self.metrics.count_error();
            tracing::warn!(jobset = %key, error = why, "{what}");
            if setback.is_reportable {
                let event = Event { is_warning: true, reason: reason.to_owned(), note };
                self.events.repeat(&mut work.series, key, cached.jobset.as_deref()?, &event, now.wall);
            }
        } else {
            tracing::debug!(jobset = %key, name = &*step.name, action = ?lane, "done");
            work.lanes.succeeded(lane, &step.name, now.monotonic.saturating_sub(step.sent_at));
            if let Some((_, since)) = work.measures.released_at.take_if(|(stage, _)| lane == LaneId::Create(*stage)) {
                self.metrics.handoff_seconds.observe(now.monotonic.saturating_sub(since).as_secs_f64());
            }
        }
        match outcome {
            // The watch event will ask for the next plan, unless it never comes.
            Outcome::Written(version) => expectations.written(&step.name, version, now.monotonic),
            Outcome::Done => expectations.release(&step.name),
            Outcome::Superseded => expectations.hold(Arc::clone(&step.name), now.monotonic + SUPERSEDED_HOLD),
            Outcome::Failed { .. } | Outcome::Next(..) => {}
        }
        if step.action == Action::DeleteJobSet && reply.is_success() {
            tracing::info!(jobset = %key, "deleted, because its TTL has passed");
            work.freshness = Freshness::Gone;
        }
        self.plan_soon(key, now.monotonic);
        None
    }

    fn on_status(&mut self, key: &Key, decision: Box<Decision>, reply: &Reply, now: Now) {
        let stored = reply.decode::<StoredJobSet>();
        let stored_status = stored.as_ref().and_then(|seen| seen.object.as_ref().ok()?.status.as_ref());
        if let Some(dropped) = stored_status.map(|status| status.phase.is_none()) {
            self.note_whether_added_status_is_dropped(dropped, now.monotonic);
        }
        let took_effect =
            stored_status.is_some_and(|stored| status::is_same(stored, &decision.status, &self.cache.settings));
        let Some(work) = self.work.get_mut(key) else { return };
        work.status_written_at = Some(now.monotonic);
        work.freshness.confirm();
        if took_effect {
            work.status_failures = 0;
        } else if !reply.is_superseded() {
            work.status_failures = work.status_failures.saturating_add(1);
            work.status_paused_until = now.monotonic + backoff(work.status_failures);
            self.metrics.count_error();
            let error =
                if reply.is_success() { "the installed CRD drops part of it".to_owned() } else { reply.message() };
            tracing::warn!(jobset = %key, error, "cannot store the status");
        }
        match stored {
            Some(stored) => {
                self.cache.store_jobset(stored);
                self.announce(key, &decision, now);
            }
            None if reply.is_superseded() || reply.is_uncertain() => {
                work.freshness.doubt();
                work.unconfirmed = Some(decision).filter(|_| reply.is_uncertain());
            }
            None => {}
        }
        self.plan_afresh(key, now.monotonic);
    }

    fn on_read(&mut self, key: &Key, tries: u32, reply: &Reply, now: Now) -> Option<FollowUp> {
        let work = self.work.get_mut(key)?;
        let Some(stored) = reply.decode::<StoredJobSet>() else {
            if reply.code == 404 {
                work.freshness = Freshness::Gone;
                return None;
            }
            tracing::warn!(jobset = %key, error = reply.message(), "cannot read the JobSet");
            return Some((Errand::Read(tries.saturating_add(1)), read_jobset(key), backoff(tries)));
        };
        let jobset = stored.object.as_deref().ok();
        if jobset.is_some_and(|jobset| jobset.metadata.uid.as_deref() != Some(&work.uid)) {
            work.freshness = Freshness::Gone;
            return None;
        }
        work.freshness.confirm();
        let as_stored = jobset.and_then(|jobset| jobset.status.as_ref()).map(status::as_upstream_stores);
        let confirmed =
            work.unconfirmed.take().filter(|decision| Some(status::as_upstream_stores(&decision.status)) == as_stored);
        self.cache.store_jobset(stored);
        if let Some(decision) = confirmed {
            self.announce(key, &decision, now);
        }
        self.plan_afresh(key, now.monotonic);
        None
    }

    fn plan_afresh(&mut self, key: &Key, now: Duration) {
        self.take_news(now);
        if let Some(work) = self.work.get_mut(key) {
            work.rested_at = now;
        }
        self.plan_soon(key, now);
    }

    fn note_whether_added_status_is_dropped(&mut self, dropped: bool, now: Duration) {
        if std::mem::replace(&mut self.cache.settings.added_status_is_dropped, dropped) == dropped {
            return;
        }
        if dropped {
            tracing::warn!(
                "the installed CRD drops phase, message and the other added status fields; apply ours to get them"
            );
        }
        for key in self.work.keys().cloned().collect::<Vec<_>>() {
            self.plan_soon(&key, now);
        }
    }

    /// Events, logs and metrics follow the stored status, never the intended one.
    fn announce(&mut self, key: &Key, decision: &Decision, now: Now) {
        let jobset = self.cache.get(key).and_then(|cached| cached.jobset.as_deref());
        let Some((work, jobset)) = self.work.get_mut(key).zip(jobset) else { return };
        for event in &decision.events {
            tracing::info!(jobset = %key, reason = event.reason, "{}", event.note);
            self.events.record(key, jobset, event, now.wall);
        }
        let (status, measures) = (&decision.status, &mut work.measures);
        if let Some((state, _)) = status.end().filter(|_| decision.was_live) {
            measures.end_mark = Some(self.metrics.count_end(key, state));
        }
        if status.restarts > decision.restarts_before {
            measures.restarted_at.get_or_insert(now.monotonic);
        } else if let Some(since) =
            measures.restarted_at.take_if(|_| status.true_condition(condition::RESTARTING).is_none())
            && matches!(status.phase, Some(Phase::Running | Phase::Completed))
        {
            self.metrics.restart_seconds.observe(now.monotonic.saturating_sub(since).as_secs_f64());
        }
    }
}
