//! The Job controller and the garbage collector, as `architecture.md` says that they behave.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jobset_planner::model::job::{JobFailure, JobState};
use jobset_planner::model::key::fingerprint;
use jobset_reconciler::{ObservedJob, ObservedPod};
use jobset_syntax::json::items;
use serde_json::Value;

use crate::cluster::model::Model;

const FIRST_BACKOFF: Duration = Duration::from_secs(10);
const LONGEST_BACKOFF: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(super) struct JobController {
    /// By the Job's UID.
    records: BTreeMap<Arc<str>, Record>,
}

/// What a real Job has in its spec and its status, or its controller in memory.
struct Record {
    spec: Rc<Value>,
    backoff_limit: i32,
    /// `podReplacementPolicy: Failed`. Otherwise a pod has failed as soon as it is deleted.
    waits_for_the_end: bool,
    /// The pods that no longer have its finalizer.
    counted: BTreeSet<Arc<str>>,
    succeeded_indexes: BTreeSet<i32>,
    failures_in_a_row: u32,
    last_failure: Duration,
}

impl JobController {
    pub(super) fn spec_of(&self, pod: &ObservedPod) -> Rc<Value> {
        Rc::clone(&self.records[&pod.job_uid].spec)
    }

    pub(super) fn holds(&self, pod: &ObservedPod) -> bool {
        self.records.get(&pod.job_uid).is_some_and(|record| !record.counted.contains(&pod.uid))
    }

    pub(super) fn tick(&mut self, model: &mut Model, now: Duration) {
        for name in model.jobs.keys().cloned().collect::<Vec<_>>() {
            let job = &model.jobs[&name];
            let record = self.records.entry(Arc::clone(&job.view.uid)).or_insert_with(|| Record::of(&job.json));
            let mut view = job.view.clone();
            let pods: Vec<ObservedPod> = model.pods.values().filter(|pod| pod.job_uid == view.uid).cloned().collect();
            if view.deleting && pods.is_empty() {
                model.store_job(job.clone(), true);
                continue;
            }
            record.sync(&mut view, &pods, model, now);
            if view != model.jobs[&name].view {
                let mut job = model.jobs[&name].clone();
                job.view = view;
                model.store_job(job, false);
            }
        }
    }
}

impl Record {
    fn of(json: &[u8]) -> Self {
        let spec = serde_json::from_slice::<Value>(json).unwrap()["spec"].take();
        Self {
            backoff_limit: spec["backoffLimit"].as_i64().unwrap().try_into().unwrap(),
            waits_for_the_end: spec["podReplacementPolicy"] == "Failed",
            spec: Rc::new(spec),
            counted: BTreeSet::new(),
            succeeded_indexes: BTreeSet::new(),
            failures_in_a_row: 0,
            last_failure: Duration::ZERO,
        }
    }

    fn sync(&mut self, job: &mut ObservedJob, pods: &[ObservedPod], model: &mut Model, now: Duration) {
        let failure = self.count(job, pods, now);
        if job.state == JobState::Unfinished {
            if let Some((reason, message)) = failure {
                let at = Some(model.store.now.get());
                let after_deletion = job.deleting;
                job.state =
                    JobState::Failed(Box::new(JobFailure { is_final: false, after_deletion, at, reason, message }));
            } else if Some(job.succeeded_pods) >= job.completions {
                job.state = JobState::Succeeded;
                job.succeeded_at = Some(model.store.now.get());
            }
        }
        if let JobState::Failed(failure) = &mut job.state {
            failure.is_final |= pods.iter().all(ObservedPod::has_ended);
        }

        let is_active = |pod: &&ObservedPod| !pod.has_ended() && pod.deletion.is_none();
        for pod in pods.iter().filter(|pod| job.deleting || (is_active(pod) && !job.may_make_pods())) {
            self.counted.insert(Arc::clone(&pod.uid));
            model.delete_pod(pod.clone());
        }
        let ready: i32 = pods.iter().filter(is_active).filter(|pod| pod.ready).count().try_into().unwrap();
        job.ready = job.may_make_pods() && Some(ready + job.succeeded_pods) >= job.parallelism;
        job.active = pods.iter().any(|pod| is_active(&pod));
        job.settling = pods.iter().any(|pod| !pod.has_ended() && pod.deletion.is_some());
        job.started |= !job.suspended;
        job.ready_is_stale &= !job.started;
        if job.may_make_pods() && now >= self.end_of_backoff() {
            self.make_pods(job, pods, model);
        }
    }

