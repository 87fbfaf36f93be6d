//! A small JSON client, and waiting for things.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::Method;
use jobset_syntax::json::{items, text};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

/// Long, because a busy machine is not a failure.
const TIME_LIMIT: Duration = Duration::from_secs(90);
const MERGE_PATCH: &str = "application/merge-patch+json";

/// Tries until `attempt` succeeds. On giving up, the error holds its last failure.
pub async fn eventually<T>(what: &str, attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    eventually_within(TIME_LIMIT, what, attempt).await
}

/// [`eventually`], with a limit of your own.
pub async fn eventually_within<T>(
    limit: Duration,
    what: &str,
    mut attempt: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let deadline = Instant::now() + limit;
    loop {
        match attempt().await {
            Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(50)).await,
            outcome => return outcome.with_context(|| format!("gave up waiting for {what}")),
        }
    }
}

/// The API server's own account of a refusal.
pub fn status_of(error: &kube::Error) -> Option<&kube::core::Status> {
    if let kube::Error::Api(status) = error { Some(status) } else { None }
}

/// A client that takes and gives JSON.
#[derive(Clone)]
pub struct Api {
    /// The typed client underneath.
    pub client: kube::Client,
}

impl Api {
    /// Sends a request. A reply that is not JSON comes back as a string.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> kube::Result<Value> {
        let request =
            http::Request::builder().method(method).uri(path).header(http::header::CONTENT_TYPE, content_type);
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default());
        let reply = self.client.request_text(request.map_err(kube::Error::HttpError)?).await?;
        Ok(serde_json::from_str(&reply).unwrap_or(Value::String(reply)))
    }

    /// Reads a path.
    pub async fn get(&self, path: &str) -> kube::Result<Value> {
        self.call(Method::GET, path, "application/json", None).await
    }

    /// Posts to a path.
    pub async fn post(&self, path: &str, body: &Value) -> kube::Result<Value> {
        self.call(Method::POST, path, "application/json", Some(body)).await
    }

    /// Sends a list as a JSON patch, and an object as a merge patch.
    pub async fn patch(&self, path: &str, body: &Value) -> kube::Result<Value> {
        self.call(
            Method::PATCH,
            path,
            if body.is_array() { "application/json-patch+json" } else { MERGE_PATCH },
            Some(body),
        )
        .await
    }

    /// Deletes a path, leaving its dependants to the garbage collector.
    pub async fn delete(&self, path: &str) -> kube::Result<Value> {
        self.call(Method::DELETE, path, "application/json", Some(&json!({"propagationPolicy": "Background"}))).await
    }

    /// Applies an object on the server's side, by force.
    pub async fn apply(&self, object: &Value) -> kube::Result<Value> {
        let collection =
            collection(text(&object["apiVersion"]), text(&object["kind"]), text(&object["metadata"]["namespace"]));
        let path = format!("{collection}/{}?fieldManager=testkit&force=true", text(&object["metadata"]["name"]));
        self.call(Method::PATCH, &path, "application/apply-patch+yaml", Some(object)).await
    }
}

fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let plural = kube::api::ApiResource::from_gvk(&kube::api::GroupVersionKind::gvk("", "", kind)).plural;
    let scope = if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
    format!("/{root}/{api_version}/{scope}{plural}")
}

/// One namespace. Objects are addressed by kind, such as `Job`; a name may end in `/status`.
#[derive(Clone)]
pub struct Space {
    /// The client that it uses.
    pub api: Api,
    /// The namespace's name.
    pub name: String,
}

impl Space {
    /// The collection of a kind that is `JobSet`, `Job` or in the core group.
    pub fn path(&self, kind: &str) -> String {
        let api_version = match kind {
            "JobSet" => "jobset.x-k8s.io/v1alpha2",
            "Job" => "batch/v1",
            _ => "v1",
        };
        collection(api_version, kind, &self.name)
    }

