//! `status.message`: one line, and the same line for the same state.

use jobset_api::support::one_line;
use jobset_api::{DependsOn, ReplicatedJobPhase};

use super::tally::Slot;
use super::{Draft, suspend};

const MAX_LENGTH: usize = 1024;
const NAMES_SHOWN: usize = 3;

pub(super) fn of(draft: &Draft<'_>, awaited: &[Vec<DependsOn>]) -> String {
    let text = (draft.status.end().map(|(_, end)| end.message.clone()))
        .or_else(|| draft.observed.refusal.clone())
        .or_else(|| draft.obstacle.clone())
        .or_else(|| taken(draft))
        .or_else(|| lingering(draft))
        .unwrap_or_else(|| progress(draft, awaited));
    one_line(&text, MAX_LENGTH)
}

fn taken(draft: &Draft<'_>) -> Option<String> {
    let names = job_names(draft, |_, slot| slot == Slot::Taken)?;
    Some(format!("another owner has a Job of the same name as {names}"))
}

fn lingering(draft: &Draft<'_>) -> Option<String> {
    let clearing = suspend::is_clearing(draft.jobset, &draft.observed.settings);
    let is_leaving =
        |slot| matches!(slot, Slot::Outdated) || matches!(slot, Slot::Unfinished(job) if job.deleting || clearing);
    Some(format!(
        "waiting for old Jobs and their pods to be deleted: {}",
        job_names(draft, |_, slot| is_leaving(slot))?
    ))
}

fn progress(draft: &Draft<'_>, awaited: &[Vec<DependsOn>]) -> String {
    let (spec, counts) = (&draft.jobset.spec, &draft.tally.counts);
    if spec.is_suspended() {
        return "suspended until spec.suspend is false".to_owned();
    } else if spec.total_jobs() == 0 {
        return "there is nothing to run: no ReplicatedJob has a replica".to_owned();
    }
    let is_waiting = |stage: usize| counts[stage].phase == Some(ReplicatedJobPhase::Waiting);
    // A Job that is yet to be created reads the same as an unready one, which saves a status write.
    let is_unready = |slot| {
        matches!(slot, Slot::Missing | Slot::Coming)
            || matches!(slot, Slot::Unfinished(job) if !job.ready || job.suspended)
    };
    let unready = job_names(draft, |stage, slot| !is_waiting(stage) && is_unready(slot));
    let held = (0..counts.len()).find(|stage| is_waiting(*stage) && !awaited[*stage].is_empty()).map(|stage| {
        let dependencies: Vec<String> = awaited[stage].iter().map(ToString::to_string).collect();
        format!("{} is waiting for {}", counts[stage].name, dependencies.join(" and "))
    });
    let parts: Vec<String> = unready.map(|names| format!("not ready: {names}")).into_iter().chain(held).collect();
    if parts.is_empty() { "every unfinished Job is ready".to_owned() } else { parts.join("; ") }
}

/// The first few Jobs that `select` picks, and how many more there are.
fn job_names<'a>(draft: &Draft<'a>, select: impl Fn(usize, Slot<'a>) -> bool) -> Option<String> {
    let mut selected = draft.tally.places().filter(|(stage, _, slot)| select(*stage, *slot));
    let name = |(stage, index, _): (usize, i32, _)| draft.jobset.job_name(&draft.tally.counts[stage].name, index);
    let shown: Vec<String> = selected.by_ref().take(NAMES_SHOWN).map(name).collect();
    match selected.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown.join(", ")),
        more => Some(format!("{} and {more} more", shown.join(", "))),
    }
}
