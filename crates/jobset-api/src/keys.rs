//! Label and annotation keys.

/// The `managedBy` value of the cluster's own controller.
pub const CONTROLLER_NAME: &str = "jobset.sigs.k8s.io/jobset-controller";

/// On Jobs and pods: the JobSet's name.
pub const JOBSET_NAME: &str = "jobset.sigs.k8s.io/jobset-name";
/// On Jobs and pods: the JobSet's UID.
pub const JOBSET_UID: &str = "jobset.sigs.k8s.io/jobset-uid";
/// On Jobs and pods: the ReplicatedJob's name.
pub const REPLICATED_JOB_NAME: &str = "jobset.sigs.k8s.io/replicatedjob-name";
/// On Jobs and pods: the ReplicatedJob's `replicas`.
pub const REPLICATED_JOB_REPLICAS: &str = "jobset.sigs.k8s.io/replicatedjob-replicas";
/// On Jobs and pods: the Job's index in its ReplicatedJob.
pub const JOB_INDEX: &str = "jobset.sigs.k8s.io/job-index";
/// On Jobs and pods: the number of Jobs in the JobSet.
pub const GLOBAL_REPLICAS: &str = "jobset.sigs.k8s.io/global-replicas";
/// On Jobs and pods: the Job's index in the JobSet.
pub const JOB_GLOBAL_INDEX: &str = "jobset.sigs.k8s.io/job-global-index";
/// On Jobs and pods: the ReplicatedJob's `groupName`.
pub const GROUP_NAME: &str = "jobset.sigs.k8s.io/group-name";
/// On Jobs and pods: the number of Jobs in the group.
pub const GROUP_REPLICAS: &str = "jobset.sigs.k8s.io/group-replicas";
/// On Jobs and pods: the Job's index in the group.
pub const JOB_GROUP_INDEX: &str = "jobset.sigs.k8s.io/job-group-index";
/// On Jobs and pods: the SHA-1 of `<namespace>/<Job name>`.
pub const JOB_KEY: &str = "jobset.sigs.k8s.io/job-key";
/// On Jobs and pods: the coordinator's DNS name.
pub const COORDINATOR: &str = "jobset.sigs.k8s.io/coordinator";
/// On Jobs and pods: `status.restarts` after the last restart that made all Jobs again.
pub const RESTART_ATTEMPT: &str = "jobset.sigs.k8s.io/restart-attempt";
/// On Jobs and pods: how often this Job had restarted alone when it was made.
pub const JOB_RESTART_ATTEMPT: &str = "jobset.sigs.k8s.io/job-restart-attempt";
/// An annotation on Jobs and pods: `status.executionAttempts` when the Job was made or resumed.
pub const EXECUTION_ATTEMPT: &str = "jobset.sigs.k8s.io/execution-attempt";
/// A label on pods: their priority. A negative one is spelt `n5` for -5.
pub const PRIORITY: &str = "jobset.sigs.k8s.io/priority";

/// An annotation on pods, written by the agent: the pod's in-place attempt.
pub const IN_PLACE_RESTART_ATTEMPT: &str = "jobset.sigs.k8s.io/in-place-restart-attempt";
/// An annotation on a JobSet: its agents start their workers without waiting.
pub const DISABLE_IN_PLACE_RESTART: &str = "jobset.sigs.k8s.io/disable-in-place-restart";

/// An annotation on a JobSet or Job template: the node label whose domains each hold one Job.
pub const EXCLUSIVE_TOPOLOGY: &str = "alpha.jobset.sigs.k8s.io/exclusive-topology";
/// An annotation beside [`EXCLUSIVE_TOPOLOGY`]: place Jobs on nodes labelled for them beforehand.
pub const NODE_SELECTOR_STRATEGY: &str = "alpha.jobset.sigs.k8s.io/node-selector";
/// The node label of that strategy, valued `<namespace>_<Job name>`.
pub const NAMESPACED_JOB: &str = "alpha.jobset.sigs.k8s.io/namespaced-job";
/// The node taint that pods of that strategy tolerate.
pub const NO_SCHEDULE_TAINT: &str = "alpha.jobset.sigs.k8s.io/no-schedule";

