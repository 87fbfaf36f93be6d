//! `logs`.

use std::collections::{HashSet, VecDeque};
use std::pin::pin;

use anyhow::{Result, ensure};
use futures::stream::FuturesUnordered;
use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt};
use jobset_api::keys;
use jobset_api::wait::Waiter;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::api::{ListParams, LogParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};

use crate::cli::LogOptions;
use crate::cluster::{self, Cluster};
use crate::output::{self, Colour, safe};

/// A longer line is printed in pieces.
const MAX_LINE: u64 = 1 << 20;

/// One run of one container.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Run {
    pod_uid: String,
    pod: String,
    container: String,
    number: i32,
    /// The container is waiting to run again.
    is_previous: bool,
}

pub(crate) async fn run(cluster: &Cluster, options: &LogOptions) -> Result<()> {
    let jobset = cluster.get(&options.name).await?;
    let stages: Vec<&str> = jobset.spec.replicated_jobs.iter().map(|each| each.name.as_str()).collect();
    let mut selector = vec![format!("{}={}", keys::JOBSET_NAME, options.name)];
    if let Some(stage) = &options.replicated_job {
        ensure!(
            stages.contains(&stage.as_str()),
            "{} has no ReplicatedJob {stage}; it has {}",
            options.name,
            stages.join(", ")
        );
        selector.push(format!("{}={stage}", keys::REPLICATED_JOB_NAME));
    }
    selector.extend(options.selector.clone());
    let (pods, selector): (Api<Pod>, _) = (cluster.api(), selector.join(","));
    let existing = async || {
        let position = |pod: &Pod| {
            stages.iter().position(|stage| pod.labels().get(keys::REPLICATED_JOB_NAME).is_some_and(|own| own == stage))
        };
        let mut found = cluster::list(&pods, ListParams::default().labels(&selector), |pod| {
            Some((position(&pod), runs(&pod, options)))
        })
        .await?;
        found.sort_by_key(|(position, _)| *position);
        anyhow::Ok(found.into_iter().flat_map(|(_, runs)| runs).collect::<Vec<_>>())
    };
    let mut queue = Queue::default();
    queue.add(existing().await?);

    if options.follow && jobset.terminal_state().is_none() {
        let mut ended = pin!(Waiter::new(cluster.api(), &options.name).versions().count());
        let mut changes = pin!(
            watcher(pods.clone(), watcher::Config::default().labels(&selector)).default_backoff().applied_objects()
        );
        let (mut streams, mut has_warned) = (FuturesUnordered::new(), false);
        loop {
            let room = options.max_log_requests.get() - streams.len();
            streams.extend(
                std::iter::from_fn(|| queue.waiting.pop_front()).take(room).map(|run| copy(&pods, run, options, true)),
            );
            if !queue.waiting.is_empty() && !std::mem::replace(&mut has_warned, true) {
                eprintln!(
                    "warning: only {} containers are followed at once; narrow the choice, or raise --max-log-requests",
                    streams.len()
                );
            }
            tokio::select! {
                Some(Ok(pod)) = changes.next() => queue.add(runs(&pod, options)),
                Some(outcome) = streams.next() => outcome?,
                _ = &mut ended => break,
            }
        }
        while let Some(outcome) = streams.next().await {
            outcome?;
        }
        queue.add(existing().await?);
    }
    if queue.seen.is_empty() {
        eprintln!("No container has started; `kubectl jobset explain {}` says why.", options.name);
    }
    for run in queue.waiting {
        copy(&pods, run, options, false).await?;
    }
    Ok(())
}

#[derive(Default)]
struct Queue {
    seen: HashSet<Run>,
    waiting: VecDeque<Run>,
}

impl Queue {
    fn add(&mut self, runs: Vec<Run>) {
        self.waiting.extend(runs.into_iter().filter(|run| self.seen.insert(Run { is_previous: false, ..run.clone() })));
    }
}

fn runs(pod: &Pod, options: &LogOptions) -> Vec<Run> {
    let statuses = pod
        .status
        .iter()
        .flat_map(|status| [&status.init_container_statuses, &status.container_statuses])
        .flatten()
        .flatten();
    let run = |status: &ContainerStatus| {
        let is_previous = status.state.as_ref()?.waiting.is_some();
        let has_run = !is_previous || status.last_state.as_ref()?.terminated.is_some();
        let (pod_uid, container) = (pod.uid().unwrap_or_default(), status.name.clone());
        has_run.then(|| Run { pod_uid, pod: pod.name_any(), container, number: status.restart_count, is_previous })
    };
    statuses
        .filter(|status| options.container.as_ref().is_none_or(|name| *name == status.name))
        .filter_map(run)
        .collect()
}

/// One pod's trouble is reported and does not stop the others; only a closed output is an error.
async fn copy(pods: &Api<Pod>, run: Run, options: &LogOptions, follow: bool) -> Result<()> {
    let tail_lines = options.tail.map(Into::into);
    let params = LogParams {
        container: Some(run.container.clone()),
        follow: follow && !run.is_previous,
        tail_lines,
        ..LogParams::default()
    };
    let prefix = safe(&format!("[{}/{}]", run.pod, run.container));
    let warn = |error: anyhow::Error| eprintln!("{prefix} warning: {}", output::describe(&error));
    let Ok(stream) = pods.log_stream(&run.pod, &params).await.map_err(|error| warn(error.into())) else {
        return Ok(());
    };
    let (mut stream, mut line, painted) = (pin!(stream), Vec::new(), Colour::Dim.paint(&prefix));
    while let Ok(1..) =
        stream.as_mut().take(MAX_LINE).read_until(b'\n', &mut line).await.map_err(|error| warn(error.into()))
    {
        let text = String::from_utf8_lossy(&line);
        let columns: Vec<String> = text
            .trim_end_matches(['\r', '\n'])
            .split('\t')
            .map(|part| jobset_syntax::one_line(part, usize::MAX))
            .collect();
        output::print(format!("{painted} {}", columns.join("\t")))?;
        line.clear();
    }
    Ok(())
}
