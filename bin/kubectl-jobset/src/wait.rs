//! `wait`.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::StreamExt;
use jobset_api::wait::WaitError;
use jobset_api::{Phase, Progress};
use tokio::time::{Instant, timeout, timeout_at};

use crate::cli::Targets;
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::targets::{self, Target};
use crate::{follow, output};

/// Even the shortest wait gives the cluster this long to answer.
const FIRST_LOOK: Duration = Duration::from_secs(1);

pub(crate) async fn run(cluster: &Cluster, which: &Targets, phases: &[Phase], limit: Duration) -> Result<Exit> {
    let began = Instant::now();
    let patience = if limit.is_zero() { Duration::MAX } else { limit.max(FIRST_LOOK) };
    let Ok(selection) = timeout(patience, targets::select(cluster, which)).await else {
        eprintln!("error: timed out before the cluster answered");
        return Ok(Exit::Timeout);
    };
    let selection = selection?;
    // As with kubectl, a mistyped selector is no success.
    let mut exit = if selection.targets.is_empty() { Exit::Error } else { selection.exit };
    let tell = |target: &Target, outcome| {
        exit = exit.max(report(target, outcome)?);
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
    let mut versions = futures::stream::iter(known).chain(later);
    let mut awaited: BTreeMap<usize, Option<Box<Progress>>> =
        (0..targets.len()).map(|position| (position, None)).collect();
    while !awaited.is_empty() {
        let Ok(Some((position, version))) = timeout_at(deadline, versions.next()).await else { break };
        let Some(last) = awaited.get_mut(&position) else { continue };
        let outcome = match version.map(|jobset| Progress::of(&jobset)) {
            Ok(progress) if phases.contains(&progress.phase) => Ok(progress),
            Ok(progress) if progress.phase.is_terminal() => Err(WaitError::Ended(progress.into())),
            Ok(progress) => {
                *last = Some(progress.into());
                continue;
            }
            Err(error) => Err(error),
        };
        awaited.remove(&position);
        tell(&targets[position], outcome)?;
    }
    awaited.into_iter().try_for_each(|(position, last)| tell(&targets[position], Err(WaitError::Timeout(last))))
}

fn report(target: &Target, outcome: Result<Progress, WaitError>) -> Result<Exit> {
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
    if let WaitError::Timeout(Some(progress)) | WaitError::Ended(progress) = error {
        eprintln!("{progress}");
    }
    Ok(exit)
}
