//! A gang that its scheduler has yet to place.

use jobset_api::Reason;

use crate::facts::all::Facts;
use crate::facts::stage::{CurrentJob, Slot};
use crate::model::companion::{Companion, Detail};
use crate::model::gang::{Gang, Scheduler};
use crate::steps::{Steps, Wait};

pub(super) fn plan(facts: &Facts<'_>, scheduler: Scheduler, gangs: &[Gang], steps: &mut Steps) {
    steps.follows_pods |= !gangs.is_empty();
    if let Some(note) = gangs.iter().find_map(|gang| waiting(facts, gang, scheduler)) {
        steps.wait(Wait::saying(Reason::WaitingForGang, note));
    }
}

fn waiting(facts: &Facts<'_>, gang: &Gang, scheduler: Scheduler) -> Option<String> {
    // Most gangs are running, and that needs no look at their groups or pods.
    if jobs(facts, gang).filter(|job| job.up).count() == gang.parts.iter().map(|part| part.jobs.len()).sum::<usize>() {
        return None;
    }
    let group = facts.observed.companions.get(&Companion::new(scheduler.group_kind(), &gang.name))?;
    let Detail::Scheduled { complaint, spec } = &group.detail else { return None };
    let policy = &spec["schedulingPolicy"];
    if policy["basic"].is_object() {
        return None;
    }
    let mut placed = 0;
    let mut of_a_pod = None;
    for job in jobs(facts, gang) {
        let pods = || facts.pods_of(job.whole).iter().filter(|pod| pod.deletion.is_none() && !pod.has_ended());
        let on_nodes = pods().filter(|pod| pod.node.is_some()).count();
        placed += if job.up { job.whole.pods_to_run().into() } else { i64::try_from(on_nodes).unwrap_or(0) };
        of_a_pod = of_a_pod.or_else(|| pods().find_map(|pod| pod.complaint.as_deref()));
    }
    let size = gang.size(scheduler).min(policy["gang"]["minCount"].as_i64().unwrap_or(i64::MAX));
    if placed >= size {
        return None;
    }
    let said = complaint.as_deref().or(of_a_pod).map(|words| format!("; the scheduler says: {words}"));
    Some(format!(
        "the gang {} needs {size} pods placed together, and has {placed}{}",
        gang.name,
        said.unwrap_or_default()
    ))
}

fn jobs<'a>(facts: &Facts<'a>, gang: &Gang) -> impl Iterator<Item = CurrentJob<'a>> {
    let places = gang.parts.iter().flat_map(|part| part.jobs.iter().map(|(index, _)| (part.stage, *index)));
    places.filter_map(|(stage, index)| match facts.stages[stage].slots.get(usize::try_from(index).ok()?)? {
        Slot::Unfinished(job) => Some(*job),
        _ => None,
    })
}