    /// Creates an object of any namespaced kind.
    pub async fn create(&self, object: &Value) -> kube::Result<Value> {
        self.api.post(&collection(text(&object["apiVersion"]), text(&object["kind"]), &self.name), object).await
    }

    /// Reads an object.
    pub async fn get(&self, kind: &str, name: &str) -> kube::Result<Value> {
        self.api.get(&format!("{}/{name}", self.path(kind))).await
    }

    /// Lists a kind, by name.
    pub async fn list(&self, kind: &str) -> kube::Result<Vec<Value>> {
        Ok(items(&self.api.get(&self.path(kind)).await?["items"]).to_vec())
    }

    /// The names of all objects of a kind.
    pub async fn names(&self, kind: &str) -> kube::Result<Vec<String>> {
        Ok(self.list(kind).await?.iter().map(|each| text(&each["metadata"]["name"]).to_owned()).collect())
    }

    /// See [`Api::patch`].
    pub async fn patch(&self, kind: &str, name: &str, patch: &Value) -> kube::Result<Value> {
        self.api.patch(&format!("{}/{name}", self.path(kind)), patch).await
    }

    /// See [`Api::delete`].
    pub async fn delete(&self, kind: &str, name: &str) -> kube::Result<Value> {
        self.api.delete(&format!("{}/{name}", self.path(kind))).await
    }

    /// Sets a JobSet's `spec.suspend`.
    pub async fn suspend(&self, jobset: &str, suspend: bool) -> kube::Result<Value> {
        self.patch("JobSet", jobset, &json!({"spec": {"suspend": suspend}})).await
    }

    /// Waits for a Job, then writes its status as the Job controller would. See [`fixtures::job_status`](crate::fixtures::job_status).
    pub async fn set_job(&self, name: &str, state: &str) -> Result<()> {
        let job = eventually(name, async || Ok(self.get("Job", name).await?)).await?;
        self.patch("Job", &format!("{name}/status"), &crate::fixtures::job_status(&job, state)).await?;
        Ok(())
    }

    /// Waits until the field at a JSON pointer has this value, and returns the object.
    pub async fn await_field(&self, kind: &str, name: &str, pointer: &str, wanted: impl Into<Value>) -> Result<Value> {
        let wanted = wanted.into();
        eventually(&format!("{kind} {name} to have {pointer} = {wanted}"), async || {
            let object = self.get(kind, name).await?;
            let found = object.pointer(pointer).unwrap_or(&Value::Null);
            ensure!(*found == wanted, "it is {found}, and the status is {}", object["status"]);
            Ok(object)
        })
        .await
    }

    /// [`await_field`](Self::await_field) for a JobSet's status, which it returns.
    pub async fn await_status(&self, jobset: &str, pointer: &str, wanted: impl Into<Value>) -> Result<Value> {
        Ok(self.await_field("JobSet", jobset, &format!("/status{pointer}"), wanted).await?["status"].take())
    }

    /// Waits until a JobSet's message contains `part`, and returns it.
    pub async fn await_message(&self, jobset: &str, part: &str) -> Result<String> {
        eventually(&format!("the message of {jobset} to mention {part:?}"), async || {
            let message = text(&self.get("JobSet", jobset).await?["status"]["message"]).to_owned();
            ensure!(message.contains(part), "it is {message:?}");
            Ok(message)
        })
        .await
    }

    /// Waits until the objects of a kind are exactly these, in order of name.
    pub async fn await_names(&self, kind: &str, wanted: &[&str]) -> Result<()> {
        eventually(&format!("each {kind} to be one of {wanted:?}"), async || {
            let names = self.names(kind).await?;
            ensure!(names == wanted, "they are {names:?}");
            Ok(())
        })
        .await
    }
}

pub(crate) async fn connect(kubeconfig: &Path) -> Result<Api> {
    let file = Kubeconfig::read_from(kubeconfig).context("cannot read the kubeconfig")?;
    let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(Api { client: jobset_runtime::client(config, "jobset-testkit", None)? })
}
