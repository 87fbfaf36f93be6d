//! One plan, from the facts to the requests and the status.

use jobset_api::{JobSet, JobSetStatus};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::features::checkpoint_wait::{PlannedStop, has_work_to_lose};
use crate::features::stuck_pods::StuckPods;
use crate::features::ttl::Ttl;
use crate::features::{FEATURES, gangs};
use crate::model::observed::Observed;
use crate::model::plan::{Action, Plan};
use crate::model::resolved::ResolvedSpec;
use crate::status::draft::Draft;
use crate::steps::Steps;
use crate::{recovery, render, status};

/// Decides what to do next. It reads no clock, does no I/O, and is linear in the number of Jobs and pods.
pub fn plan(jobset: &JobSet, observed: &Observed, now: Timestamp) -> Plan {
    let resolved = observed.resolved.clone().unwrap_or_else(|| render::resolve(jobset, &observed.settings).into());
    let no_status = JobSetStatus::default();
    let stored = jobset.status.as_ref().unwrap_or(&no_status);
    let facts = facts_of(jobset, stored, &resolved, observed, now);
    if !observed.settings.manages(jobset) {
        return plan_only(&Ttl, &facts);
    }
    if jobset.metadata.deletion_timestamp.is_some() {
        return plan_only(&StuckPods, &facts);
    }

    let mut steps = Steps::default();
    let decided = decide(&facts, &mut steps);
    let postponed = decided.as_ref().and_then(|decided| plan_while_a_stop_waits(&facts, decided));
    postponed.unwrap_or_else(|| complete(&facts, steps, decided))
}

/// The plan for the JobSet as it still runs, if the restart that was decided is to wait for a checkpoint.
fn plan_while_a_stop_waits(facts: &Facts<'_>, decided: &Draft) -> Option<Plan> {
    let resolve = |jobset: &JobSet| render::resolve(jobset, &facts.observed.settings);
    let stop = PlannedStop::of(facts, decided)?;
    let is_only_a_request = stop.is_only_a_request;
    let (jobset, resolved) = stop.before_it(facts, resolve);
    let running = facts_of(&jobset, facts.status, &resolved, facts.observed, facts.now);
    let mut steps = Steps::default();
    let decided = decide(&running, &mut steps);
    let stops_anyway = decided.as_ref().is_some_and(|it| it.restart.is_some() || it.status.end().is_some());
    let is_finishing = is_only_a_request && running.workers_have_succeeded();
    let waits = !stops_anyway && (is_finishing || has_work_to_lose(&running, &mut steps));
    waits.then(|| complete(&running, steps, decided))
}

/// Makes a plan of a decision, or of there being none.
fn complete(facts: &Facts<'_>, mut steps: Steps, decided: Option<Draft>) -> Plan {
    let void_tombstones = facts.void_tombstones();
    let draft = if let Some(decided) = decided {
        // A decision is stored first, and the next plan acts on it.
        let after = facts_of(facts.jobset, &decided.status, facts.resolved, facts.observed, facts.now);
        let draft = carry_on(&after, &mut steps, decided.continued(&after));
        keep_what_is_independent(facts, &mut steps);
        draft
    } else {
        carry_on(facts, &mut steps, Draft::undecided(facts))
    };

    let mut plan = Plan { void_tombstones, warnings: status::message::warnings(&steps), ..requests_of(steps) };
    if facts.jobset.status.is_none() || draft.status != *facts.status {
        plan.is_urgent =
            status::counters::without_counters(&draft.status) != status::counters::without_counters(facts.status);
        plan.status = Some(draft.status);
        plan.events = draft.events;
        plan.answers = draft.answers;
    }
    plan
}

fn facts_of<'a>(
    jobset: &'a JobSet,
    status: &'a JobSetStatus,
    resolved: &'a ResolvedSpec,
    observed: &'a Observed,
    now: Timestamp,
) -> Facts<'a> {
    Facts::new(jobset, status, resolved, observed, now, &gangs::fit::of_jobs(jobset, status, resolved, observed))
}

/// Whether the JobSet ends, restarts or changes its state in another way.
fn decide(facts: &Facts<'_>, steps: &mut Steps) -> Option<Draft> {
    if facts.has_ended {
        return None;
    }
    for feature in FEATURES {
        if let Some(draft) = feature.decide(facts, steps) {
            return Some(draft);
        }
    }
    recovery::decide(facts, FEATURES, steps)
}

/// Asks each feature what to wait for and what to send, and brings the status up to date.
fn carry_on(facts: &Facts<'_>, steps: &mut Steps, mut draft: Draft) -> Draft {
    for feature in FEATURES {
        feature.plan(facts, steps);
    }
    status::begin(&mut draft, facts);
    if facts.has_ended {
        // Its end is all that there is to say.
        steps.waits.clear();
    } else {
        for feature in FEATURES {
            feature.record(facts, steps, &mut draft);
        }
    }
    status::finish(&mut draft, facts, steps);
    draft
}

/// A decision holds back only the requests that depend on it, or one that is never stored would freeze the JobSet.
/// The agents' orders follow from the stored status too.
fn keep_what_is_independent(facts: &Facts<'_>, steps: &mut Steps) {
    let mut stored = Steps::default();
    for feature in FEATURES {
        feature.plan(facts, &mut stored);
    }
    let is_of_an_earlier_restart =
        |name: &str| facts.observed.jobs.get(name).is_some_and(|job| facts.is_superseded(job));
    stored.actions.retain(|action| match action {
        Action::DeleteJob(job) => is_of_an_earlier_restart(&job.name),
        Action::StopPods(_) | Action::ForceDeletePod(_) | Action::KeepPod { .. } | Action::RenewAuthority { .. } => {
            true
        }
        _ => false,
    });
    steps.actions = stored.actions;
    steps.orders = stored.orders;
}

fn plan_only(feature: &dyn PlannerFeature, facts: &Facts<'_>) -> Plan {
    let mut steps = Steps::default();
    feature.plan(facts, &mut steps);
    requests_of(steps)
}

fn requests_of(steps: Steps) -> Plan {
    let Steps { actions, wake_at, watches, follows_pods, watches_nodes, awaits_cause, orders, .. } = steps;
    let watches = watches.into_iter().collect();
    Plan {
        actions,
        look_again_at: wake_at,
        watches,
        follows_pods,
        watches_nodes,
        awaits_cause,
        orders,
        ..Plan::default()
    }
}
