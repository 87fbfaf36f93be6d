//! `logs`: choosing the containers, and reading each of them once.

mod attempt;
mod cursor;
mod printer;
mod reader;
mod source;

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::pin::pin;

use anyhow::{Context as _, Result, bail, ensure};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt, future};
use jobset_api::wait::{WaitError, Waiter};
use jobset_api::{JobSet, keys};
use jobset_syntax::json::text;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ListParams;
use kube::runtime::{WatchStreamExt, watcher};

use self::printer::Printer;
use self::reader::{Context, Reader};
use self::source::{Source, State};
use crate::cli::LogOptions;
use crate::cluster::{Cluster, is_refusal};
use crate::exit::Exit;
use crate::explain::pods::containers;
use crate::targets;

struct Logs<'a> {
    cluster: &'a Cluster,
    jobset: &'a JobSet,
    context: &'a Context<'a>,
    selector: String,
    seen: HashSet<Source>,
    exit: Exit,
}

pub(crate) async fn run(cluster: &Cluster, options: &LogOptions) -> Result<Exit> {
    let name = &options.name;
    let jobset = cluster.get(name).await?;
    let is_live = options.follow && jobset.terminal_state().is_none();
    let restarts = jobset.status.as_ref().map_or(0, |status| i64::from(status.restarts));
    let attempt = options.attempt.map(i64::from);
    ensure!(attempt <= Some(restarts), "the latest attempt of {name} is {restarts}");
    let context = Context {
        pods: cluster.api(),
        options,
        printer: Printer::new(options.prefix),
        is_live: Cell::new(is_live),
        wants_latest_attempt: attempt == Some(restarts),
    };
    let selector = selector(&jobset, options)?;
    let mut logs =
        Logs { cluster, jobset: &jobset, context: &context, selector, seen: HashSet::new(), exit: Exit::Success };
    logs.check_container().await?;

    let mut readers = logs.readers_of_listed_pods(false).await?;
    if let Some(attempt) = attempt {
        let uid = jobset.uid().unwrap_or_default();
        logs.selector = format!("{}={uid},{}={attempt}", keys::KEPT_FOR, keys::KEPT_FROM_ATTEMPT);
        readers.extend(logs.readers_of_listed_pods(false).await?);
    }
    if is_live {
        logs.follow(readers).await?;
        // The watch of the pods can be behind that of the JobSet.
        readers = logs.readers_of_listed_pods(true).await?;
    }
    for reader in readers {
        logs.note(reader.copy().await)?;
    }
    context.printer.finish()?;
    if let Some(attempt) = options.attempt.filter(|_| logs.seen.is_empty()) {
        bail!(
            "no pod of attempt {attempt} is left; the annotation {} keeps those that cause restarts",
            keys::KEEP_FAILED_PODS
        );
    }
    if logs.seen.is_empty() && options.previous {
        bail!("no container has restarted in its pod; `kubectl jobset history {name}` shows the earlier attempts");
    }
    ensure!(!logs.seen.is_empty(), "no container has a log; `kubectl jobset explain {name}` says why");
    Ok(logs.exit)
}

fn selector(jobset: &JobSet, options: &LogOptions) -> Result<String> {
    let name = jobset.name();
    let stages: Vec<&str> = jobset.spec.replicated_jobs.iter().map(|each| each.name.as_str()).collect();
    let mut selector = vec![format!("{}={name}", keys::JOBSET_NAME)];
    if let Some(stage) = &options.replicated_job {
        ensure!(stages.contains(&stage.as_str()), "{name} has no ReplicatedJob {stage}; it has {}", stages.join(", "));
        selector.push(format!("{}={stage}", keys::REPLICATED_JOB_NAME));
    }
    selector.extend(options.selector.clone());
    Ok(selector.join(","))
}

/// Each followed container takes a connection, and the usual limit is 1,024 open files.
#[cfg(unix)]
fn allow_many_connections() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const PLENTY: u64 = 1 << 16;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(PLENTY);
    // If this is refused, each stream that cannot be opened says so.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
}

