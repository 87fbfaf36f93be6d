//! A summary of how far a JobSet has got.

use std::collections::HashMap;
use std::fmt;

use k8s_openapi::api::batch::v1::Job;
use serde::{Deserialize, Serialize};

use crate::{DependsOn, JobSet, JobSetStatus, Phase, Reason, ReplicatedJobPhase, ReplicatedJobStatus, keys, phases};

/// How far a JobSet has got. Each ReplicatedJob is one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Progress {
    /// The JobSet's phase.
    pub phase: Phase,
    /// What is awaited or stuck, if the controller says.
    pub message: Option<String>,
    /// What the message is about, if the controller says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// How often the whole JobSet has restarted.
    pub restarts: i32,
    /// The number of steps.
    pub total_steps: usize,
    /// The steps whose Jobs have all succeeded.
    pub completed_steps: usize,
    /// The steps that are running.
    pub running_steps: usize,
    /// The steps with a failed Job.
    pub failed_steps: usize,
    /// The share of steps that have completed, rounded down; 100 once the JobSet has.
    pub percent_complete: u8,
    /// Every step, in the spec's order.
    pub steps: Vec<Step>,
    /// The pods, after [`Progress::with_jobs`].
    pub pods: Option<PodHealth>,
    /// How far the training has got, in a supervised run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub training: Option<Box<crate::TrainingProgress>>,
}

/// One ReplicatedJob's part in a [`Progress`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// The ReplicatedJob's name.
    pub name: String,
    /// Its phase.
    pub phase: ReplicatedJobPhase,
    /// How many Jobs it has in all.
    pub replicas: i32,
    /// How many are ready and unfinished.
    pub ready: i32,
    /// How many have succeeded.
    pub succeeded: i32,
    /// How many have failed.
    pub failed: i32,
    /// What holds it back, while it is `Waiting`.
    pub waiting_for: Vec<DependsOn>,
    /// Its pods, after [`Progress::with_jobs`] and if it has a Job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pods: Option<PodHealth>,
}

/// The pods of the Jobs that exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PodHealth {
    /// Pods that are ready or have succeeded.
    pub healthy: i64,
    /// Pods that the Jobs run at once.
    pub total: i64,
}

impl Progress {
    /// Reads a JobSet's status, and works out the phases where its controller stores none.
    pub fn of(jobset: &JobSet) -> Self {
        let no_status = JobSetStatus::default();
        let status = jobset.status.as_ref().unwrap_or(&no_status);
        let steps = steps(jobset, status);
        let phase = match status.phase {
            Some(stored) if status.end().is_none() => stored,
            _ => phases::of_jobset(&jobset.spec, status, &steps.iter().map(|step| step.phase).collect::<Vec<_>>()),
        };
        let count = |phase| steps.iter().filter(|step| step.phase == phase).count();
        let completed_steps = count(ReplicatedJobPhase::Completed);
        let share = (completed_steps * 100).checked_div(steps.len()).unwrap_or(0);
        let end_message = status.end().map(|(_, condition)| condition.message.clone());
        Self {
            phase,
            message: status.message.clone().or(end_message).filter(|message| !message.is_empty()),
            reason: status.reason,
            restarts: status.restarts,
            total_steps: steps.len(),
            completed_steps,
            running_steps: count(ReplicatedJobPhase::Running),
            failed_steps: count(ReplicatedJobPhase::Failed),
            percent_complete: if phase == Phase::Completed { 100 } else { u8::try_from(share).unwrap_or(100) },
            steps,
            pods: None,
            training: status.progress.clone(),
        }
    }

