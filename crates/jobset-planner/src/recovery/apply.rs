//! The only writer of the restart counters and the history. `model/counts` says how the counters are read.

use jobset_api::{Cause, JobSetStatus, MAX_JOB_COUNTERS, Replacement, ReplicatedJobPhase, ReplicatedJobStatus, queue};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::clocks;
use crate::facts::stage::Stage;
use crate::model::incident::{IncidentKind, JobId};
use crate::model::restart::{Decision, Depth, Jobs, Outcome};
use crate::recovery::detect::{edited, scaled};
use crate::recovery::{announce, backoff, end, executions, goodput, history};
use crate::status::draft::Draft;

pub(super) fn outcome(facts: &Facts<'_>, outcome: &Outcome) -> Draft {
    let mut draft = history::draft(facts);
    stop_the_clocks(&mut draft, facts, outcome);
    announce::outcome(&mut draft, facts, outcome);
    match outcome {
        Outcome::Fails(reason, decision) => {
            end::as_failed(&mut draft, reason, &announce::in_words(facts, decision), decision.cause.clone());
        }
        Outcome::Restarts(decisions) => decisions.iter().for_each(|decision| restart(&mut draft, facts, decision)),
    }
    draft
}

/// Where the history has a restart.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// The end of the attempt before the current one.
    LastAttempt,
    /// The current attempt's change at this position.
    Change(usize),
}

/// Gives a stored restart another cause, and takes back its blame on a node. If the new cause is not charged, it
/// takes back the charge too.
pub(super) fn correct(draft: &mut Draft, facts: &Facts<'_>, entry: Entry, corrected: Cause) {
    let is_refunded = corrected.charged == Some(false);
    let status = &mut draft.status;
    let stored = match (entry, &mut status.attempts[..]) {
        (Entry::LastAttempt, [.., last, _]) => &mut last.cause,
        (Entry::Change(position), [.., current]) => &mut current.changes[position].cause,
        _ => return,
    };
    let wrong = std::mem::replace(stored, corrected);
    if is_refunded && wrong.charged == Some(true) {
        let job = wrong.job.as_deref().or(stored.job.as_deref()).and_then(|name| facts.id_of(name));
        match (entry, job) {
            (Entry::LastAttempt, _) => refund_restart_of_all(status, job),
            (Entry::Change(_), Some(job)) => refund_restart_of_job(status, job),
            (Entry::Change(_), None) => {}
        }
    }
    draft.recovery().failed_nodes.retain_mut(|node| {
        node.failures -= i32::from(wrong.blamed_node() == Some(&node.name));
        node.failures > 0
    });
}

fn stop_the_clocks(draft: &mut Draft, facts: &Facts<'_>, outcome: &Outcome) {
    let decisions = outcome.decisions();
    let can_be_spared =
        |it: &Decision| matches!(it.restart.jobs, Jobs::One((stage, _)) if facts.stages[stage].has_enough_jobs());
    if matches!(outcome, Outcome::Restarts(_)) && decisions.iter().all(can_be_spared) {
        return;
    }
    let happened = decisions.iter().filter_map(|decision| decision.incident().at).min();
    goodput::count(facts, draft, goodput::first_stop(facts).or(happened.map(Timestamp::as_second)));
    draft.recovery().interrupted = true;
    if decisions.iter().any(|decision| decision.incident().kind != IncidentKind::Request) {
        draft.recovery().healthy_since = None;
    }
}

fn restart(draft: &mut Draft, facts: &Facts<'_>, decision: &Decision) {
    let mut cause = decision.cause.clone();
    cause.charged = Some(decision.is_charged());
    draft.restart = Some(decision.restart.clone());
    match (decision.restart.jobs, &decision.restart.depth) {
        (Jobs::One(job), _) => {
            restart_one_job(draft, facts, job, decision);
            history::note_change(draft, cause);
        }
        (Jobs::All, Depth::AlreadyDone) => {
            let IncidentKind::WorkersRestarted { times } = decision.incident().kind else { return };
            draft.recovery().in_place_restarts = draft.recovery().in_place_restarts.saturating_add(times);
            history::next_attempt(draft, cause);
        }
        (Jobs::All, depth) => {
            match depth {
                Depth::Jobs => make_all_jobs_again(draft, facts),
                Depth::Pods(renewed) => restart_all_workers(draft, facts, renewed),
                _ => restart_all_workers(draft, facts, &[]),
            }
            count_restart_of_all(draft, decision);
            history::next_attempt(draft, cause);
        }
    }
    backoff::count(draft, facts, decision);
}

