//! The requests that carry out one action. Each file but the first two holds a request beside its reply.

pub(super) mod any;
pub(super) mod contract;

mod companion;
mod create_job;
mod delete_job;
mod delete_jobset;
mod patch_job;
mod read_node;
mod remove_pod;
mod resume;
mod return_admission;
mod settle_pod;
mod stop_pods;
