//! A group exists only while its pods should, and for as long as a Job may still make one.

use std::collections::HashSet;

use crate::child::gang::layout;
use crate::model::companion::{Companion, Kind};
use crate::model::gang::Scheduler;
use crate::model::plan::Action;
use crate::model::plan::Watch;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, _: &Holds) -> Effects {
    let mut effects = Effects::default();
    // A new controller must see the groups that its predecessor left, whatever the JobSet asks for now.
    let of_jobs = facts.own_jobs().filter_map(|job| Some(job.membership.as_ref()?.scheduler));
    for scheduler in facts.resolved.gangs.iter().map(|resolved| resolved.layout.scheduler).chain(of_jobs) {
        effects.watch(Watch::Companions(scheduler.group_kind()));
        if scheduler == Scheduler::Workload {
            effects.watch(Watch::Companions(Kind::Workload));
        }
    }
    let all = facts.observed.companions.iter();
    let own = all.filter(|(companion, found)| companion.kind.is_for_gangs() && found.is_owned_by(facts.uid()));
    let live: Vec<&Companion> = own.filter(|(_, found)| !found.deleting).map(|(companion, _)| companion).collect();
    if live.is_empty() {
        return effects;
    }
    // Under a Workload, one object that has drifted takes the others with it.
    let has_drifted = facts.gangs.groups.iter().any(|wanted| facts.has_drifted(wanted));
    let wanted: HashSet<&Companion> = facts.gangs.groups.iter().map(|wanted| &wanted.companion).collect();
    let unwanted: Vec<&Companion> = live.into_iter().filter(|each| has_drifted || !wanted.contains(each)).collect();
    if !unwanted.is_empty() && !is_starting_a_job(facts) {
        let named = if has_drifted { HashSet::new() } else { named_by_jobs(facts) };
        let is_named =
            |each: &Companion| named.contains(&*each.name) || (each.kind == Kind::Workload && !named.is_empty());
        effects
            .actions
            .extend(unwanted.into_iter().filter(|each| !is_named(each)).cloned().map(Action::DeleteCompanion));
    }
    effects
}

/// A creation or a resume that the cache has yet to show may name any group.
fn is_starting_a_job(facts: &Facts<'_>) -> bool {
    let expectations = &facts.observed.expectations;
    expectations.creations().next().is_some()
        || facts.own_jobs().any(|job| job.suspended && expectations.awaits(&job.name))
}

fn named_by_jobs(facts: &Facts<'_>) -> HashSet<String> {
    let memberships = facts.own_jobs().filter(|job| job.may_make_pods()).filter_map(|job| job.membership.as_deref());
    memberships.map(|membership| layout::group_name(facts.jobset, membership)).collect()
}
