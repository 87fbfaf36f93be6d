//! What must hold of a run, at each tick and at its end. None of it is judged by the planner's code.

use std::time::Duration;

use jobset_api::{Reason, TerminalState, keys};
use jobset_reconciler::ObservedJob;

use super::kubelet::Phase;
use super::state::Run;
use super::workload::{GENERATORS, TRAINER, Trait};

/// How long a pod may run with no worker while there is no controller, and while there is one that does not say why.
const IDLE_WHILE_ALONE: Duration = Duration::from_secs(190);
const IDLE_IN_SILENCE: Duration = Duration::from_secs(75);
/// More restarts than this for each fault means that a decision repeats itself.
const RESTARTS_PER_FAULT: i64 = 6;

pub(super) type Finding = Result<(), String>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Finding {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Run<'_> {
    pub(super) fn check_tick(&self) -> Finding {
        self.check_overlap()?;
        self.check_idle_pods()?;
        let Some(status) = self.status() else { return Ok(()) };
        let of_jobs = status.replicated_jobs_status.iter().filter_map(|stage| stage.job_restarts.iter().max());
        let restarts = i64::from(status.restarts + of_jobs.sum::<i32>());
        require(restarts <= RESTARTS_PER_FAULT * (self.record.faults + 1), || "the restarts never stop".to_owned())
    }

    /// The trainer's pods share one checkpoint, and so do the pods of one generator.
    fn check_overlap(&self) -> Finding {
        let running = self.kubelets.sandboxes.iter().filter_map(|(name, sandbox)| {
            let container = &sandbox.container;
            container.process.as_ref().filter(|process| !process.is_paused)?;
            Some((container.group.as_ref()?, container.attempt_of_worker()?, name))
        });
        // With no controller, each agent does what the kubelet would have done.
        let has_been_watched = self.controller.is_up() && self.now >= self.controller.back_at + IDLE_IN_SILENCE;
        let is_watched = has_been_watched || self.workload.incidents.iter().all(|each| each.absence < IDLE_IN_SILENCE);
        for (group, attempt, name) in running.clone().filter(|_| is_watched) {
            let other = running.clone().find(|(other_group, other, _)| *other_group == group && *other != attempt);
            require(other.is_none(), || format!("the worker of {name} runs beside one of another attempt: {other:?}"))?;
        }
        Ok(())
    }

    fn check_idle_pods(&self) -> Finding {
        let is_silent = self.status().is_some_and(|status| status.reason == Some(Reason::JobsReady));
        let (since, limit) = match self.controller.is_up() {
            true if is_silent => (self.controller.back_at, IDLE_IN_SILENCE),
            true => return Ok(()),
            false => (self.controller.left_at, IDLE_WHILE_ALONE),
        };
        for (name, sandbox) in &self.kubelets.sandboxes {
            let is_idle = sandbox.phase == Phase::Running && sandbox.container.process.is_none();
            let is_overdue = is_idle && self.now > since.max(sandbox.container.idle_since) + limit;
            require(!is_overdue, || format!("{name} holds its node with no worker and no message"))?;
        }
        Ok(())
    }

    /// Upstream would delete a Job whose labels are behind the status.
    pub(super) fn check_labels(&self) -> Finding {
        let status = self.status().unwrap();
        let is_healthy = |job: &&ObservedJob| {
            let mut pods = self.model.pods.values().filter(|pod| pod.job_uid == job.uid && !pod.has_ended()).peekable();
            let has_worker = |name| self.kubelets.sandboxes.get(name).is_none_or(|it| it.container.process.is_some());
            job.may_make_pods()
                && pods.peek().is_some()
                && pods.all(|pod| pod.deletion.is_none() && has_worker(&pod.name))
        };
        for job in self.model.jobs.values().map(|job| &job.view).filter(is_healthy) {
            let (stage, index) = job.name["js-".len()..].split_once('-').unwrap();
            let counts = status.replicated_jobs_status.iter().find(|counts| counts.name == stage).unwrap();
            let own = counts.job_restarts.get(index.parse::<usize>().unwrap()).copied().unwrap_or(0);
            let is_current = (job.generation.of_jobset, job.generation.of_job) == (status.restarts, own);
            require(is_current, || format!("upstream would take the healthy Job {} for an old one", job.name))?;
        }
        Ok(())
    }

    pub(super) fn check_end(&self, end: TerminalState) -> Finding {
        let record = self.record;
        require(record.charges <= record.charges_due, || format!("it was charged too much: {record:?}"))?;
        if end != TerminalState::Completed {
            let had_a_reason = self.keys.contains(keys::TERMINATE) || record.charges_due > self.workload.budget.into();
            return require(had_a_reason, || format!("it failed within its budget: {record:?}"));
        }
        // The pod is the only evidence against such a success, and it has gone.
        if record.has_unseen_false_success {
            return Ok(());
        }
        let stages = self.jobset().spec.replicated_jobs.iter();
        let groups = stages.flat_map(|stage| match stage.name.as_str() {
            TRAINER => vec![TRAINER.to_owned()],
            GENERATORS if !self.workload.has(Trait::GeneratorsServe) => {
                (0..stage.replicas).map(|index| format!("js-{GENERATORS}-{index}")).collect()
            }
            _ => Vec::new(),
        });
        let undone: Vec<String> = groups.filter(|group| !self.programs.finished.contains_key(group.as_str())).collect();
        require(undone.is_empty(), || format!("it completed, and {undone:?} had not done their work"))
    }
}
