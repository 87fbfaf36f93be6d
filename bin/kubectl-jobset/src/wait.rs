//! `wait`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{FutureExt, StreamExt, stream};
use jobset_api::wait::{WaitError, pods_have_stopped};
use jobset_api::{JobSet, Phase, Progress};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use crate::cli::Targets;
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::targets::{self, AT_ONCE, Target};
use crate::{follow, output};

/// Even the shortest wait gives the cluster this long to answer.
const FIRST_LOOK: Duration = Duration::from_secs(1);
const POD_CHECK_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) async fn run(cluster: &Cluster, which: &Targets, phases: &[Phase], limit: Duration) -> Result<Exit> {
    let began = Instant::now();
    let time_limit = if limit.is_zero() { Duration::MAX } else { limit.max(FIRST_LOOK) };
    let Ok(selection) = timeout(time_limit, targets::select(cluster, which)).await else {
        eprintln!("error: timed out before the cluster answered");
        return Ok(Exit::Timeout);
    };
    let selection = selection?;
    // As with kubectl, a mistyped selector is no success.
    let mut exit = if selection.targets.is_empty() { Exit::Error } else { selection.exit };
    let tell = |target: &Target, outcome| {
        exit = exit.max(report(target, phases, outcome)?);
        Ok(())
    };
    for_phases(&selection.targets, phases, limit.saturating_sub(began.elapsed()), tell).await?;
    Ok(exit)
}

/// Tells each target's outcome, once, as soon as it is known.
pub(crate) async fn for_phases(
    targets: &[Target],
    phases: &[Phase],
    limit: Duration,
    mut tell: impl FnMut(&Target, Result<Progress, WaitError>) -> Result<()>,
) -> Result<()> {
    let deadline = Instant::now().checked_add(limit).context("the timeout is too long")?;
    let known = targets.iter().enumerate().map(|(position, target)| (position, Ok(target.jobset.clone())));
    let later = follow::versions(targets, (limit / 4).clamp(Duration::from_millis(1), Duration::from_secs(2)));
    let mut versions = stream::iter(known).chain(later).ready_chunks(targets.len().max(1));
    let mut awaited: BTreeMap<usize, Option<Box<Progress>>> =
        (0..targets.len()).map(|position| (position, None)).collect();
    // The suspended targets whose pods may still be stopping. No version tells when the last one has.
    let mut stopping: BTreeMap<usize, JobSet> = BTreeMap::new();
    let mut next_check = Instant::now();
    while !awaited.is_empty() {
        let wake_at = if stopping.is_empty() { deadline } else { deadline.min(next_check) };
        let news = timeout_at(wake_at, versions.next().then(or_never)).await.unwrap_or_default();
        let mut outcomes = Vec::new();
        for (position, version) in news {
            let Some(last) = awaited.get_mut(&position) else { continue };
            stopping.remove(&position);
            let jobset = match version {
                Ok(jobset) => jobset,
                Err(error) => {
                    outcomes.push((position, Err(error)));
                    continue;
                }
            };
            let progress = Progress::of(&jobset);
            *last = Some(progress.clone().into());
            match jobset.settled_phase().filter(|phase| phases.contains(phase)) {
                Some(Phase::Suspended) => drop(stopping.insert(position, jobset)),
                Some(_) => outcomes.push((position, Ok(progress))),
                None if progress.phase.is_terminal() => {
                    outcomes.push((position, Err(WaitError::Ended(progress.into()))));
                }
                None => {}
            }
        }
        let is_last_look = Instant::now() >= deadline;
        if !stopping.is_empty() && (is_last_look || Instant::now() >= next_check) {
            outcomes.extend(take_stopped(&mut stopping, targets, deadline.max(Instant::now() + FIRST_LOOK)).await);
            next_check = Instant::now() + POD_CHECK_INTERVAL;
        }
        for (position, outcome) in outcomes {
            if awaited.remove(&position).is_some() {
                tell(&targets[position], outcome)?;
            }
        }
        if is_last_look {
            break;
        }
    }
    awaited.into_iter().try_for_each(|(position, last)| tell(&targets[position], Err(WaitError::Timeout(last))))
}

async fn or_never<T>(item: Option<T>) -> T {
    match item {
        Some(item) => item,
        None => std::future::pending().await,
    }
}

/// Takes out those whose pods have all stopped.
async fn take_stopped(
    stopping: &mut BTreeMap<usize, JobSet>,
    targets: &[Target],
    deadline: Instant,
) -> Vec<(usize, Result<Progress, WaitError>)> {
    let check = async |(position, jobset): (&usize, &JobSet)| {
        let has_stopped = pods_have_stopped(&targets[*position].home.client, jobset).await;
        has_stopped.then(|| (*position, Ok(Progress::of(jobset))))
    };
    let checks = stream::iter(&*stopping).map(check).buffered(AT_ONCE).take_until(sleep_until(deadline));
    let stopped: Vec<_> = checks.filter_map(std::future::ready).collect().await;
    for (position, _) in &stopped {
        stopping.remove(position);
    }
    stopped
}

fn report(target: &Target, phases: &[Phase], outcome: Result<Progress, WaitError>) -> Result<Exit> {
    let name = target.title.trim_start_matches("jobset/");
    let error = match outcome {
        Ok(progress) => {
            output::print(format!("{} is {}", target.title, progress.phase))?;
            return Ok(Exit::Success);
        }
        Err(error) => error,
    };
    let exit = match error {
        WaitError::Timeout(_) => Exit::Timeout,
        WaitError::Ended(_) | WaitError::Deleted | WaitError::Replaced => Exit::Ended,
        error => return targets::report(anyhow::Error::new(error).context(format!("cannot wait for {name}"))),
    };
    eprintln!("error: {name}: {error}");
    if matches!(&error, WaitError::Timeout(Some(progress)) if phases.contains(&progress.phase)) {
        eprintln!("That does not count yet: its pods are still stopping, or its status is behind the latest change.");
    }
    if let WaitError::Timeout(Some(progress)) | WaitError::Ended(progress) = error {
        eprintln!("{progress}");
    }
    Ok(exit)
}
