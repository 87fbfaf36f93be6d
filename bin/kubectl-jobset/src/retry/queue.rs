//! Taking back what a queue added when it admitted the old run.

use jobset_api::JobSet;
use jobset_syntax::json::{items, object_at};
use jobset_syntax::queue::{self, KUEUE_LABEL, SCHEDULING_FIELDS};
use kube::ResourceExt;
use kube::api::ListParams;
use kube::core::Request;
use serde_json::Value;

use super::{edit_pods, pods, warn};
use crate::cluster::Cluster;

pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The cluster autoscaler has had two prefixes for its annotations.
const AUTOSCALER_PREFIXES: [&str; 2] = ["autoscaling.x-k8s.io/", "cluster-autoscaler.kubernetes.io/"];
const CONSUMED_REQUEST: &str = "consume-provisioning-request";
const PROVISIONING_CLASS: &str = "provisioning-class-name";
const MULTIKUEUE: &str = "kueue.x-k8s.io/multikueue";

pub(super) async fn take_back(new: &mut JobSet, old: &JobSet, cluster: &Cluster) {
    let is_marked =
        |stage: &jobset_api::ReplicatedJob| queue::has_admitted(&stage.template.to_json()["spec"]["template"]);
    let is_queued = old.labels().contains_key(KUEUE_LABEL) || old.spec.replicated_jobs.iter().any(is_marked);
    new.spec.suspend = if old.labels().contains_key(KUEUE_LABEL) { Some(true) } else { None };
    if !is_queued {
        if pods(old).any(|(_, pod)| provisioning_request(&pod).is_some()) {
            warn("its pods consume a ProvisioningRequest, which may have been used up by the old run");
        }
        return;
    }
    new.labels_mut().retain(|key, _| !queue::is_added(key));
    new.annotations_mut().retain(|key, _| !queue::is_added(key));
    if new.spec.managed_by.as_deref() == Some(MULTIKUEUE) {
        new.spec.managed_by = None;
    }

    let pod_sets = pod_sets(old, cluster).await;
    let applied: Value = serde_json::from_str(old.annotation(LAST_APPLIED).unwrap_or_default()).unwrap_or_default();
    edit_pods(new, |stage, pod| {
        let request = provisioning_request(pod);
        let find = |list: &Value, pointer: &str| {
            items(list).iter().find(|each| each["name"] == stage)?.pointer(pointer).cloned()
        };
        let original = find(&pod_sets, "/template")
            .or_else(|| find(&applied["spec"]["replicatedJobs"], "/template/spec/template"));
        match original {
            Some(original) => restore(pod, &original),
            None if pod["spec"]["nodeSelector"].is_object() || pod["spec"]["tolerations"].is_array() => {
                warn(&format!(
                    "{stage} keeps its node selector and tolerations: nothing says which of them the queue added"
                ));
            }
            None => {}
        }
        strip_marks(pod);
        strip_provisioning(pod, request.as_deref());
    });
}

/// The templates in Kueue's Workload, which are from before admission. Null if there is none to be read.
async fn pod_sets(old: &JobSet, cluster: &Cluster) -> Value {
    let params = ListParams::default().labels(&format!("kueue.x-k8s.io/job-uid={}", old.uid().unwrap_or_default()));
    for version in ["v1beta2", "v1beta1"] {
        let path = format!("/apis/kueue.x-k8s.io/{version}/namespaces/{}/workloads", cluster.namespace);
        let Ok(request) = Request::new(path).list(&params) else { continue };
        if let Ok(list) = cluster.client.request::<Value>(request).await {
            return list["items"][0]["spec"]["podSets"].clone();
        }
    }
    Value::Null
}

fn restore(pod: &mut Value, original: &Value) {
    for (part, field) in SCHEDULING_FIELDS {
        match original[part].get(field) {
            Some(value) => object_at(pod, &[part]).insert(field.to_owned(), value.clone()),
            None => object_at(pod, &[part]).remove(field),
        };
    }
}

fn strip_marks(pod: &mut Value) {
    for marks in ["/metadata/labels", "/metadata/annotations"] {
        if let Some(Value::Object(marks)) = pod.pointer_mut(marks) {
            marks.retain(|key, _| !queue::is_added(key));
        }
    }
    if let Some(Value::Array(gates)) = pod.pointer_mut("/spec/schedulingGates") {
        gates.retain(|gate| !gate["name"].as_str().is_some_and(|name| name.starts_with(queue::KUEUE_PREFIX)));
    }
}

fn provisioning_request(pod: &Value) -> Option<String> {
    let annotation = |prefix| pod["metadata"]["annotations"][format!("{prefix}{CONSUMED_REQUEST}")].as_str();
    AUTOSCALER_PREFIXES.into_iter().find_map(annotation).map(str::to_owned)
}

/// The nodes of a ProvisioningRequest are for one admission. Kueue makes a new request for the next.
fn strip_provisioning(pod: &mut Value, request: Option<&str>) {
    if let Some(Value::Object(annotations)) = pod.pointer_mut("/metadata/annotations") {
        for prefix in AUTOSCALER_PREFIXES {
            annotations.remove(&format!("{prefix}{CONSUMED_REQUEST}"));
            annotations.remove(&format!("{prefix}{PROVISIONING_CLASS}"));
        }
    }
    if let Some(Value::Object(selector)) = pod.pointer_mut("/spec/nodeSelector") {
        selector.retain(|key, value| !key.ends_with("/provisioning-request") && value.as_str() != request);
    }
}
