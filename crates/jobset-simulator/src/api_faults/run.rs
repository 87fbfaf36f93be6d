//! One run: the virtual clock, the network between the engine and the model, and the faults on it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use k8s_openapi::jiff::Timestamp;

use crate::api_faults::faults::{Fault, Faults, Lasting};
use crate::api_faults::scenario::{Edit, Fate, Scenarios};
use crate::cluster::history;
use crate::cluster::model::{self, Model};
use crate::cluster::server::refusal;
use crate::cluster::store::Store;
use crate::cluster::truth::Sender;
use jobset_reconciler::WriteBudget;
use jobset_reconciler::internals::Change;
use jobset_reconciler::internals::Engine;
use jobset_reconciler::internals::Metrics;
use jobset_reconciler::internals::Now;
use jobset_reconciler::internals::Reply;
use jobset_reconciler::internals::Request;
use jobset_reconciler::internals::Update;
use jobset_reconciler::internals::Watch;

const TIMEOUT: Duration = Duration::from_secs(35);
const GIVE_UP_AT: Duration = Duration::from_mins(30);
/// A JobSet that has been refused for this long must have said so.
const SILENCE_LIMIT: Duration = Duration::from_mins(1);

enum Happening {
    Start,
    Arrives(u64, Request, Sender),
    Returns(u64, Reply),
    Delivers(Watch),
    Tick,
    /// With the JobSet's position in the scenarios.
    User(usize, Edit),
}

#[derive(Default)]
struct Reader {
    /// How far it has read its log, once it has listed.
    position: Option<usize>,
    is_queued: bool,
    /// The version that it has reached.
    version: u64,
}

pub(crate) struct Run<'a> {
    scenarios: &'a Scenarios,
    store: Rc<Store>,
    models: Vec<Model>,
    faults: Faults,
    rng: Rng,
    now: Duration,
    queue: BTreeMap<(Duration, u64), Happening>,
    queued: u64,
    engine: Option<Engine>,
    watches: BTreeMap<Watch, Reader>,
    is_ticking: bool,
    /// When the lasting fault first met a request.
    refused_since: Option<Duration>,
    history: Option<Vec<String>>,
    /// The cues that have yet to come, first to last.
    pub(crate) script: VecDeque<Cue>,
    /// By the id of the request that they befall.
    scripted_faults: BTreeMap<u64, Fault>,
}