fn make_all_jobs_again(draft: &mut Draft, facts: &Facts<'_>) {
    draft.recovery().attempt_of_jobs = None;
    for (counts, stage) in draft.status.replicated_jobs_status.iter_mut().zip(&facts.stages) {
        start_stage_over(counts, stage);
        counts.failed = 0;
        counts.succeeded_pods.clear();
        counts.replicas = Some(stage.spec.replicas);
        let is_complete = counts.succeeded >= stage.spec.replicas;
        let is_kept = stage.resolved.keeps_successes || (stage.resolved.is_kept_once_complete && is_complete);
        if !is_kept {
            counts.succeeded = 0;
            counts.succeeded_indexes = None;
        }
    }
    edited::take_new_templates(draft, facts);
    scaled::take_new_sizes(draft, facts);
    executions::count_one_more(draft, facts);

    // Kueue has given the quota of succeeded Jobs to others.
    let mut counts = draft.status.replicated_jobs_status.iter().zip(&facts.stages);
    let reruns_a_success = counts.any(|(after, stage)| after.succeeded < stage.counts.succeeded);
    if reruns_a_success && queue::is_queued(facts.jobset) && !queue::has_prebuilt_workload(facts.jobset) {
        draft.recovery().returns_admission = true;
    }
}

fn restart_all_workers(draft: &mut Draft, facts: &Facts<'_>, renewed: &[JobId]) {
    draft.recovery().attempt_of_jobs = Some(facts.status.attempt_of_jobs());
    let all_counts = &mut draft.status.replicated_jobs_status;
    let is_renewed = |stage: &Stage<'_>| renewed.iter().any(|(position, _)| *position == stage.position);
    for stage in facts.stages.iter().filter(|stage| stage.resolved.supervised.is_some() || is_renewed(stage)) {
        start_stage_over(&mut all_counts[stage.position], stage);
    }
    for (stage, index) in renewed {
        count_new_job(&mut all_counts[*stage], *index, facts.stages[*stage].slots.len());
    }
}

fn start_stage_over(counts: &mut ReplicatedJobStatus, stage: &Stage<'_>) {
    let was_released = counts.phase.is_some_and(|phase| phase != ReplicatedJobPhase::Waiting);
    counts.recovering |= was_released || stage.slots.iter().any(|slot| slot.holds_a_current_job());
    counts.phase = None;
    counts.pending_since = None;
    counts.replacements.clear();
}

fn count_restart_of_all(draft: &mut Draft, decision: &Decision) {
    let status = &mut draft.status;
    increment(&mut status.restarts);
    status.start_time = Some(draft.now.clone());
    if let Some(stage) = decision.incident().site.stage().filter(|_| decision.is_charged()) {
        increment(&mut status.restarts_count_towards_max);
        increment(&mut status.replicated_jobs_status[stage].charged_restarts);
    }
    decision.supersedes.iter().for_each(|job| refund_restart_of_job(status, *job));
}

fn restart_one_job(draft: &mut Draft, facts: &Facts<'_>, (stage, index): JobId, decision: &Decision) {
    let size = facts.stages[stage].slots.len();
    let counts = &mut draft.status.replicated_jobs_status[stage];
    if decision.restart.depth == Depth::Processes {
        increment(counter(&mut counts.job_restarts, index, size));
        increment(counter(&mut counts.worker_restarts, index, size));
    } else {
        count_new_job(counts, index, size);
    }
    if decision.is_charged() {
        increment(counter(&mut counts.job_restarts_count_towards_max, index, size));
        increment(&mut counts.charged_restarts);
    }
    counts.phase = None;
    counts.pending_since = None;
    let replacement = Replacement::of_job(&mut counts.replacements, index);
    replacement.time = Some(clocks::to_microsecond(facts.now));
    replacement.charged = decision.is_charged();
}

fn refund_restart_of_all(status: &mut JobSetStatus, blamed: Option<JobId>) {
    decrement(&mut status.restarts_count_towards_max);
    if let Some((stage, _)) = blamed {
        decrement(&mut status.replicated_jobs_status[stage].charged_restarts);
    }
}

fn refund_restart_of_job(status: &mut JobSetStatus, (stage, index): JobId) {
    let counts = &mut status.replicated_jobs_status[stage];
    decrement(&mut counts.charged_restarts);
    if let Some(count) = counts.job_restarts_count_towards_max.get_mut(index) {
        decrement(count);
    }
    if let Some(replacement) = counts.replacements.iter_mut().find(|each| each.index.try_into() == Ok(index)) {
        replacement.charged = false;
    }
}

/// After this, no Job that exists has labels that are recent enough.
fn count_new_job(counts: &mut ReplicatedJobStatus, index: usize, size: usize) {
    increment(counter(&mut counts.job_restarts, index, size));
    if let Some(in_place) = counts.worker_restarts.get_mut(index) {
        *in_place = 0;
    }
}

/// One Job's counter, in a list that has one for each of a stage's `size` Jobs once it has any.
pub(crate) fn counter(counters: &mut Vec<i32>, index: usize, size: usize) -> &mut i32 {
    counters.resize(size.min(MAX_JOB_COUNTERS).max(index + 1).max(counters.len()), 0);
    &mut counters[index]
}

fn increment(count: &mut i32) {
    *count = count.saturating_add(1);
}

fn decrement(count: &mut i32) {
    *count = count.saturating_sub(1).max(0);
}
