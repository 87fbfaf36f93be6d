//! What Kubernetes declares about its own types and `k8s-openapi`'s schemas leave out.
//!
//! Without these, server-side apply would merge differently and defaults would go missing. An API
//! server publishes them at `/openapi/v3/apis/batch/v1`.

use serde_json::{Value, json};

const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";
const CONDITION_TYPE: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$";
const CONDITION_REASON: &str = "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$";

/// Types that embed a reference by name, which is optional and defaults to "".
const LOCAL_REFERENCES: [&str; 8] = [
    "ConfigMapEnvSource",
    "ConfigMapKeySelector",
    "ConfigMapProjection",
    "ConfigMapVolumeSource",
    "LocalObjectReference",
    "SecretEnvSource",
    "SecretKeySelector",
    "SecretProjection",
];

/// Types that an apply replaces whole, beside the local references.
const ATOMIC: [&str; 7] = [
    "FileKeySelector",
    "LabelSelector",
    "NodeSelector",
    "NodeSelectorTerm",
    "ObjectFieldSelector",
    "ResourceFieldSelector",
    "TypedLocalObjectReference",
];

/// Adds the markers of the type called `name` to its schema.
pub(super) fn restore(name: &str, schema: &mut Value) {
    if LOCAL_REFERENCES.contains(&name) {
        if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
            required.retain(|field| field != "name");
        }
        schema["properties"]["name"]["default"] = "".into();
    }
    if LOCAL_REFERENCES.contains(&name) || ATOMIC.contains(&name) {
        schema["x-kubernetes-map-type"] = "atomic".into();
    }
    match name {
        "Quantity" => schema["pattern"] = QUANTITY.into(),
        "PersistentVolumeClaim" => schema["required"] = Value::Null,
        // The API server fills in the rest, so a template has no use for it.
        "ObjectMeta" => {
            if let Some(fields) = schema["properties"].as_object_mut() {
                fields.retain(|key, _| {
                    matches!(key.as_str(), "name" | "namespace" | "labels" | "annotations" | "finalizers")
                });
            }
        }
        _ => {}
    }
    for (field, markers) in field_markers(name).as_object().into_iter().flatten() {
        if let (Some(Value::Object(target)), Value::Object(markers)) = (schema["properties"].get_mut(field), markers) {
            target.extend(markers.clone());
        }
    }
}

fn field_markers(name: &str) -> Value {
    let keyed = |keys: &[&str]| json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys});
    let named = || keyed(&["name"]);
    let default = |value: &str| json!({"default": value});
    match name {
        "PodSpec" => json!({
            "containers": named(),
            "initContainers": named(),
            "ephemeralContainers": named(),
            "imagePullSecrets": named(),
            "resourceClaims": named(),
            "schedulingGates": named(),
            "volumes": named(),
            "hostAliases": keyed(&["ip"]),
            "topologySpreadConstraints": keyed(&["topologyKey", "whenUnsatisfiable"]),
            "nodeSelector": {"x-kubernetes-map-type": "atomic"},
        }),
        "Container" | "EphemeralContainer" => json!({
            "env": named(),
            "ports": keyed(&["containerPort", "protocol"]),
            "volumeDevices": keyed(&["devicePath"]),
            "volumeMounts": keyed(&["mountPath"]),
        }),
        "ResourceRequirements" => json!({"claims": named()}),
        "PersistentVolumeClaimStatus" => json!({"conditions": keyed(&["type"])}),
        "PodFailurePolicyOnExitCodesRequirement" | "ContainerRestartRuleOnExitCodes" => {
            json!({"values": {"x-kubernetes-list-type": "set"}})
        }
        "ContainerPort" => json!({"protocol": default("TCP")}),
        "GRPCAction" => json!({"service": default("")}),
        "FileKeySelector" => json!({"optional": {"default": false}}),
        "AzureDiskVolumeSource" => json!({"fsType": default("ext4"), "readOnly": {"default": false}}),
        "ISCSIVolumeSource" => json!({"iscsiInterface": default("default")}),
        "RBDVolumeSource" => {
            json!({"keyring": default("/etc/ceph/keyring"), "pool": default("rbd"), "user": default("admin")})
        }
        "ScaleIOVolumeSource" => json!({"fsType": default("xfs"), "storageMode": default("ThinProvisioned")}),
        "Condition" => json!({
            "message": {"maxLength": 32768},
            "observedGeneration": {"minimum": 0},
            "reason": {"minLength": 1, "maxLength": 1024, "pattern": CONDITION_REASON},
            "status": {"enum": ["True", "False", "Unknown"]},
            "type": {"maxLength": 316, "pattern": CONDITION_TYPE},
        }),
        _ => Value::Null,
    }
}
