//! A long run that meets one incident at a time, so that the restarts and their charges can be counted exactly.
//!
//! Meanwhile the watches lag, replies are lost, agents misbehave, and the controller dies between any two steps.

mod agents;
mod cluster;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use jobset_api::keys;
use jobset_planner::model::key::Key;
use jobset_testkit::fixtures::{self, Edit};
use k8s_openapi::jiff::Timestamp;

use self::agents::Agents;
use self::cluster::Cluster;
use super::history;
use super::model::{self, Model};
use crate::execute::engine::Engine;
use crate::execute::shared::Now;
use crate::metrics::all::Metrics;
use crate::transport::reply::Reply;
use crate::watched::Watch;
use crate::{AgentSettings, Settings, WriteBudget};

const SEEDS: u64 = 200;
const STEP: Duration = Duration::from_millis(100);
const INCIDENTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Incident {
    Drain,
    Preemption,
    BadNode,
    Crash,
    Hang,
}

struct Story {
    rng: Rng,
    now: Duration,
    cluster: Cluster,
    agents: Agents,
    engine: Option<Engine>,
    /// How far each watch has read its log, once it has listed.
    watches: BTreeMap<Watch, Option<usize>>,
    back_at: Duration,
    history: Vec<String>,
}

impl Story {
    fn new(seed: u64, is_supervised: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let stages = [fixtures::stage("a", rng.i32(1..4)).pods(rng.i32(1..3)), fixtures::stage("b", 1)];
        let jobset = if is_supervised {
            fixtures::supervised("js", stages).annotated(keys::STALL_TIMEOUT, "20s")
        } else {
            fixtures::jobset("js", stages)
        };
        let jobset = jobset
            .annotated(keys::ON_DISRUPTION, "Restart")
            .annotated(keys::MAX_RESTARTS, "9")
            .annotated(keys::RESTART_BACKOFF, "1s");
        let mut model = Model::new(&Rc::default(), Key::new("default", "js"));
        let jobset = jobset.with("/metadata/namespace", "default").with("/metadata/uid", model.new_uid());
        model.store_jobset(serde_json::from_value(jobset).unwrap(), false);
        let cluster = Cluster::new(model, is_supervised);
        Self {
            rng,
            now: Duration::from_hours(1),
            cluster,
            agents: Agents::default(),
            engine: None,
            watches: BTreeMap::new(),
            back_at: Duration::ZERO,
            history: Vec::new(),
        }
    }

    fn clock(&self) -> Now {
        Now { wall: Timestamp::UNIX_EPOCH + self.now, monotonic: self.now }
    }

