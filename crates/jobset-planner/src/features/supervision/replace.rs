//! The pods that a restart of the workers does not keep.
//!
//! The Job controller replaces a lost pod, but it waits 10 s first, twice as long each time, and cannot change the
//! pod's affinity. Where either matters, the pod's whole Job is made again.

use jobset_agent_core::protocol::State;

use crate::facts::all::Facts;
use crate::facts::roll::{Crew, Member};
use crate::features::supervision::pod_failure_policy::{self, Verdict};
use crate::model::incident::{FailureDecision, Remedy};
use crate::model::key::fingerprint;
use crate::model::plan::{Action, Child};
use crate::recovery::detect::disruption;
use crate::recovery::remedy::{self, MAX_JOB_COUNTERS};
use crate::status::draft::Draft;
use crate::steps::Steps;

/// After this many failed pods, the Job controller's wait is longer than new pods take to start.
const FAILED_PODS_PER_JOB: i32 = 2;
/// What an agent exits with when its pod is deleted.
const TERMINATED: i32 = 143;

pub(super) fn note_restart(facts: &Facts<'_>, remedy: &Remedy, draft: &mut Draft) {
    for decision in remedy.decisions().iter().filter(|decision| decision.incident.keeps_pods) {
        let alone = decision.incident.place.filter(|_| matches!(remedy, Remedy::Jobs(_)));
        let crews = facts.roll.crews.iter().filter(|crew| alone.is_none_or(|place| place == crew.place));
        for crew in crews.filter(|crew| crew.job.is_some() || alone.is_some()) {
            let (stage, index) = crew.place;
            let offender = repeat_offender(facts, decision, crew);
            let replaces_job = (index < MAX_JOB_COUNTERS || alone.is_some()) && needs_a_new_job(facts, crew, offender);
            let size = facts.stages[stage].slots.len();
            let counts = &mut draft.status.replicated_jobs_status[stage];
            match (alone, replaces_job) {
                (Some(_), false) => remedy::increment(remedy::counter(&mut counts.worker_restarts, index, size)),
                (None, true) => remedy::increment(remedy::counter(&mut counts.job_restarts, index, size)),
                _ => {}
            }
            if let Some(offender) = offender.filter(|_| !replaces_job) {
                draft.recovery().pod_to_replace = Some(offender.pod.name.to_string());
            }
        }
    }
}

/// The pod that has now been the cause twice in a row, with no progress in between.
fn repeat_offender<'a>(facts: &Facts<'a>, decision: &FailureDecision, crew: &Crew<'a>) -> Option<Member<'a>> {
    let name = decision.cause.pod.as_deref()?;
    let member = crew.members.iter().find(|member| *member.pod.name == *name)?;
    let mut attempts = facts.status.attempts.iter().rev();
    let (before, has_progress) =
        match attempts.next()?.changes.iter().rfind(|change| change.cause.job == decision.cause.job) {
            Some(change) => {
                let mut works = crew.members.iter().filter_map(|member| member.work);
                (
                    &change.cause,
                    works.any(|work| {
                        work.progress.is_some() || (!facts.roll.counts_only_steps && work.last_output.is_some())
                    }),
                )
            }
            None => (&attempts.next()?.cause, facts.roll.last_progress.is_some()),
        };
    (before.pod.as_deref() == Some(name) && !has_progress).then_some(*member)
}

fn needs_a_new_job(facts: &Facts<'_>, crew: &Crew<'_>, offender: Option<Member<'_>>) -> bool {
    if facts.stages[crew.place.0].resolved.supervised.as_ref().is_some_and(|stage| stage.is_stopped_by_kubelet) {
        return true;
    }
    let unhealthy = &facts.observed.nodes.unhealthy;
    let is_on_unhealthy_node = |member: &Member<'_>| {
        member.pod.node.as_ref().and_then(|node| unhealthy.get(node)).is_some_and(|node| !node.is_doubted)
    };
    if disruption::is_on(facts) && !facts.resolved.has_pinned_pods && crew.members.iter().any(is_on_unhealthy_node) {
        return true;
    }
    if offender.is_some() && facts.resolved.options.avoid_failed_nodes.is_some() {
        return true;
    }
    let would_fail_the_job = |member: &Member<'_>| {
        let exit_code = member.pod.troubles.iter().find_map(|trouble| trouble.exit_code).unwrap_or(TERMINATED);
        let verdict = pod_failure_policy::verdict(
            facts,
            crew.place.0,
            member.pod,
            Some(exit_code),
            member.pod.disruption().is_some(),
        );
        matches!(verdict, Verdict::FailJob(_))
    };
    let loses_a_pod = offender.is_some() || crew.members.len() < crew.size;
    let is_slow_to_replace = crew.size == 1 || crew.job.is_some_and(|job| job.failed_pods >= FAILED_PODS_PER_JOB);
    loses_a_pod && (is_slow_to_replace || crew.lost.iter().chain(&offender).any(would_fail_the_job))
}

pub(super) fn plan(facts: &Facts<'_>, steps: &mut Steps) {
    let condemned = facts.recovery().and_then(|recovery| recovery.pod_to_replace.as_deref());
    let authority = facts
        .observed
        .settings
        .agents
        .as_ref()
        .map(|agents| agents.authority.as_str())
        .filter(|pem| !pem.is_empty())
        .map(fingerprint);
    for crew in &facts.roll.crews {
        let never_restarts =
            facts.stages[crew.place.0].resolved.supervised.as_ref().is_some_and(|stage| stage.never_restarts);
        let exists = |member: &&Member<'_>| facts.observed.pods.contains_key(&member.pod.name);
        for member in
            crew.everyone().filter(exists).filter(|member| !member.pod.has_ended() && member.pod.deletion.is_none())
        {
            let pod = Child::of_pod(member.pod);
            let is_stuck =
                member.agent.is_some_and(|agent| matches!(agent.report.state, State::Stopping { is_stuck: true, .. }));
            // Its other containers keep the pod running, and nothing would start the agent again.
            let has_no_agent = never_restarts
                && member.agent.is_some()
                && !member.is_connected()
                && member.pod.troubles.iter().any(|trouble| {
                    trouble.exit_code.is_some()
                        && Some(trouble.at.second) >= member.agent.map(|agent| agent.heard_at.as_second())
                });
            let action = match authority {
                _ if is_stuck || has_no_agent || condemned == Some(&pod.name) => Action::DiscardPod(pod),
                Some(authority) if authority != member.pod.authority && !member.is_connected() => {
                    Action::RenewAuthority { pod, authority }
                }
                _ => continue,
            };
            if !facts.observed.settled_pods.contains(&action) {
                steps.actions.push(action);
            }
        }
    }
}

pub(super) fn forget_replaced_pod(facts: &Facts<'_>, draft: &mut Draft) {
    let is_there = |name: &String| facts.observed.pods_are_unlisted || facts.observed.pods.contains_key(name.as_str());
    // This is not worth a write of its own while the workers wait to start.
    if facts.roll.last_progress.is_some() {
        draft.recovery().pod_to_replace.take_if(|name| !is_there(name));
    }
}