/// An annotation on a JobSet: a [`SuspendPolicy`](crate::SuspendPolicy).
pub const SUSPEND_POLICY: &str = "jobset-rs/suspend-policy";
/// An annotation on a JobSet: end it as `Failed`, for the reason given.
pub const TERMINATE: &str = "jobset-rs/terminate";
/// An annotation on a JobSet: a change of its value restarts the JobSet once.
pub const RESTART: &str = "jobset-rs/restart";
/// An annotation on a JobSet or a Job template: its restart budget.
pub const MAX_RESTARTS: &str = "jobset-rs/max-restarts";
/// An annotation on a JobSet: how long it must run for its restarts to be refunded.
pub const HEALTHY_AFTER: &str = "jobset-rs/healthy-after";
/// An annotation on a JobSet: a [`Backoff`](crate::options::Backoff).
pub const RESTART_BACKOFF: &str = "jobset-rs/restart-backoff";
/// An annotation on a JobSet: how long each ReplicatedJob may take to become ready.
pub const READY_TIMEOUT: &str = "jobset-rs/ready-timeout";
/// An annotation on a JobSet: how long a pod may outstay its grace period.
pub const FORCE_DELETE_AFTER: &str = "jobset-rs/force-delete-after";
/// An annotation on a JobSet: after how many failures a node is avoided.
pub const AVOID_FAILED_NODES: &str = "jobset-rs/avoid-failed-nodes";
/// An annotation on a Job template: an [`OnRestart`](crate::options::OnRestart).
pub const ON_RESTART: &str = "jobset-rs/on-restart";

/// An annotation on a Job template: how many of its Jobs are enough to carry on.
pub const MIN_REPLICAS: &str = "jobset-rs/min-replicas";
/// An annotation on a JobSet: an [`OnScale`](crate::options::OnScale).
pub const ON_SCALE: &str = "jobset-rs/on-scale";
/// An annotation on a JobSet: a [`GangScheduler`](crate::options::GangScheduler).
pub const GANG_SCHEDULER: &str = "jobset-rs/gang-scheduler";
/// An annotation on a JobSet: a [`GangScope`](crate::options::GangScope).
pub const GANG: &str = "jobset-rs/gang";
/// An annotation on a JobSet: an [`OnDisruption`](crate::options::OnDisruption).
pub const ON_DISRUPTION: &str = "jobset-rs/on-disruption";
/// An annotation on a JobSet: how many of the pods that caused its restarts are kept.
pub const KEEP_FAILED_PODS: &str = "jobset-rs/keep-failed-pods";
/// An annotation on a JobSet: a [`Profile`](crate::options::Profile).
pub const PROFILE: &str = "jobset-rs/profile";
/// An annotation on a JobSet: an [`OnEdit`](crate::options::OnEdit).
pub const ON_EDIT: &str = "jobset-rs/on-edit";
/// An annotation on a JobSet: the stages whose pods form one run, under the agent.
pub const SUPERVISE: &str = "jobset-rs/supervise";
/// An annotation on a JobSet: a regex for the lines of output that are progress.
pub const PROGRESS_PATTERN: &str = "jobset-rs/progress-pattern";
/// An annotation on a JobSet: how long a supervised run may make no progress.
pub const STALL_TIMEOUT: &str = "jobset-rs/stall-timeout";
/// An annotation on a JobSet: how long a metric of a supervised run may be NaN or infinite.
pub const NAN_TIMEOUT: &str = "jobset-rs/nan-timeout";
/// An annotation on a JobSet: a regex for the lines of output that say that a checkpoint is complete.
pub const CHECKPOINT_PATTERN: &str = "jobset-rs/checkpoint-pattern";
/// An annotation on a JobSet: how long a planned stop may wait for the next checkpoint.
pub const CHECKPOINT_WAIT: &str = "jobset-rs/checkpoint-wait";
/// The annotations that need [`SUPERVISE`].
pub const NEED_SUPERVISION: &[&str] =
    &[PROGRESS_PATTERN, STALL_TIMEOUT, NAN_TIMEOUT, CHECKPOINT_PATTERN, CHECKPOINT_WAIT];
/// A value of [`RESTART`] that begins with this does not wait for a checkpoint.
pub const RESTART_NOW: &str = "now";

/// The failure reason of a Job that [`READY_TIMEOUT`] gave up on. `onJobFailureReasons` may name it.
pub const READY_TIMEOUT_REASON: &str = jobset_syntax::READY_TIMEOUT_REASON;

/// A label on a pod that [`KEEP_FAILED_PODS`] has kept: the UID of its JobSet.
pub const KEPT_FOR: &str = "jobset-rs/kept-for";
/// A label beside [`KEPT_FOR`]: the attempt that the pod's failure ended.
pub const KEPT_FROM_ATTEMPT: &str = "jobset-rs/attempt";

/// The failure reason of a run that [`STALL_TIMEOUT`] has stopped.
pub const STALLED_REASON: &str = jobset_syntax::STALLED_REASON;
/// An annotation on a supervised pod: the certificates by which its agent knows the controller.
pub const AGENT_AUTHORITY: &str = "jobset-rs/agent-authority";
