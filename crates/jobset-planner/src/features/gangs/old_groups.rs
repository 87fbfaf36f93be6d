//! A group exists only while its pods should, and for as long as a Job may still make one.

use std::collections::HashSet;
use std::sync::Arc;

use crate::child::gang::layout;
use crate::facts::all::Facts;
use crate::features::gangs::groups;
use crate::features::gangs::sizes::Due;
use crate::model::companion::{Companion, Kind};
use crate::model::expectations::Target;
use crate::model::gang::Scheduler;
use crate::model::plan::Action;
use crate::steps::Steps;

pub(super) fn plan(facts: &Facts<'_>, due: &Due, steps: &mut Steps) {
    // A new controller must see the groups that its predecessor left, whatever the JobSet asks for now.
    let of_jobs = facts.own_jobs().filter_map(|job| Some(job.membership.as_ref()?.scheduler));
    for scheduler in facts.resolved.gangs.iter().map(|resolved| resolved.layout.scheduler).chain(of_jobs) {
        steps.watches.insert(scheduler.group_kind());
        if scheduler == Scheduler::Workload {
            steps.watches.insert(Kind::Workload);
        }
    }
    let all = facts.observed.companions.iter();
    let own = all.filter(|(companion, found)| companion.kind.is_for_gangs() && found.is_owned_by(facts.uid()));
    let live: Vec<&Companion> = own.filter(|(_, found)| !found.deleting).map(|(companion, _)| companion).collect();
    if live.is_empty() {
        return;
    }
    // Under a Workload, one object that has drifted takes the others with it.
    let has_drifted = due.groups.iter().any(|wanted| groups::has_drifted(facts, wanted));
    let wanted: HashSet<&Companion> = due.groups.iter().map(|wanted| &wanted.companion).collect();
    let unwanted: Vec<&Companion> = live.into_iter().filter(|each| has_drifted || !wanted.contains(each)).collect();
    if !unwanted.is_empty() && !is_starting_a_job(facts) {
        let named = if has_drifted { HashSet::new() } else { named_by_jobs(facts) };
        let is_named =
            |each: &Companion| named.contains(&*each.name) || (each.kind == Kind::Workload && !named.is_empty());
        steps.actions.extend(unwanted.into_iter().filter(|each| !is_named(each)).cloned().map(Action::DeleteCompanion));
    }
}

/// A creation or a resume that the cache has yet to show may name any group.
fn is_starting_a_job(facts: &Facts<'_>) -> bool {
    let expectations = &facts.observed.expectations;
    expectations.creations().next().is_some()
        || facts.own_jobs().any(|job| job.suspended && expectations.awaits(&Target::Job(Arc::clone(&job.name))))
}

fn named_by_jobs(facts: &Facts<'_>) -> HashSet<String> {
    let memberships = facts.own_jobs().filter(|job| job.may_make_pods()).filter_map(|job| job.membership.as_deref());
    memberships.map(|membership| layout::group_name(facts.jobset, membership)).collect()
}
