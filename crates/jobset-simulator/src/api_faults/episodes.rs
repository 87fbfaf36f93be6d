//! Stories that are too rare, or too large, for a seed.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use jobset_testkit::fixtures::{self, Edit};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::cluster::model::{self, Model};
use crate::cluster::store::Store;
use jobset_planner::model::key::Key;
use jobset_reconciler::internals::Engine;
use jobset_reconciler::internals::Metrics;
use jobset_reconciler::internals::Now;
use jobset_reconciler::internals::Reply;
use jobset_reconciler::internals::Request;
use jobset_reconciler::internals::Watch;
use jobset_reconciler::{Settings, WriteBudget};

const ROUND_TRIP: Duration = Duration::from_millis(10);

/// An engine whose watches list, and then say nothing.
struct Episode {
    models: Vec<Model>,
    engine: Engine,
    now: Duration,
    replies: BTreeMap<(Duration, u64), Reply>,
}

impl Episode {
    fn new(jobsets: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let store = Rc::<Store>::default();
        let model = |(namespace, jobset): (&str, Value)| {
            let mut model = Model::new(&store, Key::new(namespace, jobset["metadata"]["name"].as_str().unwrap()));
            let jobset = jobset.with("/metadata/namespace", namespace).with("/metadata/uid", model.new_uid());
            model.store_jobset(serde_json::from_value(jobset).unwrap(), false);
            model
        };
        let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
        let engine = Engine::new(Settings::default(), WriteBudget::default(), metrics, vec!["".into()]);
        Self { models: jobsets.into_iter().map(model).collect(), engine, now: Duration::ZERO, replies: BTreeMap::new() }
    }

    fn clock(&self) -> Now {
        Now { wall: Timestamp::UNIX_EPOCH + self.now, monotonic: self.now }
    }

    fn list(&mut self, watch: Watch) {
        self.engine.on_update(model::list(&self.models, watch), self.clock());
    }

    /// `hangs` says for how long a request goes unanswered and without effect, if it does.
    fn run_until(&mut self, is_done: impl Fn(&[Model]) -> bool, mut hangs: impl FnMut(&Request) -> Option<Duration>) {
        while !is_done(&self.models) {
            assert!(self.now < Duration::from_mins(5), "it never gets there");
            for (_, watch) in self.engine.take_watch_changes().start {
                self.list(watch);
            }
            let next_reply = self.replies.keys().next().map(|(at, _)| *at);
            self.now = self
                .now
                .max(self.engine.next_poll().into_iter().chain(next_reply).min().expect("nothing more happens"));
            if next_reply.is_some_and(|at| at <= self.now) {
                let ((_, id), reply) = self.replies.pop_first().unwrap();
                self.engine.on_reply(id, &reply, self.clock());
            }
            for (id, request) in self.engine.poll(self.clock()) {
                let (delay, reply) = match hangs(&request) {
                    Some(delay) => (delay, Reply::default()),
                    None => (
                        ROUND_TRIP,
                        self.models.iter_mut().find(|each| each.is_meant_by(&request)).unwrap().handle(&request),
                    ),
                };
                self.replies.insert((self.now + delay, id), reply);
            }
            for abandoned in self.engine.take_abandoned(self.clock()) {
                self.replies.retain(|(_, id), _| *id != abandoned);
                self.replies.insert((self.now, abandoned), Reply::default());
            }
        }
    }
}

fn creates_a_job(request: &Request) -> bool {
    request.method == Method::POST && request.path.ends_with("/jobs")
}

#[test]
fn a_job_that_is_left_to_the_watch_is_named_in_the_status() {
    let stage = fixtures::stage("a", 1);
    let mut episode = Episode::new([("default", fixtures::jobset("js", [stage]))]);
    let says_why = |models: &[Model]| {
        let message = models[0].jobset.as_ref().unwrap().status.as_ref().and_then(|status| status.message.as_ref());
        message.is_some_and(|message| message.contains("cannot create") && message.contains("js-a-0"))
    };
    episode.run_until(says_why, |request| request.path.contains("/batch/").then_some(ROUND_TRIP));
    assert!(episode.now < Duration::from_secs(30), "{:?}", episode.now);
}

/// Has 100 Jobs to make, beside JobSets whose creations hang in the given namespaces.
fn time_beside_hanging(namespaces: impl Iterator<Item = &'static str>) -> Duration {
    let jobset = |name: &str, replicas| fixtures::jobset(name, [fixtures::stage("a", replicas)]);
    let hanging = namespaces.zip(100..).map(|(namespace, number)| (namespace, jobset(&format!("h{number}"), 50)));
    let mut episode = Episode::new(hanging.chain([("other", jobset("js", 100))]));
    let hangs = |request: &Request| {
        (creates_a_job(request) && request.path.contains("/hanging")).then_some(Duration::from_secs(30))
    };
    episode.run_until(|models| models.last().unwrap().jobs.len() == 100, hangs);
    episode.now
}

#[test]
fn namespaces_whose_webhooks_hang_starve_no_other() {
    let namespaces = (0..200).map(|number| &*format!("hanging-{number}").leak());
    for (count, jobsets_in_each, seconds) in [(1, 60, 1), (10, 3, 1), (16, 2, 4), (200, 1, 10)] {
        let time = time_beside_hanging(namespaces.clone().take(count).cycle().take(count * jobsets_in_each));
        assert!(time < Duration::from_secs(seconds), "{count} namespaces: {time:?}");
    }
}

#[test]
fn jobs_that_a_restore_of_etcd_has_taken_are_made_again() {
    let mut episode = Episode::new([("default", fixtures::jobset("js", [fixtures::stage("a", 2)]))]);
    let backup = episode.models.clone();
    let version = backup[0].store.version.get();
    let is_up = |models: &[Model]| models[0].jobs.len() == 2 && models[0].jobset.as_ref().unwrap().status.is_some();
    episode.run_until(is_up, |_| None);
    episode.list(Watch::Jobs);

    episode.models = backup;
    episode.models[0].store.version.set(version);
    episode.list(Watch::Jobs);
    episode.run_until(is_up, |_| None);
    assert!(episode.now < Duration::from_secs(1), "{:?}", episode.now);
}
