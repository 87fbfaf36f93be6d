//! Pod annotations that tell the simulated node what the pod does. A real cluster ignores them.
//!
//! They are read all the time, so a test can change a running pod's course by patching them.

/// Seconds until the pod is ready. The default is 0.2, or 1.5 for a pod with a startup or readiness probe.
pub const READY_AFTER: &str = "jobset-rs/simulate-ready-after";
/// Seconds from then until it exits. The default is 2; `inf` never comes.
pub const RUN_FOR: &str = "jobset-rs/simulate-run-for";
/// Its exit code. The default is 0.
pub const EXIT_CODE: &str = "jobset-rs/simulate-exit-code";
/// The exit code applies only to this many attempts, counting restarts of the JobSet and of the Job.
pub const FAILING_ATTEMPTS: &str = "jobset-rs/simulate-failing-attempts";
/// The exit code applies only to the pod with this completion index.
pub const FAILING_INDEX: &str = "jobset-rs/simulate-failing-index";
/// The exit code applies only to the pods of the Job with this index.
pub const FAILING_JOB: &str = "jobset-rs/simulate-failing-job";
/// For a pod that the exit code applies to, this takes the place of [`RUN_FOR`].
pub const FAIL_AFTER: &str = "jobset-rs/simulate-fail-after";
/// `image-pull`: it never starts. `terminating`: it ignores its deletion.
pub const STUCK: &str = "jobset-rs/simulate-stuck";
/// For a supervised pod, a word for each attempt: at its 15th step, rank 1 is to `crash`, or the run is to `hang`.
/// With `rank-hangs` it hangs in Python, if there is one, with rank 2 apart. With `node-stops`, rank 0's node shuts down.
/// This and the next are read only when the pod starts.
pub const FAULTS: &str = "jobset-rs/simulate-faults";
/// For a supervised pod, the last step. The default is 20. A step takes 0.1 s, and attempt N resumes after step 10 N.
pub const STEPS: &str = "jobset-rs/simulate-steps";
