//! Requests and replies as plain values.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::observe::wire::Decode;
use crate::observe::{Companion, Seen};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Resource {
    JobSets,
    Jobs,
    Pods,
    Services,
    Claims,
    Events,
    Nodes,
}

impl From<Companion> for Resource {
    fn from(kind: Companion) -> Self {
        match kind {
            Companion::Service => Self::Services,
            Companion::Claim => Self::Claims,
        }
    }
}

impl Resource {
    /// The collection in a namespace, or with "" in all.
    pub(crate) fn path(self, namespace: &str) -> String {
        let (group, plural) = match self {
            Self::JobSets => ("/apis/jobset.x-k8s.io/v1alpha2", "jobsets"),
            Self::Jobs => ("/apis/batch/v1", "jobs"),
            Self::Pods => ("/api/v1", "pods"),
            Self::Services => ("/api/v1", "services"),
            Self::Claims => ("/api/v1", "persistentvolumeclaims"),
            Self::Events => ("/apis/events.k8s.io/v1", "events"),
            Self::Nodes => ("/api/v1", "nodes"),
        };
        if namespace.is_empty() {
            format!("{group}/{plural}")
        } else {
            format!("{group}/namespaces/{namespace}/{plural}")
        }
    }

    pub(crate) fn named(self, namespace: &str, name: &str) -> Target {
        // A name can come from a JobSet that no webhook has checked.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_");
        Target(format!("{}/{name}", self.path(namespace)))
    }

    pub(crate) fn create(self, namespace: &str, object: &Value) -> Request {
        Target(self.path(namespace)).request(Method::POST, JSON, Some(object))
    }
}

const JSON: &str = "application/json";

/// One object's address.
pub(crate) struct Target(String);

impl Target {
    pub(crate) fn status(self) -> Self {
        Self(self.0 + "/status")
    }

    pub(crate) fn get(self) -> Request {
        self.request(Method::GET, JSON, None)
    }

    pub(crate) fn delete(self, preconditions: &Value, propagation: &str) -> Request {
        self.request(
            Method::DELETE,
            JSON,
            Some(&json!({"preconditions": preconditions, "propagationPolicy": propagation})),
        )
    }

    /// Fails on an object with another UID, because a UID cannot change.
    pub(crate) fn merge(self, uid: &str, patch: Value) -> Request {
        self.patch_by_uid("application/merge-patch+json", uid, patch)
    }

    /// As [`Self::merge`] of `spec.suspend`, which costs the server more.
    pub(crate) fn set_suspend(self, uid: &str, suspend: bool) -> Request {
        self.json_patch(&json!([
            {"op": "add", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/spec/suspend", "value": suspend},
        ]))
    }

    pub(crate) fn strategic_merge(self, uid: &str, patch: Value) -> Request {
        self.patch_by_uid("application/strategic-merge-patch+json", uid, patch)
    }

    pub(crate) fn json_patch(self, operations: &Value) -> Request {
        self.request(Method::PATCH, "application/json-patch+json", Some(operations))
    }

    pub(crate) fn apply(self, object: &Value) -> Request {
        self.request(Method::PATCH, APPLY, Some(object))
    }

    fn patch_by_uid(self, content_type: &'static str, uid: &str, mut patch: Value) -> Request {
        patch["metadata"]["uid"] = uid.into();
        self.request(Method::PATCH, content_type, Some(&patch))
    }

    fn request(self, method: Method, content_type: &'static str, body: Option<&Value>) -> Request {
        let body = body.and_then(|body| serde_json::to_vec(body).ok()).unwrap_or_default().into();
        Request { method, path: self.0, content_type, body, wants_object: false }
    }
}

const APPLY: &str = "application/apply-patch+yaml";

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) content_type: &'static str,
    pub(crate) body: Bytes,
    /// Otherwise the reply holds only metadata.
    pub(crate) wants_object: bool,
}

impl Request {
    pub(crate) fn for_object(self) -> Self {
        Self { wants_object: true, ..self }
    }

    pub(crate) fn into_http(self) -> http::Result<http::Request<kube::client::Body>> {
        // Looking for unknown fields costs the server time, and would earn only a warning.
        let query = match self.method {
            Method::PATCH if self.content_type == APPLY => "?fieldManager=jobset&force=true",
            Method::POST | Method::PATCH => "?fieldManager=jobset&fieldValidation=Ignore",
            _ => "",
        };
        let metadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
        http::Request::builder()
            .method(self.method)
            .uri(self.path + query)
            .header(http::header::CONTENT_TYPE, self.content_type)
            .header(http::header::ACCEPT, if self.wants_object { JSON } else { metadata })
            .body(self.body.into())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    /// 0 when none came; the body then says why.
    pub(crate) code: u16,
    pub(crate) body: Bytes,
    pub(crate) retry_after: Option<Duration>,
}

impl Reply {
    pub(crate) fn lost(why: String) -> Self {
        Self { body: why.into(), ..Self::default() }
    }

    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The write may or may not have taken effect.
    pub(crate) fn is_uncertain(&self) -> bool {
        self.code == 0 || self.code >= 500
    }

    /// Trying the same again will not help until something else changes.
    pub(crate) fn is_refusal(&self) -> bool {
        (400..500).contains(&self.code) && self.code != 429
    }

    /// The object is gone, or its name is now another's.
    pub(crate) fn is_superseded(&self) -> bool {
        matches!(self.code, 404 | 409) || (self.code == 422 && self.message().contains("metadata.uid"))
    }

    pub(crate) fn message(&self) -> String {
        status_message(&self.body)
    }

    pub(crate) fn decode<T: Decode>(&self) -> Option<Seen<T>> {
        T::decode(std::str::from_utf8(&self.body).ok().filter(|_| self.is_success())?).ok()
    }

    pub(crate) fn version(&self) -> u64 {
        self.decode::<()>().map_or(0, |seen| seen.version)
    }
}

/// The message of a `Status`, short and without the objects that it may quote, which can hold a
/// pod's environment.
pub(crate) fn status_message(body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }
    let message = serde_json::from_slice(body)
        .map_or_else(|_| String::from_utf8_lossy(body).into(), |status: Status| status.message);
    match message.find('{').zip(message.rfind('}')).filter(|(open, close)| open < close) {
        Some((open, close)) => {
            jobset_api::support::one_line(&format!("{}{{...{}", &message[..open], &message[close..]), 700)
        }
        None => jobset_api::support::one_line(&message, 700),
    }
}
