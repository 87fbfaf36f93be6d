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
    if let Jobs::One(job) = decision.restart.jobs {
        restart_one_job(draft, facts, job, decision);
        history::note_change(draft, cause);
    } else {
        restart_all(draft, facts, decision);
        history::next_attempt(draft, cause);
    }
    backoff::count(draft, facts, decision);
}

fn restart_all(draft: &mut Draft, facts: &Facts<'_>, decision: &Decision) {
    let incident = decision.incident();
    match &decision.restart.depth {
        // Upstream's `InPlaceRestart` has a counter of its own.
        Depth::AlreadyDone => return add(&mut draft.recovery().in_place_restarts, incident.kind.restarts()),
        Depth::Processes => restart_all_workers(draft, facts, &[]),
        Depth::Pods(renewed) => restart_all_workers(draft, facts, renewed),
        Depth::Jobs => make_all_jobs_again(draft, facts),
    }
    let status = &mut draft.status;
    add(&mut status.restarts, 1);
    status.start_time = Some(draft.now.clone());
    if let Some(stage) = incident.site.stage().filter(|_| decision.is_charged()) {
        add(&mut status.restarts_count_towards_max, 1);
        add(&mut status.replicated_jobs_status[stage].charged_restarts, 1);
    }
    decision.supersedes.iter().for_each(|job| charge_job(status, facts, *job, -1));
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
    for job @ (stage, _) in renewed {
        count_restart_of_job(&mut all_counts[*stage], facts, *job, &Depth::Jobs);
    }
}

fn start_stage_over(counts: &mut ReplicatedJobStatus, stage: &Stage<'_>) {
    let was_released = counts.phase.is_some_and(|phase| phase != ReplicatedJobPhase::Waiting);
    counts.recovering |= was_released || stage.slots.iter().any(|slot| slot.holds_a_current_job());
    counts.phase = None;
    counts.pending_since = None;
    counts.replacements.clear();
}

fn restart_one_job(draft: &mut Draft, facts: &Facts<'_>, job @ (stage, index): JobId, decision: &Decision) {
    if decision.is_charged() {
        charge_job(&mut draft.status, facts, job, 1);
    }
    let counts = &mut draft.status.replicated_jobs_status[stage];
    count_restart_of_job(counts, facts, job, &decision.restart.depth);
    counts.phase = None;
    counts.pending_since = None;
    let replacement = Replacement::of_job(&mut counts.replacements, index);
    replacement.time = Some(clocks::to_microsecond(facts.now));
    replacement.charged = decision.is_charged();
}

/// Unless only its processes restart, no Job that exists then has labels that are recent enough.
fn count_restart_of_job(counts: &mut ReplicatedJobStatus, facts: &Facts<'_>, (stage, index): JobId, depth: &Depth) {
    let size = facts.stages[stage].slots.len();
    add(counter(&mut counts.job_restarts, index, size), 1);
    if *depth == Depth::Processes {
        add(counter(&mut counts.worker_restarts, index, size), 1);
    } else if let Some(in_place) = counts.worker_restarts.get_mut(index) {
        *in_place = 0;
    }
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
        refund(status, facts, entry, job);
    }
    draft.recovery().failed_nodes.retain_mut(|node| {
        node.failures -= i32::from(wrong.blamed_node() == Some(&node.name));
        node.failures > 0
    });
}

fn refund(status: &mut JobSetStatus, facts: &Facts<'_>, entry: Entry, blamed: Option<JobId>) {
    if matches!(entry, Entry::LastAttempt) {
        add(&mut status.restarts_count_towards_max, -1);
    }
    let Some(job @ (stage, index)) = blamed else { return };
    let counts = &mut status.replicated_jobs_status[stage];
    if matches!(entry, Entry::Change(_)) && index < counts.job_restarts_count_towards_max.len() {
        Replacement::of_job(&mut counts.replacements, index).charged = false;
        charge_job(status, facts, job, -1);
    } else {
        add(&mut counts.charged_restarts, -1);
    }
}

/// A negative `amount` is a refund.
fn charge_job(status: &mut JobSetStatus, facts: &Facts<'_>, (stage, index): JobId, amount: i32) {
    let counts = &mut status.replicated_jobs_status[stage];
    add(&mut counts.charged_restarts, amount);
    add(counter(&mut counts.job_restarts_count_towards_max, index, facts.stages[stage].slots.len()), amount);
}

/// One Job's counter, in a list that has one for each of a stage's `size` Jobs once it has any.
pub(crate) fn counter(counters: &mut Vec<i32>, index: usize, size: usize) -> &mut i32 {
    counters.resize(size.min(MAX_JOB_COUNTERS).max(index + 1).max(counters.len()), 0);
    &mut counters[index]
}

fn add(count: &mut i32, amount: i32) {
    *count = count.saturating_add(amount).max(0);
}
