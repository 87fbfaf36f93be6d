//! One run: the virtual clock, the network between the engine and the model, and the faults on it.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use http::Method;
use k8s_openapi::jiff::Timestamp;

use super::faults::{Fault, Faults};
use super::model::{Model, Stream};
use super::scenario::{Edit, Fate, Scenario};
use super::server::refusal;
use crate::WriteBudget;
use crate::execute::{Engine, Now, Reply, Request};
use crate::metrics::Metrics;
use crate::observe::{Change, Update};

const TIMEOUT: Duration = Duration::from_secs(35);
const GIVE_UP_AT: Duration = Duration::from_mins(30);

enum Happening {
    Start,
    Arrives(u64, Request),
    Returns(u64, Reply),
    Delivers(Stream),
    Tick,
    User(Edit),
}

pub(super) struct Run<'a> {
    scenario: &'a Scenario,
    pub(super) model: Model,
    pub(super) faults: Faults,
    rng: Rng,
    now: Duration,
    queue: BTreeMap<(Duration, u64), Happening>,
    queued: u64,
    engine: Option<Engine>,
    /// How far each watch has read its log, once it has listed; and whether a delivery is queued.
    watches: [(Option<usize>, bool); Stream::ALL.len()],
    watches_pods: bool,
    is_ticking: bool,
    history: Option<Vec<String>>,
}