    /// Counts the pods that have ended. Returns the reason and the message if they fail the Job.
    fn count(&mut self, job: &mut ObservedJob, pods: &[ObservedPod], now: Duration) -> Option<(String, String)> {
        let mut failure = None;
        for pod in pods {
            let is_over = pod.has_ended() || (pod.deletion.is_some() && !self.waits_for_the_end);
            if !is_over || !self.counted.insert(Arc::clone(&pod.uid)) {
                continue;
            }
            if pod.succeeded {
                self.succeeded_indexes.extend(pod.completion_index);
                self.failures_in_a_row = 0;
                continue;
            }
            job.failed_pods += 1;
            self.failures_in_a_row += 1;
            self.last_failure = now;
            failure = failure.or_else(|| Some(("PodFailurePolicy".to_owned(), self.fatal_rule(pod)?)));
        }
        job.succeeded_pods = self.succeeded_indexes.len().try_into().unwrap();
        let restarts: i32 = pods.iter().flat_map(|pod| &pod.restart_counts).map(|(_, count)| count).sum();
        let is_over_the_limit = job.failed_pods > self.backoff_limit || restarts >= self.backoff_limit.max(1);
        failure.or_else(|| is_over_the_limit.then(|| ("BackoffLimitExceeded".to_owned(), String::new())))
    }

    /// The message, if the first rule of `podFailurePolicy` that the pod matches fails the Job.
    fn fatal_rule(&self, pod: &ObservedPod) -> Option<String> {
        let code = pod.troubles.iter().filter(|_| pod.has_started).find_map(|trouble| trouble.exit_code);
        let matches = |rule: &Value| match &rule["onExitCodes"] {
            Value::Null => pod.disruption().is_some(),
            codes => {
                code.is_some_and(|code| items(&codes["values"]).contains(&code.into()) == (codes["operator"] == "In"))
            }
        };
        let rules = items(&self.spec["podFailurePolicy"]["rules"]);
        let position = rules.iter().position(matches).filter(|position| rules[*position]["action"] == "FailJob")?;
        let (name, code) = (&pod.name, code?);
        Some(format!(
            "Container main for pod default/{name} failed with exit code {code} matching FailJob rule at index {position}"
        ))
    }

    fn end_of_backoff(&self) -> Duration {
        let Some(doublings) = self.failures_in_a_row.checked_sub(1) else { return Duration::ZERO };
        self.last_failure + (FIRST_BACKOFF * 2_u32.pow(doublings.min(8))).min(LONGEST_BACKOFF)
    }

    fn make_pods(&self, job: &ObservedJob, pods: &[ObservedPod], model: &mut Model) {
        let holds_its_index =
            |pod: &&ObservedPod| !pod.has_ended() && (pod.deletion.is_none() || self.waits_for_the_end);
        let taken: Vec<i32> = pods.iter().filter(holds_its_index).filter_map(|pod| pod.completion_index).collect();
        let room = usize::try_from(job.parallelism.unwrap()).unwrap().saturating_sub(taken.len());
        let is_due = |index: &i32| !taken.contains(index) && !self.succeeded_indexes.contains(index);
        for index in (0..job.completions.unwrap()).filter(is_due).take(room) {
            let uid = model.new_uid();
            let pod = ObservedPod {
                name: format!("{}-{index}-{}", job.name, model.store.version.get()).into(),
                uid: uid.into(),
                job_name: Arc::clone(&job.name),
                job_uid: Arc::clone(&job.uid),
                jobset_uid: Some(fingerprint(&*job.owner_uid)),
                completion_index: Some(index),
                created: model.store.now.get().as_second(),
                authority: fingerprint("pem"),
                ..ObservedPod::default()
            };
            model.store_pod(pod, false);
        }
    }
}
