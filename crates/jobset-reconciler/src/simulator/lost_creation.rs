//! A race too rare for the fixed seeds: a creation gets no answer, and its Job is then not found.

use std::time::Duration;

use http::Method;
use jobset_testkit::fixtures::{self, Edit};
use k8s_openapi::jiff::Timestamp;

use super::model::{Model, Stream};
use crate::execute::{Engine, Now, Reply};
use crate::metrics::Metrics;
use crate::{Settings, WriteBudget};

/// How long after giving up on the first creation the second is sent, while the Jobs' watch is silent.
fn pause_before_second_creation(ttl: Option<i32>, unanswered_for: Duration) -> Duration {
    let stage = fixtures::stage("a", 1).with("/template/spec/ttlSecondsAfterFinished", ttl);
    let jobset = fixtures::jobset("js", [stage]).with("/metadata/namespace", "default").with("/metadata/uid", "own");
    let mut model = Model::default();
    model.store_jobset(serde_json::from_value(jobset).unwrap(), false);
    let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
    let mut engine = Engine::new(Settings::default(), WriteBudget::default(), metrics, &["".into()]);
    let clock = |monotonic| Now { wall: Timestamp::UNIX_EPOCH + monotonic, monotonic };
    for stream in Stream::ALL.into_iter().filter(|stream| *stream != Stream::Pods) {
        engine.on_update(model.list(stream), clock(Duration::ZERO));
    }
    let (mut now, mut gave_up_at) = (Duration::ZERO, None);
    loop {
        now = now.max(engine.next_poll().expect("the Job is never created"));
        for (id, request) in engine.poll(clock(now)) {
            let reply = match (request.method == Method::POST && request.path.contains("/jobs"), gave_up_at) {
                (true, Some(gave_up_at)) => return now.saturating_sub(gave_up_at),
                (true, None) => {
                    now += unanswered_for;
                    gave_up_at = Some(now);
                    Reply::default()
                }
                (false, _) => model.handle(&request),
            };
            engine.on_reply(id, &reply, clock(now));
        }
    }
}

#[test]
fn a_job_that_had_the_time_to_run_and_expire_is_left_to_the_watch() {
    // The Job's TTL, the milliseconds without an answer, and the whole seconds until the next try.
    let table =
        [(None, 35_000, 0), (Some(600), 35_000, 0), (Some(0), 50, 0), (Some(0), 2000, 60), (Some(30), 35_000, 60)];
    for (ttl, unanswered_for, seconds) in table {
        let pause = pause_before_second_creation(ttl, Duration::from_millis(unanswered_for));
        assert_eq!(pause.as_secs(), seconds, "TTL {ttl:?}, after {unanswered_for} ms");
    }
}