/// In a scripted run: when the controller sends such a request, it meets this fault and the user makes these edits.
pub(crate) struct Cue {
    pub(crate) is_for: fn(&Request) -> bool,
    pub(crate) fault: Fault,
    pub(crate) edits: Vec<(Duration, Edit)>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(scenarios: &'a Scenarios, seed: u64, faulty: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut run = Self {
            scenarios,
            store: Rc::default(),
            models: Vec::new(),
            faults: Faults::new(&mut rng, faulty),
            rng,
            now: Duration::ZERO,
            queue: BTreeMap::new(),
            queued: 0,
            engine: None,
            watches: BTreeMap::new(),
            is_ticking: false,
            refused_since: None,
            history: None,
            script: VecDeque::new(),
            scripted_faults: BTreeMap::new(),
        };
        run.after(Duration::ZERO, Happening::Start);
        for (position, scenario) in scenarios.all.iter().enumerate() {
            let mut model = Model::new(&run.store, scenario.key.clone());
            model.drops_added_status = scenario.has_upstream_crd;
            model.create_jobset(scenario);
            run.models.push(model);
            for (at, edit) in &scenario.edits {
                run.after(*at, Happening::User(position, *edit));
            }
        }
        run
    }

    pub(crate) fn recording(self) -> Self {
        Self { history: Some(Vec::new()), ..self }
    }

    pub(crate) fn history(&self) -> &[String] {
        self.history.as_deref().unwrap_or_default()
    }

    /// The faults that fired, and the features that were exercised.
    pub(crate) fn happened(&self) -> BTreeSet<String> {
        let mut all: BTreeSet<String> = self.faults.fired.iter().map(|fault| format!("{fault:?}")).collect();
        all.extend(self.models.iter().flat_map(|model| model.happened.clone()));
        all.extend(self.refused_since.and(self.faults.lasting).map(|lasting| format!("{lasting:?}")));
        if self.models.len() > 1 {
            all.insert("neighbours".to_owned());
        }
        all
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

    fn draw(&mut self, among: &[Fault]) -> Option<Fault> {
        self.faults.draw(&mut self.rng, self.now, among)
    }

    /// Runs until nothing is left to happen, and returns the outcomes that timing cannot change.
    pub(crate) fn finish(&mut self) -> Result<Vec<String>, String> {
        self.settle()?;
        let mut outcomes = Vec::new();
        for (model, scenario) in self.models.iter_mut().zip(&self.scenarios.all) {
            let outcome = model
                .truth
                .outcome
                .clone()
                .ok_or(format!("everything has stopped, and {} has not ended", model.key))?;
            if scenario.has_one_outcome {
                outcomes.push(outcome);
            }
            if let Some(jobset) = model.jobset.clone() {
                if jobset.spec.ttl_seconds_after_finished.is_some() {
                    return Err("the TTL never fired".to_owned());
                }
                model.store_jobset(jobset, true);
            }
        }
        self.settle()?;
        match self.engine.as_ref().map(Engine::size) {
            Some(0) => Ok(outcomes),
            left => Err(format!("{left:?} things are left in memory after the JobSets are gone")),
        }
    }

    fn settle(&mut self) -> Result<(), String> {
        self.stir();
        loop {
            let poll_at = self.engine.as_ref().and_then(Engine::next_poll);
            if poll_at.is_none() && self.queue.values().all(|happening| matches!(happening, Happening::User(..))) {
                self.models.iter_mut().for_each(Model::check_at_rest);
            }
            if let Some(model) = self.models.iter().find(|model| model.truth.violation.is_some()) {
                return Err(format!("{}: {}", model.key, model.truth.violation.as_ref().unwrap()));
            }
            let queued_at = self.queue.keys().next().map(|(at, _)| *at);
            let Some(at) = poll_at.into_iter().chain(queued_at).min() else { return Ok(()) };
            self.now = self.now.max(at);
            self.store.now.set(Timestamp::UNIX_EPOCH + self.now);
            if self.now > GIVE_UP_AT || self.queued > 200_000 {
                return Err("the writes never stop".to_owned());
            }
            let version = self.store.version.get();
            if queued_at == Some(at) {
                let (_, happening) = self.queue.pop_first().unwrap();
                self.happen(happening);
            }
            self.poll();
            if self.store.version.get() != version {
                self.stir();
            }
        }
    }

    fn clock(&self) -> Now {
        Now { wall: self.store.now.get(), monotonic: self.now }
    }

    fn poll(&mut self) {
        let now = self.clock();
        let Some(engine) = &mut self.engine else { return };
        let requests = engine.poll(now);
        let changes = engine.take_watch_changes();
        self.models[0].truth.require(!changes.stop_all, "a restore was seen where there was none");
        let [jobset_version, job_version, pod_version] = [Watch::JobSets, Watch::Jobs, Watch::Pods]
            .map(|watch| self.watches.get(&watch).map_or(0, |reader| reader.version));
        for (id, request) in requests {
            let is_slow = self.draw(&[Fault::SlowRequest]).is_some();
            let mut delay = self.millis(1..if is_slow { 3000 } else { 20 });
            if let Some(Cue { fault, edits, .. }) = self.script.pop_front_if(|cue| (cue.is_for)(&request)) {
                self.scripted_faults.insert(id, fault);
                delay = if fault == Fault::SlowRequest { Duration::from_secs(3) } else { delay };
                for (after, edit) in edits {
                    self.after(after, Happening::User(0, edit));
                }
            }
            self.after(
                delay,
                Happening::Arrives(id, request, Sender { sent_at: now.wall, jobset_version, job_version, pod_version }),
            );
        }
        if !changes.start.is_empty() {
            self.watches.extend(changes.start.into_iter().map(|(_, watch)| (watch, Reader::default())));
            self.wake_watches();
        }
    }

    /// Something has changed, so the world and the watches have work.
    fn stir(&mut self) {
        if !self.is_ticking {
            self.is_ticking = true;
            let delay = self.millis(20..300);
            self.after(delay, Happening::Tick);
        }
        self.wake_watches();
    }

    fn wake_watches(&mut self) {
        let is_behind = |(watch, reader): &(&Watch, &Reader)| {
            !reader.is_queued && reader.position != Some(self.store.length_of(**watch))
        };
        for watch in self.watches.iter().filter(is_behind).map(|(watch, _)| *watch).collect::<Vec<_>>() {
            let is_late = self.draw(&[Fault::LateEvents]).is_some();
            let delay = self.millis(0..if is_late { 8000 } else { 15 });
            self.watches.entry(watch).or_default().is_queued = true;
            self.after(delay, Happening::Delivers(watch));
        }
    }

    fn happen(&mut self, happening: Happening) {
        let now = self.clock();
        match happening {
            Happening::Start => {
                let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
                let in_flight =
                    if self.faults.lasting.is_some() { WriteBudget::default().in_flight } else { self.rng.usize(1..8) };
                let mut budget = WriteBudget::default();
                budget.in_flight = in_flight;
                self.engine = Some(Engine::new(self.scenarios.settings.clone(), budget, metrics, vec!["".into()]));
                self.record(|| "the controller starts".to_owned());
            }
            Happening::Arrives(id, request, sender) => self.arrive(id, &request, sender),
            Happening::Returns(id, reply) => self.engine.as_mut().unwrap().on_reply(id, &reply, now),
            Happening::Delivers(watch) => self.deliver(watch),
            Happening::User(position, edit) => {
                let scenario = &self.scenarios.all[position];
                self.record(|| format!("the user of {}: {edit:?}", scenario.key));
                self.models[position].edit(edit, scenario, &mut self.rng);
            }
            Happening::Tick => {
                self.is_ticking = false;
                let mut has_more = false;
                for (model, scenario) in self.models.iter_mut().zip(&self.scenarios.all) {
                    has_more |= model.tick(scenario, &mut self.rng);
                }
                if has_more {
                    self.stir();
                }
            }
        }
    }

    /// A request about a node is about no JobSet, and any model can answer it.
    fn position_for(&self, request: &Request) -> usize {
        self.models.iter().position(|model| model.is_meant_by(request)).unwrap_or(0)
    }

    fn arrive(&mut self, id: u64, request: &Request, sender: Sender) {
        let position = self.position_for(request);
        self.models[position].truth.sender = sender;
        if let Some((delay, reply)) = self.meet_lasting_fault(position, request) {
            self.record(|| format!("{} -> {} for a long time", history::of_request(request), reply.code));
            return self.after(delay, Happening::Returns(id, reply));
        }
        self.maybe_take_name(position, request);
        let fault = self.scripted_faults.remove(&id).or_else(|| self.draw(Fault::of_request(request)));
        let reply = match fault.and_then(|fault| fault.answer(&mut self.rng)) {
            Some(reply) => reply,
            None => self.models[position].handle(request),
        };
        if !request.path.contains("/events") || fault.is_some() {
            let fault = fault.map(|fault| format!("{fault:?}")).unwrap_or_default();
            self.record(|| format!("{} -> {} {fault}", history::of_request(request), reply.code));
        }
        let (delay, reply) = match fault {
            Some(Fault::CrashBeforeWrite | Fault::CrashAfterWrite) => return self.crash(),
            Some(Fault::Timeout) => (TIMEOUT, Reply::default()),
            Some(Fault::LostReply) => (self.millis(1..2000), Reply::default()),
            Some(Fault::ErrorAfterWrite) => (self.millis(1..20), refusal(500, "InternalError", "", "internal error")),
            _ => (self.millis(1..20), reply),
        };
        self.models[position].truth.blind_spots +=
            u32::from(matches!(fault, Some(Fault::LostReply | Fault::ErrorAfterWrite)));
        self.after(delay, Happening::Returns(id, reply));
    }

    /// A JobSet moves on or says why, and holds up no other namespace meanwhile.
    fn meet_lasting_fault(&mut self, position: usize, request: &Request) -> Option<(Duration, Reply)> {
        let lasting = self.faults.lasting?;
        if position > 0 || self.now >= Lasting::UNTIL {
            return None;
        }
        let reply = lasting.answer(request)?;
        let since = *self.refused_since.get_or_insert(self.now);
        if self.now >= since + SILENCE_LIMIT {
            let victim = &mut self.models[0];
            let truth = &mut victim.truth;
            // An ended JobSet's message is its end, and upstream's CRD drops every message.
            let status_cannot_say = truth.outcome.is_some()
                || self.scenarios.all[0].has_upstream_crd
                || lasting == Lasting::StatusIsRefused;
            let status_said_why = truth.message_said_why || status_cannot_say;
            truth.require(status_said_why, "it has been refused for a minute, and its status has not said why");
            truth.require(truth.event_said_why, "it has been refused for a minute, and no event has said why");
            victim.note("said-why");
        }
        if self.now + Duration::from_secs(30) >= Lasting::UNTIL {
            for neighbour in &mut self.models[1..] {
                neighbour.truth.require(neighbour.truth.outcome.is_some(), "it is starved by another JobSet's fault");
            }
        }
        Some((lasting.delay(), reply))
    }

    fn maybe_take_name(&mut self, position: usize, request: &Request) {
        let Some(name) = request.path.split_once("/jobs/").and_then(|(_, tail)| tail.split('/').next()) else { return };
        // There a new pod costs an in-place attempt, which rightly changes the outcome.
        if matches!(self.scenarios.all[position].fate, Fate::CrashesFor(_)) {
            return;
        }
        let fault = self.draw(&[Fault::NameTaken]);
        if fault.is_some() {
            self.record(|| format!("another owner takes {name}"));
            self.models[position].take_job(name, true);
        }
    }

    /// What was already on the wire may still land, before the successor lists.
    fn crash(&mut self) {
        self.engine = None;
        self.watches.clear();
        for (at, happening) in std::mem::take(&mut self.queue) {
            let lands = self.rng.bool();
            match happening {
                Happening::Arrives(_, request, sender) if lands => {
                    let position = self.position_for(&request);
                    self.models[position].truth.sender = sender;
                    let reply = self.models[position].handle(&request);
                    self.record(|| format!("{} -> {} after the crash", history::of_request(&request), reply.code));
                }
                Happening::Tick | Happening::User(..) => drop(self.queue.insert(at, happening)),
                _ => {}
            }
        }
        self.add_blind_spot();
        let delay = self.millis(1..2000);
        self.after(delay, Happening::Start);
    }

    fn add_blind_spot(&mut self) {
        for model in &mut self.models {
            model.truth.blind_spots += 1;
        }
    }

    fn deliver(&mut self, watch: Watch) {
        let fault = self.draw(&[Fault::CoalescedEvents, Fault::Relist]);
        let length = self.store.length_of(watch);
        let (updates, position) = match self.watches[&watch].position {
            Some(from) if fault != Some(Fault::Relist) => {
                let to = self.rng.usize((from + 1).min(length)..=length);
                let logs = self.store.logs.borrow();
                let unread = &logs[&watch][from..to];
                let is_overtaken =
                    |at: usize| fault.is_some() && unread.get(at + 1).is_some_and(|next| overtakes(next, &unread[at]));
                ((0..unread.len()).filter(|at| !is_overtaken(*at)).map(|at| unread[at].clone()).collect(), to)
            }
            _ => (vec![model::list(&self.models, watch)], length),
        };
        if watch == Watch::Jobs && updates.iter().any(Update::is_list) {
            self.add_blind_spot();
        }
        let version = updates.last().and_then(|update| update.source().2.ok()).unwrap_or(self.watches[&watch].version);
        self.watches.insert(watch, Reader { position: Some(position), is_queued: false, version });
        let now = self.clock();
        for update in updates {
            self.record(|| history::of_update(&update));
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
        (Update::JobSets(_, Change::Applied(later)), Update::JobSets(_, Change::Applied(earlier))) => {
            later.key == earlier.key
        }
        _ => false,
    }
}
