//! Connects the engine to a cluster and a clock.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{AbortHandle, BoxStream, FuturesUnordered, SelectAll, abortable};
use futures::{FutureExt, StreamExt};
use jobset_api::keys;
use k8s_openapi::jiff::Timestamp;
use kube::Client;
use tokio::time::{Instant, sleep_until, timeout};

use super::request::Resource;
use super::{Now, Reply, Request, chain};
use crate::Reconciler;
use crate::observe::watch::{Collection, watch};
use crate::observe::{Companion, Key, Update};

/// Longer than an admission webhook may take.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);
/// How much that is already waiting is taken in before planning.
const BATCH: usize = 256;

pub(crate) async fn run(reconciler: Reconciler, shutdown: impl Future) {
    let Reconciler { client, namespaces, label_selector, mut engine, readiness } = reconciler;
    let started = Instant::now();
    let now = || Now { wall: Timestamp::now(), monotonic: started.elapsed() };
    let mut updates: SelectAll<_> =
        namespaces.iter().flat_map(|scope| watches(&client, scope, label_selector.as_deref())).collect();
    let mut pod_watches: HashMap<Key, AbortHandle> = HashMap::new();
    let mut replies = FuturesUnordered::new();
    let (mut shutdown, mut timer) = (pin!(shutdown), pin!(sleep_until(started)));
    loop {
        replies.extend(
            engine.poll(now()).into_iter().map(|(id, request)| send(&client, request).map(move |reply| (id, reply))),
        );
        for (key, wanted) in engine.take_pod_watch_changes() {
            pod_watches.remove(&key).inspect(AbortHandle::abort);
            if wanted {
                let (pods, handle) = abortable(watch_pods(&client, key.clone()));
                updates.push(pods.boxed());
                pod_watches.insert(key, handle);
            }
        }
        readiness.set(engine.is_synced());
        let next_poll = engine.next_poll().map(|at| started + at);
        if let Some(at) = next_poll.filter(|at| *at != timer.deadline()) {
            timer.as_mut().reset(at);
        }
        tokio::select! {
            biased;
            _ = &mut shutdown => break,
            Some((id, reply)) = replies.next() => engine.on_reply(id, &reply, now()),
            Some(update) = updates.next() => engine.on_update(update, now()),
            () = &mut timer, if next_poll.is_some() => {}
        }
        for (id, reply) in std::iter::from_fn(|| replies.next().now_or_never()?) {
            engine.on_reply(id, &reply, now());
        }
        for update in std::iter::from_fn(|| updates.next().now_or_never()?).take(BATCH) {
            engine.on_update(update, now());
        }
    }
    readiness.set(false);
    // So that a successor's first list shows whatever these wrote.
    let _ = timeout(SHUTDOWN_GRACE, replies.count()).await;
}

fn watches(client: &Client, scope: &Arc<str>, label_selector: Option<&str>) -> [BoxStream<'static, Update>; 4] {
    let collection = |resource: Resource, label_selector: Option<&str>| Collection {
        path: resource.path(scope),
        label_selector: label_selector.map(str::to_owned),
        metadata_only: matches!(resource, Resource::Services | Resource::Claims),
    };
    let companions = |kind: Companion, selector| {
        let scope = Arc::clone(scope);
        let changes = watch(client.clone(), collection(kind.into(), selector));
        changes.map(move |change| Update::Companions(Arc::clone(&scope), kind, change)).boxed()
    };
    let (of_jobsets, of_jobs) = (Arc::clone(scope), Arc::clone(scope));
    let jobsets = watch(client.clone(), collection(Resource::JobSets, label_selector));
    let jobs = watch(client.clone(), collection(Resource::Jobs, Some(keys::JOBSET_NAME)));
    [
        jobsets.map(move |change| Update::JobSets(Arc::clone(&of_jobsets), change)).boxed(),
        jobs.map(move |change| Update::Jobs(Arc::clone(&of_jobs), change)).boxed(),
        // All of them: upstream's Services carry no label, and a user may bring their own.
        companions(Companion::Service, None),
        companions(Companion::Claim, Some(keys::JOBSET_NAME)),
    ]
}

/// One watch for each JobSet that needs it, since no label sets its pods apart from the rest.
fn watch_pods(client: &Client, key: Key) -> impl futures::Stream<Item = Update> + use<> {
    let label_selector = Some(format!("{}={}", keys::JOBSET_NAME, key.name()));
    let collection = Collection { path: Resource::Pods.path(key.namespace()), label_selector, metadata_only: false };
    watch(client.clone(), collection).map(move |change| Update::Pods(key.clone(), change))
}

pub(crate) async fn send(client: &Client, request: Request) -> Reply {
    let exchange = async {
        let (head, body) = client.send(request.into_http().map_err(kube::Error::HttpError)?).await?.into_parts();
        let retry_after =
            head.headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let (code, retry_after) = (head.status.as_u16(), retry_after.map(Duration::from_secs));
        Ok::<_, kube::Error>(Reply { code, body: body.collect_bytes().await?, retry_after })
    };
    match timeout(REQUEST_TIMEOUT, exchange).await {
        Ok(reply) => reply.unwrap_or_else(|error| Reply::lost(chain(&error))),
        Err(_) => Reply::lost("the API server did not answer in time".to_owned()),
    }
}
