//! Finding where a follower's leader is.
//!
//! Every replica serves admission, so none keeps a cache of pods. A list finds the leader once;
//! after that, one read confirms that it is still there. Its node is read every time, because a
//! node can be relabelled or removed under a pod.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jobset_api::keys;
use jobset_syntax::json::{items, text};
use jobset_syntax::pod::COMPLETION_INDEX;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde_json::Value;

use super::review::in_words;

/// Past this, all are forgotten, which costs one list for each Job that is still starting.
const MAX_REMEMBERED: usize = 4096;

pub(super) struct Leaders {
    client: Client,
    /// The name of the last leader seen, by its Job's UID.
    by_job: Mutex<HashMap<String, String>>,
}

impl Leaders {
    pub(super) fn new(client: Client) -> Self {
        Self { client, by_job: Mutex::default() }
    }

    /// The value of the label `key` on the node of this follower's leader, or why there is none.
    pub(super) async fn domain_for(&self, follower: &Value, namespace: &str, key: &str) -> Result<String, String> {
        let leader = self.leader_of(follower, namespace).await?;
        let name = leader.name_any();
        let node = leader.spec.and_then(|spec| spec.node_name).unwrap_or_default();
        if node.is_empty() {
            return Err(format!(
                "the leader pod {name} is not scheduled yet; the Job controller will try this follower again"
            ));
        }
        let whose = format!("{node}, the node of the leader pod {name}");
        match Api::<Node>::all(self.client.clone()).get_metadata_opt(&node).await {
            Ok(Some(found)) => found.labels().get(key).cloned().ok_or_else(|| format!("{whose}, has no label {key}")),
            Ok(None) => Err(format!("{whose}, is gone")),
            Err(error) => Err(format!("cannot read {whose}: {}", in_words(&error))),
        }
    }

    async fn leader_of(&self, follower: &Value, namespace: &str) -> Result<Pod, String> {
        let owner = items(&follower["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
        let job_uid = text(&owner.ok_or("the pod belongs to no Job, so it has no leader")?["uid"]);
        let pods: Api<Pod> = Api::namespaced(self.client.clone(), namespace);
        let by_job = || self.by_job.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = by_job().get(job_uid).cloned();
        if let Some(name) = remembered {
            let found = pods.get(&name).await;
            if let Ok(leader) = found
                && can_lead(&leader, job_uid)
            {
                return Ok(leader);
            }
        }
        let leader = find(&pods, text(&follower["metadata"]["labels"][keys::JOB_KEY]), job_uid).await?;
        let mut by_job = by_job();
        if by_job.len() >= MAX_REMEMBERED {
            by_job.clear();
        }
        by_job.insert(job_uid.to_owned(), leader.name_any());
        Ok(leader)
    }
}

async fn find(pods: &Api<Pod>, job_key: &str, job_uid: &str) -> Result<Pod, String> {
    let selector = ListParams::default().labels(&format!("{}={job_key},{COMPLETION_INDEX}=0", keys::JOB_KEY));
    let candidates = pods.list(&selector).await;
    let candidates = candidates.map_err(|error| format!("cannot look for the leader pod: {}", in_words(&error)))?;
    let leader =
        candidates.into_iter().filter(|pod| can_lead(pod, job_uid)).min_by_key(|pod| phase(pod) == "Succeeded");
    leader
        .ok_or_else(|| "the leader pod does not exist yet; the Job controller will try this follower again".to_owned())
}

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or_default()
}

/// A leader that has succeeded still marks the place: its followers may have work left.
fn can_lead(pod: &Pod, job_uid: &str) -> bool {
    pod.owner_references().iter().any(|owner| owner.uid == job_uid)
        && pod.metadata.deletion_timestamp.is_none()
        && phase(pod) != "Failed"
}