impl<'a> Run<'a> {
    pub(super) fn new(scenario: &'a Scenario, seed: u64, faulty: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut run = Self {
            scenario,
            model: Model { drops_added_status: scenario.has_upstream_crd, ..Model::default() },
            faults: Faults::new(&mut rng, faulty),
            rng,
            now: Duration::ZERO,
            queue: BTreeMap::new(),
            queued: 0,
            engine: None,
            watches: Default::default(),
            watches_pods: false,
            is_ticking: false,
            history: None,
        };
        run.model.create_jobset(scenario);
        run.after(Duration::ZERO, Happening::Start);
        for (at, edit) in &scenario.edits {
            run.after(*at, Happening::User(*edit));
        }
        run
    }

    pub(super) fn recording(self) -> Self {
        Self { history: Some(Vec::new()), ..self }
    }

    pub(super) fn history(&self) -> &[String] {
        self.history.as_deref().unwrap_or_default()
    }

    fn record(&mut self, line: impl FnOnce() -> String) {
        if let Some(history) = &mut self.history {
            history.push(format!("{:8.3} {}", self.now.as_secs_f64(), line()));
        }
    }

    fn after(&mut self, delay: Duration, happening: Happening) {
        self.queued += 1;
        self.queue.insert((self.now + delay, self.queued), happening);
    }

    fn millis(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.rng.u64(range))
    }

    /// Runs until nothing is left to happen, and returns the outcome.
    pub(super) fn finish(&mut self) -> Result<String, String> {
        self.settle()?;
        let outcome = self.model.truth.outcome.clone().ok_or("everything has stopped, and the JobSet has not ended")?;
        if self.model.jobs.values().any(|job| job.view.state == crate::observe::JobState::Unfinished) {
            return Err("a Job is still running after the end".to_owned());
        }
        if let Some(jobset) = self.model.jobset.clone() {
            if jobset.spec.ttl_seconds_after_finished.is_some() {
                return Err("the TTL never fired".to_owned());
            }
            self.model.store_jobset(jobset, true);
            self.settle()?;
        }
        match self.engine.as_ref().map(Engine::size) {
            Some(0) => Ok(outcome),
            left => Err(format!("{left:?} things are left in memory after the JobSet is gone")),
        }
    }

    fn settle(&mut self) -> Result<(), String> {
        self.stir();
        loop {
            let poll_at = self.engine.as_ref().and_then(Engine::next_poll);
            let queued_at = self.queue.keys().next().map(|(at, _)| *at);
            let Some(at) = poll_at.into_iter().chain(queued_at).min() else { return Ok(()) };
            self.now = self.now.max(at);
            self.model.now = Timestamp::UNIX_EPOCH + self.now;
            if self.now > GIVE_UP_AT || self.queued > 100_000 {
                return Err("the writes never stop".to_owned());
            }
            let version = self.model.version;
            if queued_at == Some(at) {
                let (_, happening) = self.queue.pop_first().unwrap();
                self.happen(happening);
            }
            self.poll();
            if self.model.version != version {
                self.stir();
            }
            if let Some(violation) = &self.model.truth.violation {
                return Err(violation.clone());
            }
        }
    }

    fn clock(&self) -> Now {
        Now { wall: self.model.now, monotonic: self.now }
    }

    fn poll(&mut self) {
        let now = self.clock();
        let Some(engine) = &mut self.engine else { return };
        let (requests, changes) = (engine.poll(now), engine.take_pod_watch_changes());
        for (id, request) in requests {
            let is_slow = self.faults.draw(&mut self.rng, self.now, &[Fault::SlowRequest]).is_some();
            let delay = self.millis(1..if is_slow { 3000 } else { 20 });
            self.after(delay, Happening::Arrives(id, request));
        }
        if let Some((_, wanted)) = changes.last() {
            (self.watches_pods, self.watches[Stream::Pods as usize].0) = (*wanted, None);
            self.wake_watches();
        }
    }

    /// Something has changed, so the world and the watches have work.
    fn stir(&mut self) {
        if !std::mem::replace(&mut self.is_ticking, true) {
            let delay = self.millis(20..300);
            self.after(delay, Happening::Tick);
        }
        self.wake_watches();
    }

    fn wake_watches(&mut self) {
        for stream in Stream::ALL {
            let (position, is_queued) = self.watches[stream as usize];
            let is_open = self.engine.is_some() && (stream != Stream::Pods || self.watches_pods);
            if is_open && !is_queued && position != Some(self.model.logs[stream as usize].len()) {
                let is_late = self.faults.draw(&mut self.rng, self.now, &[Fault::LateEvents]).is_some();
                let delay = self.millis(0..if is_late { 8000 } else { 15 });
                self.watches[stream as usize].1 = true;
                self.after(delay, Happening::Delivers(stream));
            }
        }
    }

    fn happen(&mut self, happening: Happening) {
        let now = self.clock();
        match happening {
            Happening::Start => {
                let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
                let budget = WriteBudget { in_flight: self.rng.usize(1..8), ..WriteBudget::default() };
                self.engine = Some(Engine::new(self.scenario.settings.clone(), budget, metrics, &["".into()]));
                self.record(|| "the controller starts".to_owned());
                self.wake_watches();
            }
            Happening::Arrives(id, request) => self.arrive(id, &request),
            Happening::Returns(id, reply) => self.engine.as_mut().unwrap().on_reply(id, &reply, now),
            Happening::Delivers(stream) => self.deliver(stream),
            Happening::User(edit) => {
                self.record(|| format!("user: {edit:?}"));
                self.model.edit(edit, self.scenario, &mut self.rng);
            }
            Happening::Tick => {
                self.is_ticking = false;
                if self.model.tick(self.scenario, &mut self.rng) {
                    self.stir();
                }
            }
        }
    }

    fn arrive(&mut self, id: u64, request: &Request) {
        if let Some(name) = request.path.split_once("/jobs/").and_then(|(_, tail)| tail.split('/').next())
            // There a new pod costs an in-place attempt, which rightly changes the outcome.
            && !matches!(self.scenario.fate, Fate::CrashesFor(_))
            && self.faults.draw(&mut self.rng, self.now, &[Fault::NameTaken]).is_some()
        {
            self.record(|| format!("another owner takes {name}"));
            self.model.take_job(name, true);
        }
        let kinds = if request.method == Method::GET { &Fault::ALL[2..4] } else { &Fault::ALL[..8] };
        // An invented "already exists" would be a lie, where any other conflict is only bad luck.
        let fault = self.faults.draw(&mut self.rng, self.now, kinds).filter(|fault| {
            *fault != Fault::Conflict || request.method == Method::PATCH && request.path.contains("/job")
        });
        let reply = match fault {
            Some(Fault::CrashBeforeWrite | Fault::Timeout) => Reply::default(),
            Some(Fault::Conflict) => refusal(409, "the object has been modified"),
            Some(Fault::TooManyRequests) => refusal(429, "too many requests"),
            Some(Fault::ServerError) => refusal(500, "internal error"),
            _ => self.model.handle(request),
        };
        if !request.path.contains("/events") || fault.is_some() {
            self.record(|| {
                format!(
                    "{} -> {} {}",
                    summary(request),
                    reply.code,
                    fault.map(|fault| format!("{fault:?}")).unwrap_or_default()
                )
            });
        }
        let (delay, reply) = match fault {
            Some(Fault::CrashBeforeWrite | Fault::CrashAfterWrite) => return self.crash(),
            Some(Fault::Timeout) => (TIMEOUT, Reply::default()),
            Some(Fault::LostReply) => (self.millis(1..2000), Reply::default()),
            Some(Fault::ErrorAfterWrite) => (self.millis(1..20), refusal(500, "internal error")),
            _ => (self.millis(1..20), reply),
        };
        self.model.truth.blind_spots += u32::from(matches!(fault, Some(Fault::LostReply | Fault::ErrorAfterWrite)));
        self.after(delay, Happening::Returns(id, reply));
    }

    /// What was already on the wire may still land, before the successor lists.
    fn crash(&mut self) {
        (self.engine, self.watches, self.watches_pods) = (None, Default::default(), false);
        for (at, happening) in std::mem::take(&mut self.queue) {
            match happening {
                Happening::Arrives(_, request) if self.rng.bool() => {
                    let reply = self.model.handle(&request);
                    self.record(|| format!("{} -> {} after the crash", summary(&request), reply.code));
                }
                Happening::Tick | Happening::User(_) => drop(self.queue.insert(at, happening)),
                _ => {}
            }
        }
        self.model.truth.blind_spots += 1;
        let delay = self.millis(1..2000);
        self.after(delay, Happening::Start);
    }

    fn deliver(&mut self, stream: Stream) {
        let fault = self.faults.draw(&mut self.rng, self.now, &[Fault::CoalescedEvents, Fault::Relist]);
        let (log, (position, is_queued)) = (&self.model.logs[stream as usize], &mut self.watches[stream as usize]);
        *is_queued = false;
        let updates: Vec<Update> = match position.filter(|_| fault != Some(Fault::Relist)) {
            None => {
                *position = Some(log.len());
                self.model.truth.blind_spots += u32::from(stream == Stream::Jobs);
                vec![self.model.list(stream)]
            }
            Some(from) => {
                let to = self.rng.usize((from + 1).min(log.len())..=log.len());
                *position = Some(to);
                let is_overtaken = |at: usize| {
                    fault.is_some() && log[at + 1..to].first().is_some_and(|next| overtakes(next, &log[at]))
                };
                (from..to).filter(|at| !is_overtaken(*at)).map(|at| log[at].clone()).collect()
            }
        };
        let now = self.clock();
        for update in updates {
            self.record(|| describe(&update));
            self.engine.as_mut().unwrap().on_update(update, now);
        }
        self.wake_watches();
    }
}

