//! The one answer to "what began it?". The history, the events, node avoidance and the plugin all use it.

use std::borrow::Cow;
use std::collections::HashMap;

use jobset_api::{Cause, CauseKind};
use jobset_syntax::masking::{credentials_in_urls, masked};
use jobset_syntax::one_line;
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::stage::Slot;
use crate::model::incident::{Blame, Incident, IncidentKind, JobId};
use crate::model::job::ObservedJob;
use crate::model::pod::{ObservedPod, Trouble};
use crate::model::restart::Jobs;

/// A container that has been running again for this many seconds has recovered from its last failure.
const RECOVERED_AFTER: i64 = 15;

/// The first thing that went wrong with one pod.
pub(super) struct Evidence<'a> {
    pub(super) id: JobId,
    pub(super) pod: &'a ObservedPod,
    pub(super) trouble: Cow<'a, Trouble>,
    /// No other pod can have gone wrong first.
    pub(super) is_certain: bool,
}

pub(super) fn of(facts: &Facts<'_>, incident: &Incident, among: Jobs) -> Cause {
    let mut cause = search(facts, incident, among);
    if cause.quotes_a_worker() {
        let message = cause.message.take().filter(|_| !facts.observed.settings.config.hides_worker_output);
        cause.message = message.map(|message| masked(&message, credentials_in_urls(&message)));
    }
    cause
}

/// What a pod's trouble says. The agent has had no chance to mask a supervised container's termination message.
pub(crate) fn message_of<'a>(facts: &Facts<'_>, (stage, _): JobId, pod: &ObservedPod, trouble: &'a Trouble) -> &'a str {
    let is_supervised = facts.stages[stage].resolved.supervised.is_some();
    if is_supervised && pod.has_started && trouble.exit_code.is_some() { "" } else { &trouble.message }
}

fn search(facts: &Facts<'_>, incident: &Incident, among: Jobs) -> Cause {
    let mut cause = Cause::default();
    cause.kind = Some(incident.cause);
    cause.reason = Some(one_line(if incident.reason.is_empty() { "Failed" } else { &incident.reason }, 128));
    cause.job = incident.site.job().map(|id| facts.job_name(id));
    if let Some(Blame { job, pod, node, exit_code, message }) = incident.blame.as_deref().cloned() {
        cause.job = job.or(cause.job);
        cause.pod = pod;
        cause.node = node;
        cause.exit_code = exit_code;
        cause.message = Some(message).filter(|message| !message.is_empty());
        return cause;
    }
    match (incident.kind, incident.site.job()) {
        (IncidentKind::Request | IncidentKind::Replacement, _) => cause.note = Some(one_line(&incident.message, 200)),
        (IncidentKind::NotReady, Some(id)) => blame_unready_pod(facts, id, &mut cause),
        _ => match first_evidence(facts, incident.at, among) {
            Some(evidence) if evidence.is_certain => blame(facts, &evidence, &mut cause),
            Some(evidence) => cause.kind = Some(evidence.trouble.kind),
            None => {}
        },
    }
    cause
}

/// Whether the pod watch may only be behind the Job watch, so that a moment's wait would show the cause.
pub(super) fn may_yet_show(facts: &Facts<'_>, incident: &Incident, cause: &Cause) -> bool {
    let (IncidentKind::Failure { .. }, Some(id)) = (incident.kind, incident.site.job()) else { return false };
    let looks_healthy = |job: &ObservedJob| {
        let pods = facts.pods_of(job);
        job.gone_pods.is_empty() && !pods.is_empty() && pods.iter().all(|pod| pod.is_untroubled())
    };
    facts.observed.pods_are_unlisted || (cause.pod.is_none() && facts.job_at(id).is_some_and(looks_healthy))
}

fn blame(facts: &Facts<'_>, Evidence { id, pod, trouble, .. }: &Evidence<'_>, cause: &mut Cause) {
    cause.kind = Some(trouble.kind);
    cause.job = Some(facts.job_name(*id));
    cause.pod = Some(pod.name.to_string());
    cause.node = pod.node.as_deref().map(str::to_owned);
    cause.exit_code = trouble.exit_code;
    cause.message = Some(message_of(facts, *id, pod, trouble).to_owned()).filter(|message| !message.is_empty());
}

