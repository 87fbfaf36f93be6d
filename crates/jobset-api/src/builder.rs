//! Fluent construction of a JobSet. Nothing is checked here; `jobset-webhook` does that.

use crate::spec::default_group;
use crate::{
    DependsOn, DependsOnStatus, FailurePolicy, FailurePolicyAction, FailurePolicyRule, JobSet, JobTemplate, Operator,
    ReplicatedJob, RestartStrategy, SuccessPolicy,
};

/// Builds a [`JobSet`]. Start with [`JobSet::builder`]; set rarer fields on the result.
#[derive(Clone, Debug)]
#[must_use]
pub struct JobSetBuilder(JobSet);

impl JobSet {
    /// Starts a JobSet of this name.
    pub fn builder(name: impl Into<String>) -> JobSetBuilder {
        let mut jobset = Self::default();
        jobset.metadata.name = Some(name.into());
        JobSetBuilder(jobset)
    }
}

impl JobSetBuilder {
    /// Sets the namespace.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.0.metadata.namespace = Some(namespace.into());
        self
    }

    /// Adds a label.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.metadata.labels.get_or_insert_default().insert(key.into(), value.into());
        self
    }

    /// Adds an annotation.
    pub fn annotation(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.metadata.annotations.get_or_insert_default().insert(key.into(), value.into());
        self
    }

    /// Appends a ReplicatedJob. Add its dependencies before it.
    pub fn replicated_job(mut self, replicated_job: ReplicatedJob) -> Self {
        self.0.spec.replicated_jobs.push(replicated_job);
        self
    }

    /// Completes the JobSet when all, or any, of the Jobs of these ReplicatedJobs succeed.
    pub fn success_policy(mut self, operator: Operator, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        let target_replicated_jobs = targets.into_iter().map(Into::into).collect();
        self.0.spec.success_policy = Some(SuccessPolicy { operator, target_replicated_jobs });
        self
    }

    /// Allows this many counted restarts.
    pub fn max_restarts(mut self, max_restarts: i32) -> Self {
        self.failure_policy().max_restarts = max_restarts;
        self.failure_policy().writes_zero_restarts = max_restarts == 0;
        self
    }

    /// Sets how Jobs are restarted.
    pub fn restart_strategy(mut self, strategy: RestartStrategy) -> Self {
        self.failure_policy().restart_strategy = strategy;
        self
    }

    /// Appends a rule to the failure policy.
    pub fn failure_rule(mut self, rule: FailurePolicyRule) -> Self {
        self.failure_policy().rules.push(rule);
        self
    }

    /// Sets `suspend`.
    pub fn suspend(mut self, suspend: bool) -> Self {
        self.0.spec.suspend = Some(suspend);
        self
    }

    /// Names the controller that runs the JobSet.
    pub fn managed_by(mut self, controller: impl Into<String>) -> Self {
        self.0.spec.managed_by = Some(controller.into());
        self
    }

    /// The JobSet, without defaults.
    pub fn build(self) -> JobSet {
        self.0
    }

    fn failure_policy(&mut self) -> &mut FailurePolicy {
        self.0.spec.failure_policy.get_or_insert_default()
    }
}

impl ReplicatedJob {
    /// One Job from this template, with no dependencies.
    pub fn new(name: impl Into<String>, template: impl Into<JobTemplate>) -> Self {
        Self {
            name: name.into(),
            group_name: default_group(),
            template: template.into(),
            replicas: 1,
            depends_on: Vec::new(),
        }
    }

    /// Sets the number of Jobs.
    #[must_use]
    pub fn with_replicas(mut self, replicas: i32) -> Self {
        self.replicas = replicas;
        self
    }

    /// Adds a dependency on an earlier ReplicatedJob.
    #[must_use]
    pub fn depending_on(mut self, name: impl Into<String>, status: DependsOnStatus) -> Self {
        self.depends_on.push(DependsOn::new(name, status));
        self
    }
}

impl DependsOn {
    /// A dependency on the ReplicatedJob of this name.
    pub fn new(name: impl Into<String>, status: DependsOnStatus) -> Self {
        Self { name: name.into(), status }
    }
}

impl FailurePolicyRule {
    /// A rule that matches every failure, until its other fields narrow it.
    pub fn new(name: impl Into<String>, action: FailurePolicyAction) -> Self {
        Self {
            name: name.into(),
            action,
            on_job_failure_reasons: Vec::new(),
            on_job_failure_message_patterns: Vec::new(),
            target_replicated_jobs: Vec::new(),
        }
    }
}
