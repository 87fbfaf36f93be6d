//! `logs`.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::pin::pin;

use anyhow::{Result, ensure};
use futures::stream::FuturesUnordered;
use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt};
use jobset_api::wait::Waiter;
use jobset_api::{JobSet, keys};
use jobset_syntax::json::text;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::ResourceExt;
use kube::api::{ListParams, LogParams};
use kube::runtime::{WatchStreamExt, watcher};

use crate::cli::LogOptions;
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::explain::pods::containers;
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
    is_over: bool,
}

/// The runs whose logs are still to be printed.
#[derive(Default)]
struct Queue {
    seen: HashSet<Run>,
    waiting: VecDeque<Run>,
}

struct Logs<'a> {
    cluster: &'a Cluster,
    options: &'a LogOptions,
    stages: Vec<&'a str>,
    selector: String,
}

pub(crate) async fn run(cluster: &Cluster, options: &LogOptions) -> Result<Exit> {
    let name = &options.name;
    let jobset = cluster.get(name).await?;
    let stages: Vec<&str> = jobset.spec.replicated_jobs.iter().map(|each| each.name.as_str()).collect();
    let mut selector = vec![format!("{}={name}", keys::JOBSET_NAME)];
    if let Some(stage) = &options.replicated_job {
        ensure!(stages.contains(&stage.as_str()), "{name} has no ReplicatedJob {stage}; it has {}", stages.join(", "));
        selector.push(format!("{}={stage}", keys::REPLICATED_JOB_NAME));
    }
    selector.extend(options.selector.clone());
    let logs = Logs { cluster, options, stages, selector: selector.join(",") };
    logs.check_container(&jobset).await?;

    let mut queue = Queue::default();
    queue.add(logs.existing_runs().await?);
    if options.follow && jobset.terminal_state().is_none() {
        logs.follow(&mut queue).await?;
        queue.add(logs.existing_runs().await?);
    }
    if queue.seen.is_empty() && options.previous {
        eprintln!("No container has restarted in its pod; `kubectl jobset history {name}` shows the earlier attempts.");
    } else if queue.seen.is_empty() {
        eprintln!("No container has started; `kubectl jobset explain {name}` says why.");
    }
    for run in queue.waiting {
        logs.copy(run, false).await?;
    }
    Ok(Exit::Success)
}

impl Queue {
    fn add(&mut self, runs: Vec<Run>) {
        for run in runs {
            let is_new = self.seen.insert(Run { is_over: false, ..run.clone() });
            if is_new {
                self.waiting.push_back(run);
            }
        }
    }
}

