//! What the pods of the project's examples do on a simulated node, where their commands do not run.
//!
//! It is kept here so that the examples, which people copy, hold nothing but what a real cluster reads.

use super::simulate::{EXIT_CODE, FAIL_AFTER, FAILING_ATTEMPTS, FAILING_INDEX, FAILING_JOB, FAULTS, RUN_FOR, STEPS};

type Script = &'static [(&'static str, &'static str)];

const NEVER_ENDS: Script = &[(RUN_FOR, "inf")];
const FAILS_ONCE: Script = &[(EXIT_CODE, "1"), (FAILING_ATTEMPTS, "1")];

/// The value that an annotation is taken to have, for a pod of this JobSet and stage.
pub(super) fn setting(jobset: &str, stage: &str, key: &str) -> Option<&'static str> {
    let script: Script = match (jobset, stage) {
        ("chain", "launcher") => &[(RUN_FOR, "4")],
        ("elastic", "workers") => &[(RUN_FOR, "5")],
        ("deadline" | "endless", "workers") | ("mpi", "node") | ("success-policy", "server") => NEVER_ENDS,
        ("executions" | "restart", "workers") | ("restart-job", "evaluator") => FAILS_ONCE,
        ("first", "workers") => &[(EXIT_CODE, "1"), (FAILING_ATTEMPTS, "1"), (FAILING_INDEX, "1")],
        ("failure-rules", "workers") => &[(EXIT_CODE, "42")],
        ("quorum", "trainers") => {
            &[(RUN_FOR, "15"), (EXIT_CODE, "137"), (FAILING_JOB, "2"), (FAILING_ATTEMPTS, "1"), (FAIL_AFTER, "6")]
        }
        ("supervised", "trainers") => &[(FAULTS, "crash rank-hangs node-stops"), (STEPS, "60")],
        ("weeks", "trainers") => &[(RUN_FOR, "4"), (EXIT_CODE, "137"), (FAILING_ATTEMPTS, "3"), (FAILING_INDEX, "1")],
        _ => &[],
    };
    script.iter().find(|(each, _)| *each == key).map(|(_, value)| *value)
}
