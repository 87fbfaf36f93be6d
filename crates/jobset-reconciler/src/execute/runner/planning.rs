//! Making a plan, and queueing what it asks for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use jobset_api::{JobSet, MAX_JOBS, Reason, ReplicatedJobPhase};

use crate::execute::announcer::Decision;
use crate::execute::lanes::LaneId;
use crate::execute::operation::any::Subject;
use crate::execute::runner::state::Runner;
use crate::execute::shared::{Now, Shared};
use crate::observe::entries::Cached;
use crate::watched::Watch;
use jobset_planner::model::agent::Orders;
use jobset_planner::model::companion::{Companion, Kind};
use jobset_planner::model::key::Key;
use jobset_planner::model::nodes::BadNodes;
use jobset_planner::model::observed::Obstacle;
use jobset_planner::model::plan::{Action, Plan};
use jobset_planner::plan;

/// A plan is linear in the JobSet's size, and so is the rest after it: a burst of events then takes
/// a fixed share of a core. For 2,000 Jobs the rest is 100 ms.
const REST_PER_OBJECT: Duration = Duration::from_micros(50);
/// A plan that does not follow the pods only skims them, so this many count as one object.
const SKIMMED_PODS_PER_OBJECT: usize = 16;
/// Naming and sizing one gang's group costs a plan about as much as this many Jobs do.
const OBJECTS_PER_GROUP: usize = 8;
/// The Service, the claims and a group for each stage are too few to count.
const USUAL_COMPANIONS: usize = 16;
/// How long a restart or an end waits for the pod watch to show its cause. After that it goes ahead without.
const CAUSE_TIMEOUT: Duration = Duration::from_secs(1);
/// A watch can be further behind on more pods, so the wait is a second longer for each so many, up to five more.
const PODS_PER_CAUSE_TIMEOUT: usize = 250;
/// With this many actions queued, a new plan would mostly queue them again, so the rest is longer.
const BACKLOG: usize = 256;
const BACKLOG_REST: Duration = Duration::from_millis(400);
/// The least time between status writes that move only counters.
const COALESCE: Duration = Duration::from_millis(250);
const COALESCE_LIMIT: Duration = Duration::from_secs(2);
/// A wait for a wall-clock time is cut into pieces, in case the clock is set.
const LONGEST_SLEEP: Duration = Duration::from_mins(10);

/// A status that has waited this long for its turn is planned again, or its clocks would start in the past.
const DECISION_LIFETIME: Duration = Duration::from_secs(1);

impl Runner {
    /// Whatever keeps it from planning now also asks for a plan later.
    pub(crate) fn replan(&mut self, key: &Key, shared: &mut Shared, now: Now) {
        let next_continuation = self.continuations.iter().map(|(due, ..)| *due).min();
        for due in [next_continuation, self.status.read_at()] {
            self.plan_by(due.filter(|due| *due > now.monotonic));
        }
        if !self.status.is_fresh() || !shared.watches.has_listed(key, Watch::Jobs) {
            return;
        }
        let Some(cached) = shared.cache.entries.get(key) else { return };
        cached.observed.settings.clone_from(&shared.cache.settings);
        self.drop_plan();
        let must_wait = shared.matcher.must_wait(key, cached);
        if must_wait {
            return;
        }
        let next_expiry = cached.observed.expectations.expire(now.monotonic);
        self.plan_by(next_expiry);
        if self.repeats.as_ref().is_some_and(|repeats| repeats.is_quiet(now.monotonic)) {
            self.repeats = None;
        }

        let timer = shared.metrics.plan_seconds.start_timer();
        let planned = catch_unwind(AssertUnwindSafe(|| self.plan_and_load(key, shared, now)));
        timer.observe_duration();
        shared.metrics.plans.inc();
        match planned {
            Ok(Some(plan)) => self.take(plan, key, shared, now),
            Ok(None) => {}
            Err(_) => {
                let note =
                    "the controller failed while planning, and leaves the JobSet alone until it changes".to_owned();
                tracing::error!(jobset = %key, "{note}");
                self.announcer.failing(
                    key,
                    "PlanningFailed",
                    &Obstacle { reason: Reason::RequestFailing, note },
                    shared,
                    now,
                );
            }
        }
    }

