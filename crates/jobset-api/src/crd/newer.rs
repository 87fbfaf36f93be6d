//! The template fields that Kubernetes 1.37 added, which the CRD has whatever version the build picked.

use serde_json::{Value, json};

/// Adds to the schema of the type called `name` the fields that it lacks.
pub(super) fn add_fields(name: &str, schema: &mut Value) {
    let Value::Object(added) = fields_of(name) else { return };
    let known = jobset_syntax::json::object_at(schema, &["properties"]);
    for (field, schema) in added {
        known.entry(field).or_insert(schema);
    }
}

fn fields_of(name: &str) -> Value {
    let string = json!({"type": "string"});
    let int32 = json!({"type": "integer", "format": "int32"});
    let int64 = json!({"type": "integer", "format": "int64"});
    match name {
        "JobSpec" => json!({"scheduling": job_scheduling()}),
        "PodSpec" => {
            let responder = record(json!({"name": string, "priority": int32}), &["name", "priority"]);
            json!({"evictionResponders": list(responder)})
        }
        "HTTPGetAction" => json!({"protocol": string}),
        "GRPCAction" => json!({"mode": string}),
        "VolumeMount" => json!({"bindMountOptions": list(string)}),
        "EmptyDirVolumeSource" => json!({"mode": int32}),
        "ConfigMapVolumeSource" | "SecretVolumeSource" | "DownwardAPIVolumeSource" | "ProjectedVolumeSource" => {
            json!({"defaultUser": int64})
        }
        "KeyToPath"
        | "DownwardAPIVolumeFile"
        | "ServiceAccountTokenProjection"
        | "ClusterTrustBundleProjection"
        | "PodCertificateProjection" => json!({"user": int64}),
        "PersistentVolumeClaimStatus" => {
            let condition =
                record(json!({"message": string, "reason": string, "status": string}), &["reason", "status"]);
            let time = json!({"type": "string", "format": "date-time"});
            json!({"healthStatus": record(json!({"healthConditions": list(condition), "lastTransitionTime": time}), &[])})
        }
        _ => Value::Null,
    }
}

fn job_scheduling() -> Value {
    let string = json!({"type": "string"});
    let empty = json!({"type": "object"});
    let gang = record(json!({"minCount": {"type": "integer", "format": "int32"}}), &[]);
    let claim = json!({"name": string, "resourceClaimName": string, "resourceClaimTemplateName": string});
    let fields = json!({
        "schedulingPolicy": record(json!({"basic": empty, "gang": gang}), &[]),
        "schedulingConstraints": record(json!({"topology": list(record(json!({"key": string}), &["key"]))}), &[]),
        "disruptionMode": record(json!({"single": empty, "all": empty}), &[]),
        "resourceClaims": list(record(claim, &["name"])),
    });
    record(fields, &[])
}

fn record(properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({"type": "object", "required": required});
    schema["properties"] = properties;
    schema
}

fn list(items: Value) -> Value {
    let mut schema = json!({"type": "array"});
    schema["items"] = items;
    schema
}
