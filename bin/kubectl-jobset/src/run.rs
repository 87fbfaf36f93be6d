//! `run`: applying manifests, and following their JobSets to their ends.

use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use jobset_api::wait::{WaitError, Waiter};
use jobset_api::{JobSet, Phase};
use tokio::time::timeout;

use crate::cli::{DryRun, RunOptions};
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::status::{LiveView, REDRAW};
use crate::{explain, files, lint, output};

/// A JobSet that is being followed.
struct Run {
    home: Cluster,
    latest: JobSet,
    /// Why there will be no later version, if it has not ended.
    lost: Option<WaitError>,
}

/// `--dry-run`, which needs no cluster.
pub(crate) fn check(options: &RunOptions) -> Result<Exit> {
    let paths = files::expand(&options.input.files, options.input.recursive)?;
    let Some(jobsets) = lint::valid_jobsets(&paths, &lint::with_all_gates())? else { return Ok(Exit::Error) };
    report_dry_run(&jobsets, DryRun::Client)
}

pub(crate) async fn run(cluster: &Cluster, options: &RunOptions) -> Result<Exit> {
    let paths = files::expand(&options.input.files, options.input.recursive)?;
    let dry_run = options.change.dry_run;
    let applied = cluster.apply_or_try(files::objects(&paths)?, dry_run).await?;
    if dry_run == DryRun::Server {
        return report_dry_run(applied.iter().map(|(_, jobset)| jobset), dry_run);
    }

    let mut runs: Vec<Run> = applied.into_iter().map(|(home, latest)| Run { home, latest, lost: None }).collect();
    let mut exit = Exit::Success;
    let limit = if options.timeout.is_zero() { Duration::MAX } else { options.timeout };
    if let Ok(followed) = timeout(limit, follow(&mut runs, &mut exit)).await {
        followed?;
        return Ok(exit);
    }
    for run in &runs {
        if run.is_over() {
            exit = exit.max(run.outcome());
        } else {
            eprintln!("error: timed out while {} was {}; it carries on", run.latest.name(), run.latest.phase());
        }
    }
    Ok(exit.max(Exit::Timeout))
}

fn report_dry_run<'a>(jobsets: impl IntoIterator<Item = &'a JobSet>, dry_run: DryRun) -> Result<Exit> {
    for jobset in jobsets {
        let name = jobset.metadata.name.as_ref().or(jobset.metadata.generate_name.as_ref());
        output::print(format!("jobset/{} applied{}", name.map_or("", String::as_str), dry_run.suffix()))?;
    }
    Ok(Exit::Success)
}

/// Shows one JobSet after another. All are watched from the start, because a TTL may remove any of them.
async fn follow(runs: &mut [Run], exit: &mut Exit) -> Result<()> {
    let watch = |(position, run): (usize, &Run)| {
        let versions = Waiter::starting_from(run.home.api(), run.latest.clone()).versions();
        versions.map(move |version| (position, version)).boxed()
    };
    let mut versions = stream::select_all(runs.iter().enumerate().map(watch));
    for shown in 0..runs.len() {
        let mut view = LiveView::new(runs[shown].home.clone());
        view.show(&runs[shown].latest).await?;
        while !runs[shown].is_over() {
            match timeout(REDRAW, versions.next()).await {
                Ok(Some((position, Ok(jobset)))) => runs[position].latest = jobset,
                Ok(Some((position, Err(error)))) => runs[position].lost = Some(error),
                Ok(None) | Err(_) => {}
            }
            view.show(&runs[shown].latest).await?;
        }
        *exit = runs[shown].outcome().max(*exit);
        runs[shown].say_why().await;
    }
    Ok(())
}

impl Run {
    fn is_over(&self) -> bool {
        self.lost.is_some() || self.latest.terminal_state().is_some()
    }

    fn outcome(&self) -> Exit {
        match &self.lost {
            None if self.latest.phase() == Phase::Completed => Exit::Success,
            None | Some(WaitError::Deleted | WaitError::Replaced) => Exit::Ended,
            Some(_) => Exit::Error,
        }
    }

    async fn say_why(&self) {
        let name = self.latest.name();
        match &self.lost {
            Some(WaitError::Deleted) if self.latest.spec.ttl_seconds_after_finished.is_some() => {
                eprintln!("error: {name} was deleted before its end was seen, by someone or by its TTL");
            }
            Some(error) => eprintln!("error: {name}: {}", output::describe_error(error)),
            None if self.latest.phase() == Phase::Failed => match explain::causes(&self.home, &self.latest).await {
                Ok(causes) => eprintln!("{}", explain::text(&causes)),
                Err(error) => output::warn(&format!("cannot explain {name}: {}", output::describe(&error))),
            },
            None => {}
        }
    }
}
