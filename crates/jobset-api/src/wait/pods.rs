//! Whether a JobSet's pods have stopped. Its status cannot say, because a terminating pod is not active.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::{JobSet, keys};

/// Whether none of the JobSet's pods can still be running. It is false if the API server does not answer.
///
/// For a caller who may not list pods, it goes by the Jobs' counts of terminating pods. For one who may
/// not list Jobs either, it is true, because the status is all that there is to go by.
pub async fn pods_have_stopped(client: &Client, jobset: &JobSet) -> bool {
    let namespace = jobset.namespace().unwrap_or_default();
    let children = ListParams::default().labels(&format!("{}={}", keys::JOBSET_NAME, jobset.name()));

    let unfinished = children.clone().fields("status.phase!=Succeeded,status.phase!=Failed");
    match Api::<Pod>::namespaced(client.clone(), &namespace).list_metadata(&unfinished).await {
        Ok(pods) => return !pods.iter().any(|pod| jobset.is_source_of(&pod.metadata)),
        Err(error) if !is_forbidden(&error) => return false,
        Err(_) => {}
    }
    match Api::<Job>::namespaced(client.clone(), &namespace).list(&children).await {
        Ok(jobs) => !jobs.iter().any(|job| jobset.owns(&job.metadata) && may_have_pods(job)),
        Err(error) => is_forbidden(&error),
    }
}

fn may_have_pods(job: &Job) -> bool {
    let mut counts = job.status.iter().flat_map(|status| [status.active, status.terminating]).flatten();
    job.metadata.deletion_timestamp.is_some() || counts.any(|count| count > 0)
}

fn is_forbidden(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 403)
}