    /// Plans, and queues the actions. `None` while a new watch's list is worth waiting for.
    fn plan_and_load(&mut self, key: &Key, shared: &mut Shared, now: Now) -> Option<Plan> {
        loop {
            let obstacle = self.obstacle(key, shared, now.monotonic);
            let mut plan = self.plan_with(obstacle.clone(), key, shared, now)?;

            // Another owner's companion is shown to a JobSet only once a plan has asked for its name.
            let has_found_companions = shared.cache.borrow_companions(key, companions_to_create(&plan));
            if has_found_companions || (plan.watches.contains(&Kind::Budget) && shared.cache.borrow_budgets(key)) {
                continue;
            }
            self.pass_on(std::mem::take(&mut plan.orders), key, shared);
            self.note_handoff(&plan, key, shared);
            self.load(std::mem::take(&mut plan.actions), key, shared, now.monotonic);

            // If the refused action is no longer wanted, the message must not mention it.
            let obstacle_has_changed = obstacle != self.obstacle(key, shared, now.monotonic);
            if obstacle_has_changed {
                continue;
            }
            if obstacle.is_none()
                && !self.status.is_failing()
                && self.repeats.as_ref().is_none_or(|each| !each.has_repeats())
            {
                self.announcer.end_series();
            }
            return Some(plan);
        }
    }

    /// Makes one plan, and starts the watches that it needs.
    fn plan_with(&mut self, obstacle: Option<Obstacle>, key: &Key, shared: &mut Shared, now: Now) -> Option<Plan> {
        let pods_are_unlisted = shared.watches.is_about_to_list(key, Watch::Pods);
        let nodes = self.bad_nodes(key, shared, now.monotonic);
        let Cached { jobset: Some(jobset), observed, .. } = shared.cache.get(key)? else { return None };
        observed.nodes = nodes;
        observed.budgets = shared.watches.listing(key, Watch::Companions(Kind::Budget));
        observed.obstacle.clone_from(&obstacle);
        observed.first_seen.get_or_insert(now.wall);
        observed.pods_are_unlisted = pods_are_unlisted;
        let plan = plan(jobset, observed, now.wall);
        for name in &plan.void_tombstones {
            observed.forget_tombstone(name);
        }
        self.follows_pods = plan.follows_pods;
        let begins_to_watch_nodes = plan.watches_nodes && !self.watches_nodes && shared.may_watch_nodes;
        self.watches_nodes = plan.watches_nodes;
        if begins_to_watch_nodes {
            return self.plan_with(obstacle, key, shared, now);
        }
        // A JobSet that runs nothing has no need of its scheduler yet.
        let groups = plan.watches.iter().find(|kind| plan.follows_pods && kind.is_for_gangs());
        self.reads_groups = groups.copied().map(Watch::Companions);

        // Without its list, a companion that exists would be created again.
        let mut unlisted_until = None;
        for kind in &plan.watches {
            unlisted_until = unlisted_until.max(shared.watches.need(key, Watch::Companions(*kind), now.monotonic));
        }
        self.plan_by(unlisted_until);
        if unlisted_until.is_some() { None } else { Some(plan) }
    }