impl<'a> Logs<'a> {
    /// A webhook may add a container that no template has, so the pods have a say too.
    async fn check_container(&self) -> Result<()> {
        let options = self.context.options;
        let Some(wanted) = &options.container else { return Ok(()) };
        let mut names = BTreeSet::new();
        for stage in &self.jobset.spec.replicated_jobs {
            if options.replicated_job.as_ref().is_none_or(|chosen| *chosen == stage.name) {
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
        ensure!(known.contains(wanted), "{} has no container {wanted}; it has {}", options.name, known.join(", "));
        Ok(())
    }

    /// In the order of the stages. `are_new` says that they started after the command did.
    async fn readers_of_listed_pods(&mut self, are_new: bool) -> Result<Vec<Reader<'a>>> {
        let stages = &self.jobset.spec.replicated_jobs;
        let of_pod = |pod: Pod| {
            let stage = pod.labels().get(keys::REPLICATED_JOB_NAME);
            Some((stages.iter().position(|each| Some(&each.name) == stage), self.sources(&pod)))
        };
        let mut found = self.cluster.list(ListParams::default().labels(&self.selector), of_pod).await?;
        found.sort_by_key(|(position, _)| *position);
        Ok(self.readers_of_unseen(found.into_iter().flat_map(|(_, sources)| sources), are_new))
    }

    fn sources(&self, pod: &Pod) -> Vec<(Source, State)> {
        let LogOptions { container, previous, attempt, .. } = self.context.options;
        let is_kept = attempt.is_some() && self.jobset.owns(&pod.metadata);
        if !is_kept && !self.jobset.is_source_of(&pod.metadata) {
            return Vec::new();
        }
        // Only a supervised pod outlives the attempt that it was made for.
        let label = if is_kept { keys::KEPT_FROM_ATTEMPT } else { keys::RESTART_ATTEMPT };
        let made_for: Option<u32> = pod.labels().get(label).and_then(|number| number.parse().ok());
        let is_wanted = |(source, _): &(Source, State)| {
            attempt.is_none() || made_for == *attempt || (source.is_supervised && made_for < *attempt)
        };
        let chosen = containers(pod).filter(|status| container.as_ref().is_none_or(|name| *name == status.name));
        chosen.filter_map(|status| Source::of(pod, status, *previous)).filter(is_wanted).collect()
    }

    fn readers_of_unseen(
        &mut self,
        sources: impl IntoIterator<Item = (Source, State)>,
        are_new: bool,
    ) -> Vec<Reader<'a>> {
        let mut readers = Vec::new();
        for (source, state) in sources {
            let is_unseen = self.seen.insert(source.clone());
            if is_unseen {
                readers.push(Reader::new(self.context, self.seen.len(), source, state, are_new));
            }
        }
        readers
    }

    /// Returns once the JobSet has ended, and each log with it.
    async fn follow(&mut self, first: Vec<Reader<'a>>) -> Result<()> {
        #[cfg(unix)]
        allow_many_connections();
        let versions = Waiter::starting_from(self.cluster.api(), self.jobset.clone()).versions();
        let mut end = pin!(versions.try_for_each(|_| future::ok(())));
        let watch = watcher(self.cluster.api::<Pod>(), watcher::Config::default().labels(&self.selector));
        let mut changes = pin!(watch.default_backoff().applied_objects());
        let mut copies: FuturesUnordered<_> = first.into_iter().map(Reader::copy).collect();
        loop {
            if let Some(limit) = self.context.options.max_log_requests {
                let count = copies.len();
                ensure!(
                    count <= limit.get(),
                    "there are {count} containers to follow, and --max-log-requests is {limit}"
                );
            }
            tokio::select! {
                Some(change) = changes.next() => match change {
                    Ok(pod) => copies.extend(self.readers_of_unseen(self.sources(&pod), true).into_iter().map(Reader::copy)),
                    Err(error) if is_refusal(&error) => return Err(error).context("cannot watch for new pods"),
                    Err(_) => {}
                },
                Some(outcome) = copies.next() => self.note(outcome)?,
                outcome = &mut end => match outcome {
                    Ok(()) | Err(WaitError::Deleted | WaitError::Replaced) => break,
                    Err(error) => return Err(error.into()),
                },
            }
        }
        self.context.is_live.set(false);
        while let Some(outcome) = copies.next().await {
            self.note(outcome)?;
        }
        Ok(())
    }

    /// One container's trouble does not stop the others, but the command fails in the end.
    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        if let Err(error) = outcome {
            self.exit = targets::report(error)?;
        }
        Ok(())
    }
}
