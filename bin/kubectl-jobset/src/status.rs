//! `status`.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use jobset_api::wait::Waiter;
use jobset_api::{JobSet, Progress};
use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::cli::Form;
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::follow;
use crate::output::{self, ListWriter, Size};
use crate::targets::{self, AT_ONCE, Selection, Target};
use crate::view::{self, Screen};

/// The clocks on the screen move even when the JobSet does not.
pub(crate) const REDRAW: Duration = Duration::from_secs(1);
/// The screen stands still while the Jobs are listed.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn run(mut selection: Selection, watch: bool, form: &Form) -> Result<Exit> {
    if watch && *form == Form::Text && selection.targets.len() == 1 {
        let target = selection.targets.remove(0);
        show_until_the_end(target.home, target.jobset).await?;
    } else if watch {
        return print_changes(&selection, form).await;
    } else {
        print_once(&selection, form).await?;
    }
    Ok(selection.exit)
}

/// The status has no count of pods, so that comes from the Jobs. It is left out if they cannot be listed.
async fn progress_with_pods(home: &Cluster, jobset: &JobSet) -> Progress {
    with_pods(jobset, home.jobs_of(jobset).await.ok().as_deref())
}

fn with_pods(jobset: &JobSet, jobs: Option<&[Job]>) -> Progress {
    jobs.into_iter().fold(Progress::of(jobset), Progress::with_jobs)
}

async fn print_once(selection: &Selection, form: &Form) -> Result<()> {
    let mut list = if form.is_data() && !selection.is_single { Some(ListWriter::new(form)) } else { None };
    let read = async |target: &Target| progress_with_pods(&target.home, &target.jobset).await;
    let mut all = pin!(stream::iter(&selection.targets).map(read).buffered(AT_ONCE).enumerate());
    while let Some((position, progress)) = all.next().await {
        let jobset = &selection.targets[position].jobset;
        if let Some(list) = &mut list {
            list.add(&data(jobset, &progress, selection))?;
            continue;
        }
        if position > 0 {
            output::print("")?;
        }
        print(jobset, &progress, selection, form)?;
    }
    list.map_or(Ok(()), ListWriter::finish)
}

fn data(jobset: &JobSet, progress: &Progress, selection: &Selection) -> Value {
    let mut data = json!(progress);
    if !selection.is_single {
        data["name"] = jobset.name().into();
        data["namespace"] = json!(jobset.metadata.namespace);
    }
    data
}

fn print(jobset: &JobSet, progress: &Progress, selection: &Selection, form: &Form) -> Result<()> {
    if form.is_data() {
        return output::print_data(&data(jobset, progress, selection), form);
    }
    // What is printed once may scroll, so only the width counts.
    let room = output::terminal().map(|size| Size { rows: usize::MAX, ..size });
    output::print(view::tree(jobset, progress, selection.spans_namespaces, room).join("\n"))
}

async fn print_changes(selection: &Selection, form: &Form) -> Result<Exit> {
    let mut exit = selection.exit;
    let mut shown: HashMap<usize, Option<Progress>> =
        (0..selection.targets.len()).map(|position| (position, None)).collect();
    let mut versions = follow::versions(&selection.targets, Duration::from_secs(2));
    while !shown.is_empty() {
        let Some((position, version)) = versions.next().await else { break };
        let Some(last) = shown.get_mut(&position) else { continue };
        let jobset = match version {
            Ok(jobset) => jobset,
            Err(error) => {
                shown.remove(&position);
                exit = targets::report(anyhow::Error::new(error).context(selection.targets[position].title.clone()))?;
                continue;
            }
        };
        let progress = Some(Progress::of(&jobset));
        if *last != progress {
            *last = progress;
            output::begin_document(form)?;
            let progress = progress_with_pods(&selection.targets[position].home, &jobset).await;
            print(&jobset, &progress, selection, form)?;
        }
        if jobset.terminal_state().is_some() {
            shown.remove(&position);
        }
    }
    Ok(exit)
}

async fn show_until_the_end(home: Cluster, mut jobset: JobSet) -> Result<()> {
    let mut versions = pin!(Waiter::starting_from(home.api(), jobset.clone()).versions());
    let mut view = LiveView::new(home);
    loop {
        view.show(&jobset).await?;
        match tokio::time::timeout(REDRAW, versions.next()).await {
            Ok(Some(version)) => jobset = version?,
            Ok(None) => return Ok(()),
            Err(_) => {}
        }
    }
}

/// One JobSet on the screen, with its pods counted again from time to time.
pub(crate) struct LiveView {
    home: Cluster,
    screen: Screen,
    jobs: Option<Vec<Job>>,
    list_again_at: Instant,
}

impl LiveView {
    pub(crate) fn new(home: Cluster) -> Self {
        Self { home, screen: Screen::default(), jobs: None, list_again_at: Instant::now() }
    }

    pub(crate) async fn show(&mut self, jobset: &JobSet) -> Result<()> {
        let began = Instant::now();
        if began >= self.list_again_at || jobset.terminal_state().is_some() {
            self.jobs = tokio::time::timeout(LIST_TIMEOUT, self.home.jobs_of(jobset)).await.ok().and_then(Result::ok);
            // A JobSet with thousands of Jobs is listed less often, to spare the API server.
            self.list_again_at = began + REDRAW + began.elapsed() * 30;
        }
        self.screen.show(jobset, with_pods(jobset, self.jobs.as_deref()))
    }
}