    fn run_until(&mut self, what: &str, is_done: impl Fn(&Self) -> bool) -> Result<(), String> {
        let limit = self.now + Duration::from_mins(30);
        while !is_done(self) {
            if self.now > limit {
                return Err(format!("it never {what}"));
            }
            self.step()?;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), String> {
        self.now += STEP;
        let now = self.clock();
        self.cluster.model.store.now.set(now.wall);
        self.cluster.tick(&mut self.rng)?;
        self.agents.tick(&mut self.cluster, self.engine.as_mut(), &mut self.rng, now)?;
        if self.engine.is_none() && self.now >= self.back_at {
            let mut settings = Settings::default();
            settings.agents = Some(AgentSettings::new("agent", "https://controller").into());
            let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
            self.engine
                .insert(Engine::new(settings, WriteBudget::default(), metrics, vec!["".into()]))
                .on_authority("pem", now);
        }
        let Some(mut engine) = self.engine.take() else { return Ok(()) };
        self.deliver(&mut engine);
        let dies_after = (self.rng.u16(..300) == 0 || (self.cluster.is_unsettled() && self.rng.u8(..40) == 0))
            .then(|| self.rng.usize(..3));
        for (id, request) in engine.poll(now).into_iter().take(dies_after.unwrap_or(usize::MAX)) {
            let reply = self.cluster.model.handle(&request);
            self.history.push(format!("{:?} {} -> {}", self.now, history::of_request(&request), reply.code));
            engine.on_reply(id, &if self.rng.u8(..30) == 0 { Reply::default() } else { reply }, now);
        }
        self.agents.take_orders(&mut engine, &mut self.rng, dies_after.is_some());
        if dies_after.is_some() {
            self.history.push(format!("{:?} the controller dies", self.now));
            self.watches.clear();
            self.agents.lose_the_controller();
            // A pod's evidence outlasts only a short absence. An agent's outlasts any.
            self.back_at = self.now + STEP * self.rng.u32(1..if self.cluster.is_unsettled() { 5 } else { 300 });
        } else {
            self.engine = Some(engine);
        }
        Ok(())
    }

    fn deliver(&mut self, engine: &mut Engine) {
        let now = self.clock();
        self.watches.extend(engine.take_watch_changes().start.into_iter().map(|(_, watch)| (watch, None)));
        let model = &self.cluster.model;
        for (watch, position) in self.watches.iter_mut().filter(|_| self.rng.u8(..4) > 0) {
            let length = model.store.length_of(*watch);
            let updates = match position.replace(length) {
                None => vec![model::list(std::slice::from_ref(model), *watch)],
                Some(from) => model.store.logs.borrow().get(watch).map(|log| log[from..].to_vec()).unwrap_or_default(),
            };
            for update in updates {
                self.history.push(format!("{:?} {}", self.now, history::of_update(&update)));
                engine.on_update(update, now);
            }
        }
    }

    fn is_training(&self) -> bool {
        let status = self.cluster.status();
        self.engine.is_some()
            && status.is_working()
            && !self.cluster.is_unsettled()
            && (!self.cluster.is_supervised || self.agents.all_work_in(status.restarts))
    }

    fn play(&mut self, kinds: &[Incident]) -> Result<(), String> {
        let mut charges = 0;
        for restarts in (0..).take(INCIDENTS + 1) {
            self.run_until("trains", |story| story.is_training() && story.cluster.status().restarts >= restarts)?;
            let calm_until = self.now + Duration::from_secs(self.rng.u64(..45));
            self.run_until("stays healthy", |story| story.now >= calm_until && story.is_training())?;
            let status = self.cluster.status();
            if (status.restarts, status.charged_restarts()) != (restarts, charges) {
                return Err(format!("{restarts} restarts and {charges} charges were due"));
            }
            if usize::try_from(restarts) == Ok(INCIDENTS) {
                break;
            }
            let incident = *self.rng.choice(kinds).unwrap();
            let victim = self.cluster.any_pod(&mut self.rng);
            self.history.push(format!("{:?} {incident:?} of {}", self.now, victim.name));
            match incident {
                Incident::Crash => self.agents.crash(&victim.uid, self.now),
                Incident::Hang => self.agents.hang(),
                _ => self.cluster.strike(incident, &victim),
            }
            charges += i64::from(matches!(incident, Incident::Crash | Incident::Hang));
        }
        self.agents.finish(self.now);
        self.cluster.finish();
        self.run_until("completes", |story| story.cluster.status().phase == Some(jobset_api::Phase::Completed))
    }
}

fn play_all(is_supervised: bool, kinds: &[Incident]) {
    for seed in 0..std::env::var("SIMULATE_SEEDS").map_or(SEEDS, |seeds| seeds.parse::<u64>().unwrap() / 24) {
        let mut story = Story::new(seed, is_supervised);
        let outcome = story.play(kinds);
        let history = story.history[story.history.len().saturating_sub(60)..].join("\n");
        assert!(outcome.is_ok(), "{history}\nseed {seed}: {outcome:?}");
    }
}

#[test]
fn one_disruption_causes_one_restart_which_is_not_charged() {
    play_all(false, &[Incident::Drain, Incident::Preemption, Incident::BadNode]);
}

#[test]
fn a_supervised_run_restarts_once_for_each_incident_and_its_attempts_never_overlap() {
    play_all(
        true,
        &[Incident::Drain, Incident::Preemption, Incident::BadNode, Incident::Crash, Incident::Crash, Incident::Hang],
    );
}