    /// The cluster's bad nodes. It starts their watch if the last plan read them.
    fn bad_nodes(&self, key: &Key, shared: &mut Shared, now: Duration) -> Arc<BadNodes> {
        if self.watches_nodes && shared.may_watch_nodes {
            shared.watches.need(key, Watch::Nodes, now);
            let are_unlisted = shared.watches.is_about_to_list(key, Watch::Nodes);
            let trouble = shared.watches.trouble(key, Watch::Nodes).map(str::to_owned);
            let known = &shared.cache.nodes.bad;
            if known.are_unlisted != are_unlisted || known.trouble != trouble {
                shared.cache.nodes.edit(|nodes| {
                    nodes.are_unlisted = are_unlisted;
                    nodes.trouble = trouble;
                });
            }
        }
        Arc::clone(&shared.cache.nodes.bad)
    }

    /// Hands the agents' orders to the driver, and forgets the agents that the plan has no more use for.
    fn pass_on(&mut self, mut orders: Orders, key: &Key, shared: &mut Shared) {
        if let Some(cached) = shared.cache.entries.get(key) {
            orders.remembered.sort_unstable();
            cached
                .observed
                .agents
                .retain(|pod, _| orders.by_pod.contains_key(pod) || orders.remembered.binary_search(pod).is_ok());
        }
        let had_agents = std::mem::replace(&mut self.has_agents, !orders.by_pod.is_empty());
        if had_agents || self.has_agents {
            shared.orders.push((key.clone(), orders.by_pod));
        }
    }

    fn note_handoff(&mut self, plan: &Plan, key: &Key, shared: &mut Shared) {
        let jobset = shared.cache.get(key).and_then(|cached| cached.jobset.as_deref());
        let released = jobset.and_then(|jobset| newly_released(jobset, plan));
        let changed_at = self.changed_at.take();
        self.handoff = self.handoff.or(released.zip(changed_at));
    }

    fn obstacle(&mut self, key: &Key, shared: &mut Shared, now: Duration) -> Option<Obstacle> {
        let expectations = &shared.cache.get(key)?.observed.expectations;
        self.unsure.take_if(|unsure| !expectations.has(&unsure.0));
        if let Some(obstacle) = self.lanes.obstacle() {
            return Some(obstacle.clone());
        }
        if let Some((_, obstacle)) = self.unsure.as_deref()
            && self.lanes.wants_creations()
        {
            return Some(obstacle.clone());
        }
        let conflict = self.repeats.as_mut().and_then(|repeats| repeats.conflict(now)).cloned();
        if let Some((obstacle, until)) = conflict {
            self.plan_by(Some(until));
            return Some(obstacle);
        }
        let of_pods = if self.follows_pods { shared.watches.trouble(key, Watch::Pods) } else { None };
        let of_groups = self.reads_groups.and_then(|watch| shared.watches.trouble(key, watch));
        let note = match (of_pods, of_groups) {
            (Some(why), _) => format!("cannot watch pods: {why}"),
            (None, Some(why)) => format!("cannot watch PodGroups: {why}"),
            (None, None) => return None,
        };
        Some(Obstacle { reason: Reason::RequestFailing, note })
    }

    /// Queues the actions, apart from those that have no permission or must wait out a conflict.
    fn load(&mut self, mut actions: Vec<Action>, key: &Key, shared: &mut Shared, now: Duration) {
        actions.retain(|action| shared.permissions.allow(key, action, now));
        let jobset = shared.cache.get(key).and_then(|cached| cached.jobset.as_deref());
        if let Some(repeats) = self.repeats.as_ref().filter(|repeats| repeats.any_must_wait())
            && let Some(jobset) = jobset
        {
            let wait =
                |action: &Action| repeats.wait_for(Subject::of(action, jobset)?.fingerprint(LaneId::of(action)), now);
            let next = actions.iter().filter_map(wait).min();
            actions.retain(|action| wait(action).is_none());
            self.plan_by(next);
        }
        self.lanes.load(actions);
        self.plan_by(self.lanes.next_unpause(now));
    }

    fn adjusted(&self, rest: Duration) -> Duration {
        if self.lanes.queued() >= BACKLOG {
            rest.max(BACKLOG_REST)
        } else if rest < Duration::from_millis(1) {
            // A timer is no finer, and a small plan is not worth that wait.
            Duration::ZERO
        } else {
            rest
        }
    }