    /// Adds the health of the pods of these Jobs. Jobs that are being deleted are left out.
    #[must_use]
    pub fn with_jobs<'a>(mut self, jobs: impl IntoIterator<Item = &'a Job>) -> Self {
        let mut pods = PodHealth::default();
        let mut by_stage: HashMap<Option<&String>, PodHealth> = HashMap::new();
        for job in jobs.into_iter().filter(|job| job.metadata.deletion_timestamp.is_none()) {
            let (parallelism, completions) = job.spec.as_ref().map_or((None, None), |s| (s.parallelism, s.completions));
            let wanted = i64::from(jobset_syntax::pod::pods_at_once(parallelism, completions));
            let counts = job.status.iter().flat_map(|status| [status.ready, status.succeeded]).flatten();
            let healthy = counts.map(i64::from).sum::<i64>().min(wanted);
            let stage = job.metadata.labels.as_ref().and_then(|labels| labels.get(keys::REPLICATED_JOB_NAME));
            for sum in [&mut pods, by_stage.entry(stage).or_default()] {
                sum.healthy += healthy;
                sum.total += wanted;
            }
        }
        for step in &mut self.steps {
            step.pods = by_stage.get(&Some(&step.name)).copied();
        }
        self.pods = Some(pods);
        self
    }

    /// The steps that are running now.
    pub fn running(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.phase == ReplicatedJobPhase::Running)
    }
}

fn steps(jobset: &JobSet, status: &JobSetStatus) -> Vec<Step> {
    let spec = &jobset.spec;
    let stored: HashMap<&str, &ReplicatedJobStatus> =
        status.replicated_jobs_status.iter().map(|each| (each.name.as_str(), each)).collect();
    let counts: Vec<ReplicatedJobStatus> = (spec.replicated_jobs.iter())
        .map(|each| stored.get(each.name.as_str()).copied().cloned().unwrap_or_default())
        .collect();
    let stages = spec.replicated_jobs.iter().zip(&counts).zip(phases::awaited(spec, &counts));
    let step = |((each, counts), awaited): ((&crate::ReplicatedJob, &ReplicatedJobStatus), Vec<DependsOn>)| {
        let derived = || phases::of_stage(spec, status, each.replicas, counts, !awaited.is_empty());
        let phase = counts.phase.unwrap_or_else(derived);
        Step {
            name: each.name.clone(),
            phase,
            replicas: each.replicas,
            ready: counts.ready,
            succeeded: counts.succeeded,
            failed: counts.failed,
            waiting_for: if phase == ReplicatedJobPhase::Waiting { awaited } else { Vec::new() },
            pods: None,
        }
    };
    stages.map(step).collect()
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { phase, percent_complete, completed_steps, total_steps, .. } = self;
        write!(f, "{phase}: {percent_complete}% ({completed_steps} of {total_steps} steps completed)")?;
        if self.restarts > 0 {
            write!(f, ", restarts: {}", self.restarts)?;
        }
        if let Some(PodHealth { healthy, total }) = self.pods {
            write!(f, ", {healthy} of {total} pods healthy")?;
        }
        let width = self.steps.iter().map(|step| step.name.len().min(63)).max().unwrap_or(0);
        for step in &self.steps {
            write!(f, "\n  {:width$}  {:9}  {}", jobset_syntax::one_line(&step.name, 63), step.phase, step.detail())?;
        }
        match &self.message {
            Some(message) => write!(f, "\n  {}", jobset_syntax::one_line(message, 1024)),
            None => Ok(()),
        }
    }
}

impl Step {
    /// What it waits for, or the counts of its Jobs and pods, in a few words.
    pub fn detail(&self) -> String {
        let Self { replicas, ready, succeeded, failed, .. } = *self;
        if !self.waiting_for.is_empty() {
            let awaited: Vec<String> = self.waiting_for.iter().map(ToString::to_string).collect();
            return jobset_syntax::one_line(&format!("for {}", awaited.join(" and ")), 512);
        }
        let counts = [(ready, "ready"), (succeeded, "succeeded"), (failed, "failed")];
        let parts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count}/{replicas} {word}"))
            .collect();
        let jobs = if parts.is_empty() { format!("0/{replicas} ready") } else { parts.join(", ") };
        match self.pods {
            Some(PodHealth { healthy, total }) => format!("{jobs} ({healthy}/{total} pods)"),
            None => jobs,
        }
    }
}
