//! Small objects for tests, as JSON.

use jobset_syntax::pod::pods_at_once;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

/// The pod template, from a ReplicatedJob.
pub const POD: &str = "/template/spec/template";

/// A JobSet of these ReplicatedJobs.
pub fn jobset(name: &str, stages: impl IntoIterator<Item = Value>) -> Value {
    let stages: Value = stages.into_iter().collect();
    json!({"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": name}, "spec": {"replicatedJobs": stages}})
}

/// A ReplicatedJob of one-pod Jobs that fail with their pod. It is valid without defaulting.
pub fn stage(name: &str, replicas: i32) -> Value {
    let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox:1.37"}]}});
    let job =
        json!({"completionMode": "Indexed", "parallelism": 1, "completions": 1, "backoffLimit": 0, "template": pod});
    json!({"name": name, "replicas": replicas, "template": {"spec": job}})
}

/// A [`stage`] whose Jobs the Job controller leaves alone, so that the test can write their status.
pub fn manual_stage(name: &str, replicas: i32) -> Value {
    stage(name, replicas).with("/template/spec/managedBy", "example.com/test")
}

/// A [`stage`] of four-pod Jobs whose template is about as large as a training job's.
pub fn training_stage(name: &str, replicas: i32) -> Value {
    let volumes = ["dataset", "checkpoints", "cache", "shared-memory"];
    let container = json!({
        "name": "train",
        "image": "example.com/research/train:3.1",
        "args": (0..24).map(|n| format!("--hyperparameter-{n}={n}")).collect::<Value>(),
        "env": (0..20).map(|n| json!({"name": format!("RUN_PARAMETER_{n}"), "value": format!("setting-{n}")})).collect::<Value>(),
        "resources": {"limits": {"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8"}},
        "volumeMounts": volumes.map(|name| json!({"name": name, "mountPath": format!("/{name}")})),
    });
    (stage(name, replicas).pods(4).with_pod("/spec/containers/0", container))
        .with_pod("/spec/volumes", json!(volumes.map(|name| json!({"name": name, "emptyDir": {}}))))
}

/// Chainable edits of JSON.
pub trait Edit: Sized {
    /// Sets the field at a JSON pointer, making the objects on the way.
    #[must_use]
    fn with(self, pointer: &str, value: impl Into<Value>) -> Self;

    /// For a ReplicatedJob: sets a field of the pod template.
    #[must_use]
    fn with_pod(self, pointer: &str, value: impl Into<Value>) -> Self {
        self.with(&format!("{POD}{pointer}"), value)
    }

    /// Sets an annotation.
    #[must_use]
    fn annotated(self, key: &str, value: &str) -> Self {
        self.with(&annotation(key), value)
    }

    /// For a ReplicatedJob: sets an annotation on its pods, such as one of [`simulate`](crate::simulate).
    #[must_use]
    fn simulating(self, key: &str, value: &str) -> Self {
        self.with_pod(&annotation(key), value)
    }

    /// For a ReplicatedJob: sets an annotation on its Job template.
    #[must_use]
    fn with_option(self, key: &str, value: &str) -> Self {
        self.with(&format!("/template{}", annotation(key)), value)
    }

    /// For a ReplicatedJob: sets parallelism and completions.
    #[must_use]
    fn pods(self, count: i32) -> Self {
        self.with("/template/spec/parallelism", count).with("/template/spec/completions", count)
    }

    /// For a ReplicatedJob: sets `dependsOn`, from names and statuses.
    #[must_use]
    fn after(self, dependencies: &[(&str, &str)]) -> Self {
        self.with(
            "/dependsOn",
            dependencies.iter().map(|(name, status)| json!({"name": name, "status": status})).collect::<Value>(),
        )
    }
}

/// Its JSON pointer.
fn annotation(key: &str) -> String {
    format!("/metadata/annotations/{}", key.replace('/', "~1"))
}

impl Edit for Value {
    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let target = pointer.split('/').skip(1).fold(&mut self, |parent, step| match step.parse::<usize>() {
            Ok(index) if parent.is_array() => &mut parent[index],
            _ => &mut parent[step.replace("~1", "/")],
        });
        *target = value.into();
        self
    }
}

/// The merge patch that puts a Job in a state: `starting`, `ready`, `stopped`, `succeeded`, `failing` or `failed`.
///
/// # Panics
/// For any other state.
pub fn job_status(job: &Value, state: &str) -> Value {
    let count = |field: &str| job["spec"][field].as_i64().and_then(|count| i32::try_from(count).ok());
    let pods = pods_at_once(count("parallelism"), count("completions"));
    let now = json!(Time(Timestamp::now()));
    let conditions = |reason: &str, types: &[&str]| -> Value {
        let condition = |type_| json!({"type": type_, "status": "True", "reason": reason, "message": "so the test says", "lastTransitionTime": now});
        types.iter().map(condition).collect()
    };
    let status = json!({"startTime": job["status"].get("startTime").unwrap_or(&now), "active": 0, "ready": 0});
    let status = match state {
        "starting" => status.with("/active", pods),
        "ready" => status.with("/active", pods).with("/ready", pods),
        "stopped" => status,
        "succeeded" => (status.with("/succeeded", pods).with("/completionTime", now.clone()))
            .with("/conditions", conditions("CompletionsReached", &["SuccessCriteriaMet", "Complete"])),
        "failing" => status.with("/conditions", conditions("BackoffLimitExceeded", &["FailureTarget"])),
        "failed" => status.with("/conditions", conditions("BackoffLimitExceeded", &["FailureTarget", "Failed"])),
        _ => panic!("a Job cannot be {state}"),
    };
    json!({"status": status})
}

/// What upstream's v0.12 CRD, or a client with its types, keeps of a status.
pub fn as_upstream_stores(status: &jobset_api::JobSetStatus) -> jobset_api::JobSetStatus {
    let of_status = "conditions restarts restartsCountTowardsMax terminalState replicatedJobsStatus \
                     previousInPlaceRestartAttempt currentInPlaceRestartAttempt";
    let of_stage = "name ready succeeded failed active suspended jobRestarts jobRestartsCountTowardsMax";
    let keep = |object: &mut Value, fields: &str| {
        jobset_syntax::json::object_at(object, &[]).retain(|key, _| fields.split(' ').any(|each| each == key));
    };
    let mut status = json!(status);
    keep(&mut status, of_status);
    for stage in status.get_mut("replicatedJobsStatus").and_then(Value::as_array_mut).into_iter().flatten() {
        keep(stage, of_stage);
    }
    serde_json::from_value(status).unwrap_or_default()
}

/// A [`jobset`] whose stages are all supervised, with a pattern for what a simulated worker prints.
pub fn supervised(name: &str, stages: impl IntoIterator<Item = Value>) -> Value {
    let stages: Vec<Value> =
        stages.into_iter().map(|stage| stage.with_pod("/spec/containers/0/command", json!(["train"]))).collect();
    let names: Vec<&str> = stages.iter().map(|stage| jobset_syntax::json::text(&stage["name"])).collect();
    let names = names.join(",");
    (jobset(name, stages).annotated(jobset_api::keys::SUPERVISE, &names))
        .annotated(jobset_api::keys::PROGRESS_PATTERN, r"step (?P<step>\d+)/(?P<total>\d+) loss (?P<loss>\S+)")
}
