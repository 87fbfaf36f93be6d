//! How a JobSet stands with Kueue.

use jobset_syntax::json::{items, text};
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

/// A label selector for the Workloads of the JobSet and of whatever it names as its controlling owner.
pub fn workload_selector(jobset: &JobSet) -> String {
    let owners = jobset.metadata.owner_references.iter().flatten().filter(|owner| owner.controller == Some(true));
    let uids = jobset.metadata.uid.as_deref().into_iter().chain(owners.map(|owner| owner.uid.as_str()));
    // Nothing checks what a user writes in an owner reference.
    let uids: Vec<&str> = uids.filter(|uid| uid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')).collect();
    format!("{WORKLOAD_OWNER_LABEL} in ({})", uids.join(","))
}

/// Whether a Workload was made for this JobSet, by a proof that the JobSet's author cannot forge.
///
/// Anyone can write an owner reference on a JobSet. But Kubeflow Trainer gives a TrainJob's JobSet the TrainJob's own
/// name, and only one JobSet can have that.
pub fn is_own_workload(jobset: &JobSet, workload: &Value) -> bool {
    let claims = |uid: &str| jobset.metadata.owner_references.iter().flatten().any(|owner| owner.uid == uid);
    let is_its_train_job = |owner: &Value| {
        text(&owner["apiVersion"]).starts_with("trainer.kubeflow.org/")
            && owner["kind"] == "TrainJob"
            && owner["name"] == jobset.name()
            && claims(text(&owner["uid"]))
    };
    let is_itself =
        |owner: &Value| owner["uid"].as_str().is_some_and(|uid| Some(uid) == jobset.metadata.uid.as_deref());
    items(&workload["metadata"]["ownerReferences"]).iter().any(|owner| is_itself(owner) || is_its_train_job(owner))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_workload_is_ours_only_if_it_was_made_for_the_jobset_or_for_the_train_job_of_its_name() {
        let claimed =
            json!({"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "name": "js", "uid": "claimed"});
        let metadata = json!({"name": "js", "uid": "own", "ownerReferences": [claimed]});
        let jobset = serde_json::from_value(json!({"metadata": metadata, "spec": {}})).unwrap();
        let table = [
            ("jobset.x-k8s.io/v1alpha2", "JobSet", "js", "own", true),
            ("trainer.kubeflow.org/v1alpha1", "TrainJob", "js", "claimed", true),
            ("trainer.kubeflow.org/v1alpha1", "TrainJob", "other", "claimed", false),
            ("trainer.kubeflow.org/v1alpha1", "TrainJob", "js", "unclaimed", false),
            ("jobset.x-k8s.io/v1alpha2", "JobSet", "other", "claimed", false),
            ("batch/v1", "Job", "js", "claimed", false),
        ];
        for (version, kind, name, uid, expected) in table {
            let owner = json!({"apiVersion": version, "kind": kind, "name": name, "uid": uid});
            assert_eq!(
                is_own_workload(&jobset, &json!({"metadata": {"ownerReferences": [owner]}})),
                expected,
                "{owner}"
            );
        }
    }
}
