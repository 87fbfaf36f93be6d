//! Finding where a follower's leader is.
//!
//! Every replica serves admission, so none keeps a cache of pods. A list finds the leader once;
//! after that, one read confirms that it is still there.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jobset_api::keys;
use jobset_syntax::pod::{COMPLETION_INDEX};
use jobset_syntax::json::{items, text};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde_json::Value;

/// Past this, all are forgotten, which costs one list for each Job that is still starting.
const MAX_REMEMBERED: usize = 4096;

pub(super) struct Leaders {
    client: Client,
    by_job: Mutex<HashMap<String, Leader>>,
}

#[derive(Clone)]
struct Leader {
    name: String,
    uid: Option<String>,
    domain: String,
}

impl Leaders {
    pub(super) fn new(client: Client) -> Self {
        Self { client, by_job: Mutex::default() }
    }

    /// The value of the label `key` on the node of this follower's leader, or why there is none.
    pub(super) async fn domain_for(&self, follower: &Value, namespace: &str, key: &str) -> Result<String, String> {
        let owner = items(&follower["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
        let job_uid = text(&owner.ok_or("the pod belongs to no Job, so it has no leader")?["uid"]);
        let pods: Api<Pod> = Api::namespaced(self.client.clone(), namespace);
        let by_job = || self.by_job.lock().unwrap_or_else(PoisonError::into_inner);

        let remembered = by_job().get(job_uid).cloned();
        if let Some(leader) = remembered
            && pods.get(&leader.name).await.is_ok_and(|pod| pod.metadata.uid == leader.uid && can_lead(&pod, job_uid))
        {
            return Ok(leader.domain);
        }
        let leader = self.find(&pods, text(&follower["metadata"]["labels"][keys::JOB_KEY]), job_uid, key).await?;
        let mut by_job = by_job();
        if by_job.len() >= MAX_REMEMBERED {
            by_job.clear();
        }
        by_job.insert(job_uid.to_owned(), leader.clone());
        Ok(leader.domain)
    }

    async fn find(&self, pods: &Api<Pod>, job_key: &str, job_uid: &str, key: &str) -> Result<Leader, String> {
        let selector = ListParams::default().labels(&format!("{}={job_key},{COMPLETION_INDEX}=0", keys::JOB_KEY));
        let candidates =
            pods.list(&selector).await.map_err(|error| format!("cannot look for the leader pod: {error}"))?;
        let leader =
            candidates.into_iter().filter(|pod| can_lead(pod, job_uid)).min_by_key(|pod| phase(pod) == "Succeeded");
        let leader =
            leader.ok_or("the leader pod does not exist yet; the Job controller will try this follower again")?;
        let name = leader.name_any();
        let node = leader.spec.and_then(|spec| spec.node_name).filter(|node| !node.is_empty());
        let node = node.ok_or_else(|| {
            format!("the leader pod {name} is not scheduled yet; the Job controller will try this follower again")
        })?;
        let found = Api::<Node>::all(self.client.clone()).get_metadata(&node).await;
        let found = found.map_err(|error| format!("cannot read {node}, the node of the leader pod {name}: {error}"))?;
        let domain = found.labels().get(key).cloned();
        let domain = domain.ok_or_else(|| format!("{node}, the node of the leader pod {name}, has no label {key}"))?;
        Ok(Leader { name, uid: leader.metadata.uid, domain })
    }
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
