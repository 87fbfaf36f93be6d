//! A gang that its scheduler has yet to place.

use std::collections::HashMap;

use jobset_api::Reason;

use crate::model::companion::{Companion, Detail};
use crate::model::gang::{Gang, Scheduler};
use crate::model::plan::Watch;
use crate::model::pod::{ObservedPod, Scheduling};
use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::{CurrentJob, Slot};
use crate::plan::hold::holds::Hold;

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some(resolved) = &facts.resolved.gangs else { return Vec::new() };
    if facts.gangs.due.is_empty() {
        return Vec::new();
    }
    let mut pods_by_job: HashMap<&str, Vec<&ObservedPod>> = HashMap::new();
    for pod in facts.observed.pods.values().filter(|pod| pod.deletion.is_none() && !pod.has_ended()) {
        pods_by_job.entry(&pod.job_uid).or_default().push(pod);
    }
    let note = facts.gangs.due.iter().find_map(|gang| waiting(facts, gang, resolved.layout.scheduler, &pods_by_job));
    let says = note.map(|note| (Reason::WaitingForGang, note));
    vec![Hold { says, watch: Some(Watch::Pods), ..Hold::default() }]
}

fn waiting(
    facts: &Facts<'_>,
    gang: &Gang,
    scheduler: Scheduler,
    pods_by_job: &HashMap<&str, Vec<&ObservedPod>>,
) -> Option<String> {
    let group = facts.observed.companions.get(&Companion::new(scheduler.group_kind(), &gang.name))?;
    let Detail::Scheduled { complaint, spec } = &group.detail else { return None };
    let policy = &spec["schedulingPolicy"];
    if policy["basic"].is_object() {
        return None;
    }
    let mut placed = 0;
    let mut of_a_pod = None;
    for job in jobs(facts, gang) {
        let pods = pods_by_job.get(&*job.whole.uid).map_or(&[][..], Vec::as_slice);
        let on_nodes = pods.iter().filter(|pod| pod.scheduling == Scheduling::Placed).count();
        placed += if job.up { job.whole.pods_to_run().into() } else { i64::try_from(on_nodes).unwrap_or(0) };
        of_a_pod = of_a_pod.or_else(|| pods.iter().find_map(|pod| pod.scheduling.complaint()));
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
