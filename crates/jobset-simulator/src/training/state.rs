//! Everything in one run, and one tick of its clock.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use jobset_api::{JobSet, JobSetStatus};
use jobset_planner::model::key::Key;
use jobset_testkit::fixtures::Edit;
use k8s_openapi::jiff::Timestamp;

use super::container::Surroundings;
use super::controller::Controller;
use super::jobs::JobController;
use super::kubelet::Kubelets;
use super::options::Options;
use super::program::Programs;
use super::workload::{GRACE, TRAINER, Workload};
use crate::cluster::model::Model;

/// The clock ticks slower the longer nothing has been stored. Each row has that time, and the tick.
const TICKS: [(Duration, Duration); 3] = [
    (Duration::from_secs(1), Duration::from_millis(250)),
    (Duration::from_secs(15), Duration::from_secs(1)),
    (Duration::MAX, Duration::from_secs(4)),
];

pub(super) struct Run<'a> {
    pub(super) workload: &'a Workload,
    pub(super) options: &'a Options,
    pub(super) rng: Rng,
    pub(super) now: Duration,
    /// When anything was last stored, or last befell the run.
    pub(super) changed_at: Duration,
    pub(super) model: Model,
    jobs: JobController,
    pub(super) kubelets: Kubelets,
    pub(super) programs: Programs,
    pub(super) controller: Controller,
    /// The options that it has had, those that its user added later included.
    pub(super) keys: BTreeSet<&'static str>,
    pub(super) record: Record,
}

/// What the guarantees count.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    /// The charges that have been stored, whether or not they were refunded later.
    pub(super) charges: i64,
    pub(super) charged_now: i64,
    /// How many restarts what has befallen it can rightly be charged.
    pub(super) charges_due: i64,
    pub(super) faults: i64,
    /// While no controller watched, Kubernetes completed an unsupervised Job on the exit of a pod that was being deleted.
    pub(super) has_unseen_false_success: bool,
}

impl<'a> Run<'a> {
    pub(super) fn new(workload: &'a Workload, options: &'a Options, seed: u64) -> Self {
        let mut model = Model::new(&Rc::default(), Key::new("default", "js"));
        model.grace = GRACE;
        model.judges_requests = false;
        let jobset = options.add_to(workload.manifest()).with("/metadata/uid", model.new_uid());
        model.store_jobset(serde_json::from_value(jobset.with("/metadata/generation", 1)).unwrap(), false);
        let mut kubelets = Kubelets::default();
        (0..workload.nodes).for_each(|_| kubelets.nodes.add(&model));
        Self {
            workload,
            options,
            rng: Rng::with_seed(seed),
            now: Duration::from_secs(1000),
            changed_at: Duration::from_secs(1000),
            model,
            jobs: JobController::default(),
            kubelets,
            programs: Programs::default(),
            controller: Controller::default(),
            keys: options.keys(),
            record: Record::default(),
        }
    }

    pub(super) fn jobset(&self) -> &JobSet {
        self.model.jobset.as_ref().unwrap()
    }

    pub(super) fn status(&self) -> Option<&JobSetStatus> {
        self.jobset().status.as_ref()
    }

    pub(super) fn pods_of_stage(&self, name: &str) -> usize {
        let jobs = self.model.jobs.values().filter(|job| job.view.name.split('-').nth(1) == Some(name));
        let pods = jobs.filter_map(|job| job.view.parallelism).max().unwrap_or(1);
        let stage = self.jobset().spec.replicated_jobs.iter().find(|stage| stage.name == name);
        stage.map_or(0, |stage| (stage.replicas * pods).try_into().unwrap())
    }

    fn has_false_success(&self) -> bool {
        let deleted = self.model.pods.values().filter(|pod| pod.succeeded && pod.deletion.is_some());
        let mut jobs = deleted.filter_map(|pod| self.model.jobs.get(&pod.job_name)).map(|job| &job.view);
        !self.programs.may_finish && jobs.any(|job| job.has_succeeded() && !job.is_supervised && !job.deleting)
    }

    pub(super) fn tick(&mut self) {
        let quiet_for = self.now.saturating_sub(self.changed_at);
        let (_, tick) = TICKS.into_iter().find(|(limit, _)| quiet_for < *limit).unwrap();
        let next_poll = self.controller.next_poll().map(|at| at.max(self.now + TICKS[0].1));
        self.now = next_poll.unwrap_or(Duration::MAX).min(self.now + tick);
        let now = self.now;
        self.model.store.now.set(Timestamp::UNIX_EPOCH + now);

        let version = self.model.store.version.get();
        let trainer_size = self.pods_of_stage(TRAINER);
        let Self { workload, rng, model, jobs, kubelets, programs, controller, .. } = self;
        let processes = kubelets.sandboxes.values_mut().filter_map(|sandbox| sandbox.container.process.as_mut());
        programs.tick(processes.collect(), workload, now, rng);
        kubelets.tick(
            model,
            jobs,
            &controller.orders,
            &mut Surroundings { workload, programs, rng, trainer_size, now },
        );
        jobs.tick(model, now);
        controller.tick(model, std::mem::take(&mut kubelets.news), now, rng);
        if model.store.version.get() != version || controller.is_behind(model) {
            self.changed_at = now;
        }

        self.record.has_unseen_false_success |= !self.controller.is_up() && self.has_false_success();

        let charged = self.status().map_or(0, JobSetStatus::charged_restarts);
        self.record.charges += (charged - self.record.charged_now).max(0);
        // The restart that follows the loss of a quorum takes the place of those of its single Jobs.
        if charged > 0 {
            self.record.charges -= (self.record.charged_now - charged).max(0);
        }
        self.record.charged_now = charged;
    }
}