fn overtakes(later: &Update, earlier: &Update) -> bool {
    match (later, earlier) {
        (Update::Jobs(_, Change::Applied(later)), Update::Jobs(_, Change::Applied(earlier))) => {
            later.object.uid == earlier.object.uid
        }
        (Update::JobSets(_, Change::Applied(_)), Update::JobSets(_, Change::Applied(_))) => true,
        _ => false,
    }
}

fn summary(request: &Request) -> String {
    let body: serde_json::Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let detail = match (&body["metadata"]["name"], &body[1]["value"]) {
        (name, _) if name.is_string() => name.to_string(),
        (_, status) if request.path.contains("jobsets/") && !status.is_null() => {
            format!("{} {} {}", status["phase"], status["restarts"], status["message"])
        }
        (_, value) => {
            if value.is_boolean() {
                format!("suspend={value}")
            } else {
                body["spec"].to_string()
            }
        }
    };
    format!("{} {} {detail}", request.method, request.path.rsplit("default/").next().unwrap_or_default())
}

fn describe(update: &Update) -> String {
    fn line<T>(change: &Change<T>, object: impl Fn(&T) -> String) -> String {
        match change {
            Change::Listed(all, _) => {
                format!("lists [{}]", all.iter().map(|seen| object(&seen.object)).collect::<Vec<_>>().join("; "))
            }
            Change::Applied(seen) => format!("sees {}", object(&seen.object)),
            Change::Deleted(seen) => format!("sees the end of {}", object(&seen.object)),
        }
    }
    let text = match update {
        Update::JobSets(_, change) => line(change, |jobset| {
            jobset
                .as_ref()
                .map(|each| format!("JobSet {:?} suspend={:?} {}", each.metadata.uid, each.spec.suspend, each.phase()))
                .unwrap()
        }),
        Update::Jobs(_, change) => line(change, |job| {
            let flags = [
                ("suspended", job.suspended),
                ("active", job.active),
                ("ready", job.ready),
                ("deleting", job.deleting),
            ];
            let flags: Vec<_> = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect();
            let state = format!("{:?}", job.state).split(", at:").next().unwrap().to_owned();
            format!(
                "{} {} attempt {}.{} {} {state}",
                job.name,
                job.uid,
                job.attempt.of_jobset,
                job.attempt.of_job,
                flags.join(",")
            )
        }),
        Update::Companions(_, kind, change) => line(change, |()| format!("{kind:?}")),
        Update::Pods(_, change) => line(change, |pod| format!("pod {} {:?}", pod.name, pod.in_place_attempt)),
    };
    format!("    {text}")
}
