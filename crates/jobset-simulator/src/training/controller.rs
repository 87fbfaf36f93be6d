//! The real engine. Its watches lag, its replies get lost, and it dies between any two requests.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use jobset_api::{Config, FeatureGates};
use jobset_reconciler::internals::{Engine, Heard, Metrics, Now, Reply, Watch};
use jobset_reconciler::{AgentSettings, Settings, WriteBudget};

use super::agent::Orders;
use crate::cluster::history;
use crate::cluster::model::{self, Model};

/// How often, in one tick, it can send requests and see what came of them.
const TURNS: usize = 4;

#[derive(Default)]
pub(super) struct Controller {
    engine: Option<Engine>,
    /// How far each watch has read its log, once it has listed.
    watches: BTreeMap<Watch, Option<usize>>,
    pub(super) orders: Orders,
    /// When it last started, or will start.
    pub(super) back_at: Duration,
    pub(super) left_at: Duration,
    pub(super) history: Option<Vec<String>>,
}

impl Controller {
    pub(super) fn record(&mut self, now: Duration, line: impl FnOnce() -> String) {
        if let Some(history) = &mut self.history {
            history.push(format!("{:8.2} {}", now.as_secs_f64(), line()));
        }
    }

    pub(super) fn is_up(&self) -> bool {
        self.engine.is_some()
    }

    pub(super) fn next_poll(&self) -> Option<Duration> {
        self.engine.as_ref()?.next_poll()
    }

    pub(super) fn stop(&mut self, now: Duration, absence: Duration) {
        self.record(now, || format!("the controller goes away for {absence:?}"));
        self.engine = None;
        self.left_at = now;
        self.watches.clear();
        self.orders.clear();
        self.back_at = self.back_at.max(now + absence);
    }

    pub(super) fn tick(&mut self, model: &mut Model, news: Vec<(Arc<str>, Heard)>, now: Duration, rng: &mut Rng) {
        let clock = Now { wall: model.store.now.get(), monotonic: now };
        let Some(mut engine) = self.engine.take() else {
            self.engine = (now >= self.back_at).then(|| start(clock));
            return;
        };
        for (pod, heard) in news {
            engine.on_agent(&model.key, &pod, heard, clock);
        }
        for _ in 0..TURNS {
            self.deliver(&mut engine, model, clock, rng);
            let requests = engine.poll(clock);
            if requests.is_empty() {
                break;
            }
            for (id, request) in requests {
                let reply = model.handle(&request);
                self.record(now, || format!("{} -> {}", history::of_request(&request), reply.code));
                if rng.u8(..150) == 0 {
                    return self.stop(now, Duration::from_millis(rng.u64(..2000)));
                }
                engine.on_reply(id, &if rng.u8(..50) == 0 { Reply::default() } else { reply }, clock);
            }
        }
        if let Some((_, orders)) = engine.take_orders().pop() {
            self.orders = orders;
        }
        self.engine = Some(engine);
    }

    fn deliver(&mut self, engine: &mut Engine, model: &Model, clock: Now, rng: &mut Rng) {
        self.watches.extend(engine.take_watch_changes().start.into_iter().map(|(_, watch)| (watch, None)));
        let mut updates = Vec::new();
        for (watch, position) in &mut self.watches {
            let length = model.store.length_of(*watch);
            if *position == Some(length) || rng.u8(..8) == 0 {
                continue;
            }
            match position.replace(length) {
                None => updates.push(model::list(std::slice::from_ref(model), *watch)),
                Some(from) => updates.extend_from_slice(&model.store.logs.borrow()[watch][from..]),
            }
        }
        for update in updates {
            self.record(clock.monotonic, || history::of_update(&update));
            engine.on_update(update, clock);
        }
    }

    /// Whether a watch has something left to deliver.
    pub(super) fn is_behind(&self, model: &Model) -> bool {
        let mut watches = self.watches.iter();
        self.is_up()
            && (self.watches.is_empty() || watches.any(|(watch, at)| *at != Some(model.store.length_of(*watch))))
    }
}

fn start(clock: Now) -> Engine {
    let gates = ["RestartJob", "ElasticJobSet"].into_iter();
    let gates = gates.fold(FeatureGates::default(), |gates, name| gates.with_named(name, true).unwrap());
    let mut settings = Settings::from(Config::from(gates));
    settings.agents = Some(AgentSettings::new("agent", "https://controller").into());
    let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
    let mut engine = Engine::new(settings, WriteBudget::default(), metrics, vec!["".into()]);
    engine.on_authority("pem", clock);
    engine
}