    /// Takes all of a plan but its actions.
    fn take(&mut self, plan: Plan, key: &Key, shared: &mut Shared, now: Now) {
        self.announcer.warn(key, &plan.warnings, shared, now);
        if let Some(at) = plan.look_again_at {
            let wait = Duration::try_from(at.duration_since(now.wall)).unwrap_or_default();
            self.plan_by(Some(now.monotonic + wait.clamp(Duration::from_millis(1), LONGEST_SLEEP)));
        }
        let Some(Cached { jobset: Some(jobset), observed, .. }) = shared.cache.entries.get(key) else { return };
        let pods = if self.follows_pods { observed.pods.len() } else { observed.pods.len() / SKIMMED_PODS_PER_OBJECT };
        let objects =
            (observed.jobs.len() + pods).max(usize::try_from(jobset.spec.total_jobs().min(MAX_JOBS)).unwrap_or(0));
        let objects = objects + observed.companions.len().saturating_sub(USUAL_COMPANIONS) * OBJECTS_PER_GROUP;
        let rest = REST_PER_OBJECT * u32::try_from(objects).unwrap_or(u32::MAX);
        self.rested_at = now.monotonic + self.adjusted(rest);

        // The end of a batch of writes is what a queue waits for, so its counters are not held back.
        let is_busy = !self.lanes.is_empty() || !observed.expectations.is_empty();
        let is_urgent = plan.is_urgent || (self.was_busy && !is_busy);
        self.was_busy = is_busy;
        let timeouts = 1 + u32::try_from(observed.pods.len() / PODS_PER_CAUSE_TIMEOUT).unwrap_or(u32::MAX).min(5);
        self.awaits_cause_until =
            plan.awaits_cause.then(|| self.awaits_cause_until.unwrap_or(now.monotonic + CAUSE_TIMEOUT * timeouts));
        let cause_due = self.awaits_cause_until.filter(|until| *until > now.monotonic);

        let status = match plan.status {
            None if self.status.is_behind && shared.cache.settings.manages(jobset) => jobset.status.clone(),
            status => status,
        };
        let Some(status) = status else { return };
        let coalesce = if is_urgent { Duration::ZERO } else { (rest * 10).clamp(COALESCE, COALESCE_LIMIT) };
        let due = self.status.due_at(coalesce).max(cause_due.unwrap_or_default());
        let dropped = &shared.cache.dropped;
        let changes_only_memory = !dropped.is_empty()
            && !self.status.is_behind
            && cause_due.is_none()
            && jobset.status.as_ref().is_some_and(|stored| dropped.kept(stored) == dropped.kept(&status));
        let decision = Box::new(Decision::new(jobset, status, plan.events, plan.answers, now));
        if changes_only_memory {
            jobset.status = Some(decision.status.clone());
            self.announcer.stored(key, &decision, shared, now);
            self.count_state(key, shared);
            self.plan_soon(now.monotonic);
        } else if due > now.monotonic {
            self.plan_by(Some(due));
        } else {
            self.status.pending = Some(decision);
            self.plan_by(Some(now.monotonic + DECISION_LIFETIME));
        }
    }
}

fn newly_released(jobset: &JobSet, plan: &Plan) -> Option<usize> {
    let stored = &jobset.status.as_ref()?.replicated_jobs_status;
    plan.actions.iter().find_map(|action| match action {
        Action::CreateJob { stage, .. } if stored.get(*stage)?.phase == Some(ReplicatedJobPhase::Waiting) => {
            Some(*stage)
        }
        _ => None,
    })
}

fn companions_to_create(plan: &Plan) -> impl Iterator<Item = Companion> {
    plan.actions.iter().filter_map(|action| match action {
        Action::CreateCompanion(wanted) => Some(wanted.companion.clone()),
        _ => None,
    })
}
