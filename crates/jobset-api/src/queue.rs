//! How a JobSet stands with Kueue.

use jobset_syntax::queue::{self, KUEUE_LABEL, KUEUE_PREFIX, WORKLOAD_OWNER_LABEL};
use serde_json::Value;

use crate::JobSet;

/// The pod templates that have any mark of Kueue's. Most have none, and are not parsed.
fn marked_pods(jobset: &JobSet) -> impl Iterator<Item = Value> {
    let marked = jobset.spec.replicated_jobs.iter().filter(|stage| stage.template.as_str().contains(KUEUE_PREFIX));
    marked.map(|stage| stage.template.to_json()["spec"]["template"].take())
}

/// Whether it names a queue, or Kueue has admitted it through its owner.
pub fn is_queued(jobset: &JobSet) -> bool {
    let has_label = jobset.metadata.labels.as_ref().is_some_and(|labels| labels.contains_key(KUEUE_LABEL));
    has_label || marked_pods(jobset).any(|pod| queue::has_admitted(&pod))
}

/// Whether someone else made its Workload, as MultiKueue does. Kueue would not make that again.
pub fn has_prebuilt_workload(jobset: &JobSet) -> bool {
    let marks = [&jobset.metadata.labels, &jobset.metadata.annotations];
    marks.into_iter().flatten().any(|marks| marks.contains_key("kueue.x-k8s.io/prebuilt-workload-name"))
}

/// Whether Kueue's topology-aware scheduling chooses the node of each pod.
pub fn has_pinned_pods(jobset: &JobSet) -> bool {
    marked_pods(jobset).any(|pod| queue::pins_pods(&pod))
}

/// A label selector for its Workload, which was made for the JobSet or for its controlling owner.
pub fn workload_selector(jobset: &JobSet) -> String {
    let owners = jobset.metadata.owner_references.iter().flatten().filter(|owner| owner.controller == Some(true));
    let uids = jobset.metadata.uid.as_deref().into_iter().chain(owners.map(|owner| owner.uid.as_str()));
    // Nothing checks what a user writes in an owner reference.
    let uids: Vec<&str> = uids.filter(|uid| uid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')).collect();
    format!("{WORKLOAD_OWNER_LABEL} in ({})", uids.join(","))
}
