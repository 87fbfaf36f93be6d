//! How large a JobSet may be.

use jobset_api::MAX_JOBS;

use super::subject::{Stage, Subject};
use crate::verdict::Verdict;

/// What etcd stores of one object by default.
const MAX_STORED_BYTES: usize = 3 << 19;
/// The conditions, the message, ten attempts, and the API server's record of who wrote them.
const STATUS_BYTES: usize = 16 << 10;
const STATUS_BYTES_PER_STAGE: usize = 600;
/// Two restart counters, and a place among the remembered successes.
const STATUS_BYTES_PER_JOB: usize = 4;

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let total = subject.jobset.spec.total_jobs();
    if total == 0 {
        verdict.warn("spec.replicatedJobs", "there is nothing to run, so the JobSet will never complete");
    } else if total > MAX_JOBS {
        verdict.refuse("spec.replicatedJobs", format!("has {total} Jobs in all; the limit is {MAX_JOBS}"));
    } else if stored_bytes(subject, usize::try_from(total).unwrap_or(0)) > MAX_STORED_BYTES {
        let message = "is too large to leave room for the JobSet's status within etcd's 1.5 MiB; \
                       move scripts and long lists of variables into ConfigMaps";
        verdict.refuse("spec", message);
    }
    for Stage { job, path, job_spec, .. } in subject.stages() {
        let pods = job_spec["parallelism"].as_i64().unwrap_or(1).saturating_mul(job.replicas.into());
        if pods > i32::MAX.into() {
            verdict.refuse(format!("{path}.replicas"), format!("times parallelism must be at most {}", i32::MAX));
        }
    }
}

fn stored_bytes(subject: &Subject<'_>, jobs: usize) -> usize {
    let written = subject.spec.to_string().len() + subject.object["metadata"].to_string().len();
    let stages = subject.jobset.spec.replicated_jobs.len();
    written + STATUS_BYTES + stages * STATUS_BYTES_PER_STAGE + jobs * STATUS_BYTES_PER_JOB
}