/// Where every pod of a stage is late, or pods on several nodes are, no one pod is to blame.
fn blame_unready_pod(facts: &Facts<'_>, id: JobId, cause: &mut Cause) {
    let Some(job) = facts.job_at(id) else { return };
    let is_late = |pod: &&&ObservedPod| !pod.ready && !pod.has_ended() && pod.deletion.is_none();
    let late: Vec<&ObservedPod> = facts.pods_of(job).iter().filter(is_late).copied().collect();
    cause.message = late.iter().find_map(|pod| pod.complaint.as_deref()).map(str::to_owned);
    let Some(first) = late.first() else { return };
    let share_a_node = late.len() == 1 || (first.node.is_some() && late.iter().all(|pod| pod.node == first.node));

    let stage = &facts.stages[id.0];
    let has_ready_pod =
        |slot: &Slot<'_>| matches!(slot, Slot::Unfinished(job) if facts.pods_of(job.whole).iter().any(|pod| pod.ready));
    let whole_stage_is_late =
        stage.slots.len() > 1 && stage.ready_jobs() == 0 && !stage.slots.iter().any(has_ready_pod);
    if share_a_node && !whole_stage_is_late {
        cause.pod = Some(first.name.to_string());
        cause.node = first.node.as_deref().map(str::to_owned);
    }
}

/// The earliest trouble among the pods of these Jobs, for an incident that `happened` then.
pub(super) fn first_evidence<'a>(facts: &Facts<'a>, happened: Option<Timestamp>, among: Jobs) -> Option<Evidence<'a>> {
    let mut all = all_evidence(facts, happened, among);
    let (earliest, _) =
        all.iter().enumerate().min_by_key(|(_, each)| (each.trouble.at.second, each.trouble.at.version))?;
    let mut first = all.swap_remove(earliest);
    first.is_certain = all.iter().all(|other| first.trouble.at.is_before(other.trouble.at));
    Some(first)
}

/// What went wrong first with each pod of these Jobs.
pub(super) fn all_evidence<'a>(facts: &Facts<'a>, happened: Option<Timestamp>, among: Jobs) -> Vec<Evidence<'a>> {
    let happened = happened.unwrap_or(facts.now).as_second();
    if let Jobs::One(id) = among {
        return facts.job_at(id).map(|job| evidence_in(facts, id, job, happened)).unwrap_or_default();
    }
    // A Job that works through a queue outlives a failed pod, so that pod ended nothing.
    let can_end_a_run = |(_, job): &(JobId, &ObservedJob)| job.is_lockstep() || job.failure().is_some();
    facts.current_jobs().filter(can_end_a_run).flat_map(|(id, job)| evidence_in(facts, id, job, happened)).collect()
}

fn evidence_in<'a>(facts: &Facts<'a>, id: JobId, job: &'a ObservedJob, happened: i64) -> Vec<Evidence<'a>> {
    let pods = || facts.pods_of(job).iter().copied().chain(job.gone_pods.values().map(AsRef::as_ref));
    let mut latest_by_index: HashMap<Option<i32>, &ObservedPod> = HashMap::new();
    for pod in pods().filter(|pod| pod.has_started) {
        let latest = latest_by_index.entry(pod.completion_index).or_insert(pod);
        if pod.created > latest.created {
            *latest = pod;
        }
    }
    // A large Job takes a while to make its first pods, and none of those replaces another.
    let has_made_spares = pods().count() > usize::try_from(job.parallelism.unwrap_or(1)).unwrap_or(0);
    let was_replaced = |pod: &ObservedPod| {
        (pod.completion_index.is_some() || has_made_spares)
            && latest_by_index.get(&pod.completion_index).is_some_and(|latest| latest.replaces(pod))
    };
    let evidence = |pod| Some(Evidence { id, pod, trouble: own_trouble(pod, job, happened)?, is_certain: false });
    pods().filter(|pod| !was_replaced(pod)).filter_map(evidence).collect()
}

/// What went wrong with a pod by itself, rather than because it was told to stop.
fn own_trouble<'a>(pod: &'a ObservedPod, job: &ObservedJob, happened: i64) -> Option<Cow<'a, Trouble>> {
    if job.is_supervised && pod.succeeded {
        return None;
    }
    let deleted = pod.deletion.map(|deletion| deletion.at);
    let is_own = |trouble: &&Trouble| match trouble.restarted {
        None if trouble.kind.is_disruption() => true,
        Some(restarted) => {
            restarted >= happened - RECOVERED_AFTER && deleted.is_none_or(|at| trouble.at.second <= at.second)
        }
        None => deleted.is_none_or(|at| trouble.at.is_before(at)),
    };
    if let Some(trouble) = pod.troubles.iter().filter(is_own).min_by_key(|trouble| trouble.at.second) {
        return Some(Cow::Borrowed(trouble));
    }

    // The Job controller deletes a Job's pods once the Job has failed. An earlier deletion is someone else's.
    let job_failed = job.failure().and_then(|failure| failure.at).map_or(happened, Timestamp::as_second);
    let at = deleted.filter(|at| at.second < job_failed && !job.deleting && !job.suspended)?;
    let message = "someone deleted the pod".into();
    Some(Cow::Owned(Trouble { kind: CauseKind::Evicted, at, message, ..Trouble::default() }))
}