impl Logs<'_> {
    /// A webhook may add a container that no template has, so the pods have a say too.
    async fn check_container(&self, jobset: &JobSet) -> Result<()> {
        let Some(wanted) = &self.options.container else { return Ok(()) };
        let mut names = BTreeSet::new();
        for stage in &jobset.spec.replicated_jobs {
            if self.options.replicated_job.as_ref().is_none_or(|chosen| *chosen == stage.name) {
                let template = stage.template.to_json();
                let declared = jobset_syntax::pod::containers(&template["spec"]["template"]["spec"]);
                names.extend(declared.map(|container| text(&container["name"]).to_owned()));
            }
        }
        if !names.contains(wanted) {
            let of_pod = |pod: Pod| Some(containers(&pod).map(|container| container.name.clone()).collect::<Vec<_>>());
            names.extend(self.cluster.list(ListParams::default().labels(&self.selector), of_pod).await?.concat());
        }
        let known = Vec::from_iter(names);
        ensure!(known.contains(wanted), "{} has no container {wanted}; it has {}", jobset.name(), known.join(", "));
        Ok(())
    }

    /// In the order of the stages.
    async fn existing_runs(&self) -> Result<Vec<Run>> {
        let of_pod = |pod: Pod| {
            let stage = pod.labels().get(keys::REPLICATED_JOB_NAME).map(String::as_str);
            Some((self.stages.iter().position(|each| Some(*each) == stage), self.runs(&pod)))
        };
        let mut found = self.cluster.list(ListParams::default().labels(&self.selector), of_pod).await?;
        found.sort_by_key(|(position, _)| *position);
        Ok(found.into_iter().flat_map(|(_, runs)| runs).collect())
    }

    fn runs(&self, pod: &Pod) -> Vec<Run> {
        let run = |status: &ContainerStatus| {
            let is_over = status.state.as_ref()?.waiting.is_some();
            let ran_before = status.last_state.as_ref().is_some_and(|last| last.terminated.is_some());
            if (is_over || self.options.previous) && !ran_before {
                return None;
            }
            let pod_uid = pod.uid().unwrap_or_default();
            Some(Run {
                pod_uid,
                pod: pod.name_any(),
                container: status.name.clone(),
                number: status.restart_count,
                is_over,
            })
        };
        let is_chosen =
            |status: &&ContainerStatus| self.options.container.as_ref().is_none_or(|name| *name == status.name);
        containers(pod).filter(is_chosen).filter_map(run).collect()
    }

    /// Returns once the JobSet has ended.
    async fn follow(&self, queue: &mut Queue) -> Result<()> {
        let mut ended = pin!(Waiter::new(self.cluster.api(), &self.options.name).versions().count());
        let watch = watcher(self.cluster.api::<Pod>(), watcher::Config::default().labels(&self.selector));
        let mut changes = pin!(watch.default_backoff().applied_objects());
        let mut streams = FuturesUnordered::new();
        let mut has_warned = false;
        let limit = self.options.max_log_requests.get();
        loop {
            let room = (limit - streams.len()).min(queue.waiting.len());
            streams.extend(queue.waiting.drain(..room).map(|run| self.copy(run, true)));
            if !queue.waiting.is_empty() && !has_warned {
                has_warned = true;
                eprintln!(
                    "warning: only {limit} containers are followed at once; narrow the choice, or raise --max-log-requests"
                );
            }
            tokio::select! {
                Some(Ok(pod)) = changes.next() => queue.add(self.runs(&pod)),
                Some(outcome) = streams.next() => outcome?,
                _ = &mut ended => break,
            }
        }
        while let Some(outcome) = streams.next().await {
            outcome?;
        }
        Ok(())
    }

    /// One pod's trouble is reported and does not stop the others; only a closed output is an error.
    async fn copy(&self, run: Run, follow: bool) -> Result<()> {
        let prefix = safe(&format!("[{}/{}]", run.pod, run.container));
        match self.copy_lines(&run, follow, &Colour::DIM.paint(&prefix)).await {
            Err(error) if !output::is_closed(&error) => eprintln!("{prefix} warning: {}", output::describe(&error)),
            outcome => outcome?,
        }
        Ok(())
    }

    async fn copy_lines(&self, run: &Run, follow: bool, prefix: &str) -> Result<()> {
        let LogOptions { tail, previous, since, timestamps, .. } = *self.options;
        let since = since.filter(|since| !since.is_zero());
        let params = LogParams {
            container: Some(run.container.clone()),
            follow: follow && !run.is_over,
            tail_lines: tail.map(Into::into),
            since_seconds: since.map(|since| since.as_secs().max(1).try_into()).transpose()?,
            previous,
            timestamps,
            ..LogParams::default()
        };
        let mut stream = pin!(self.cluster.api::<Pod>().log_stream(&run.pod, &params).await?);
        let mut line = Vec::new();
        loop {
            line.clear();
            stream.as_mut().take(MAX_LINE).read_until(b'\n', &mut line).await?;
            if line.is_empty() {
                return Ok(());
            }
            let text = String::from_utf8_lossy(&line);
            let columns =
                text.trim_end_matches(['\r', '\n']).split('\t').map(|part| jobset_syntax::one_line(part, usize::MAX));
            output::print(format!("{prefix} {}", columns.collect::<Vec<_>>().join("\t")))?;
        }
    }
}
