//! Requests as plain values.

use std::time::Duration;

use bytes::Bytes;
use http::Method;
use serde_json::{Value, json};

use crate::transport::protobuf;
use crate::watched::Watch;
use jobset_planner::model::companion::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    JobSets,
    Jobs,
    Pods,
    Companions(Kind),
    Events,
    Nodes,
    /// With the version of Kueue's API.
    KueueWorkloads(&'static str),
}

impl From<Watch> for Resource {
    fn from(watch: Watch) -> Self {
        match watch {
            Watch::JobSets => Self::JobSets,
            Watch::Jobs => Self::Jobs,
            Watch::Pods => Self::Pods,
            Watch::Nodes => Self::Nodes,
            Watch::Companions(kind) => Self::Companions(kind),
        }
    }
}

impl Resource {
    /// The collection in a namespace, or with "" in all.
    pub fn path(self, namespace: &str) -> String {
        let (api_version, plural) = match self {
            Self::JobSets => ("jobset.x-k8s.io/v1alpha2", "jobsets"),
            Self::Jobs => ("batch/v1", "jobs"),
            Self::Pods => ("v1", "pods"),
            Self::Companions(kind) => (kind.spelling().api_version, kind.spelling().plural),
            Self::Events => ("events.k8s.io/v1", "events"),
            Self::Nodes => ("v1", "nodes"),
            Self::KueueWorkloads(version) => (&*format!("kueue.x-k8s.io/{version}"), "workloads"),
        };
        let root = if api_version == "v1" { "api" } else { "apis" };
        if namespace.is_empty() {
            format!("/{root}/{api_version}/{plural}")
        } else {
            format!("/{root}/{api_version}/namespaces/{namespace}/{plural}")
        }
    }

    pub fn named(self, namespace: &str, name: &str) -> Target {
        // A name can come from a JobSet that no webhook has checked.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_");
        Target(format!("{}/{name}", self.path(namespace)))
    }

    /// The pods, or other objects, that have one of `values` under a label.
    pub(crate) fn labelled<'a>(self, namespace: &str, label: &str, values: impl Iterator<Item = &'a str>) -> Target {
        self.selected(namespace, &format!("{label} in ({})", values.collect::<Vec<_>>().join(",")))
    }

    pub(crate) fn selected(self, namespace: &str, selector: &str) -> Target {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("labelSelector", selector).finish();
        Target(format!("{}?{query}", self.path(namespace)))
    }

    pub fn create(self, namespace: &str, object: &Value) -> Request {
        Target(self.path(namespace)).request(Method::POST, JSON, Some(object))
    }
}

const JSON: &str = "application/json";

/// The address of one object, or of those that a selector picks.
pub struct Target(String);

impl Target {
    pub fn status(self) -> Self {
        Self(self.0 + "/status")
    }

    pub fn get(self) -> Request {
        self.request(Method::GET, JSON, None)
    }

    /// Each object gets its own grace period.
    pub(crate) fn delete_all(self) -> Request {
        self.request(Method::DELETE, JSON, Some(&json!({})))
    }

    pub(crate) fn delete_without_grace(self, uid: &str) -> Request {
        self.request(Method::DELETE, JSON, Some(&json!({"preconditions": {"uid": uid}, "gracePeriodSeconds": 0})))
    }

    pub fn delete(self, preconditions: &Value, propagation: &str) -> Request {
        self.request(
            Method::DELETE,
            JSON,
            Some(&json!({"preconditions": preconditions, "propagationPolicy": propagation})),
        )
    }

    /// Fails on an object with another UID, because a UID cannot change.
    pub fn merge(self, uid: &str, patch: Value) -> Request {
        self.patch_by_uid("application/merge-patch+json", uid, patch)
    }

    /// As [`Self::merge`] of `spec.suspend`, which costs the server more.
    pub fn set_suspend(self, uid: &str, suspend: bool) -> Request {
        self.json_patch(&json!([
            {"op": "add", "path": "/metadata/uid", "value": uid},
            keep_managed_fields(),
            {"op": "add", "path": "/spec/suspend", "value": suspend},
        ]))
    }

    pub(crate) fn strategic_merge(self, uid: &str, patch: Value) -> Request {
        self.patch_by_uid("application/strategic-merge-patch+json", uid, patch)
    }

    pub fn json_patch(self, operations: &Value) -> Request {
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
        Request { method, path: self.0, content_type, body, wants_object: false, timeout: TIMEOUT }
    }
}

/// An operation of a JSON patch. The server then keeps the stored ones, and need not decode half of the object.
pub(crate) fn keep_managed_fields() -> Value {
    json!({"op": "add", "path": "/metadata/managedFields", "value": null})
}

/// Longer than an admission webhook may take.
const TIMEOUT: Duration = Duration::from_secs(35);
const APPLY: &str = "application/apply-patch+yaml";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub path: String,
    pub(crate) content_type: &'static str,
    pub body: Bytes,
    /// Otherwise the reply to a read holds only metadata, and the reply to a write only a version.
    pub wants_object: bool,
    /// How long to wait for the reply.
    pub(crate) timeout: Duration,
}

impl Request {
    #[must_use]
    pub fn for_object(self) -> Self {
        Self { wants_object: true, ..self }
    }

    fn accept(&self) -> String {
        if self.wants_object {
            return JSON.to_owned();
        }
        let format = if self.method == Method::GET { JSON } else { protobuf::MEDIA_TYPE };
        let kind = if self.path.contains('?') { "PartialObjectMetadataList" } else { "PartialObjectMetadata" };
        format!("{format};as={kind};g=meta.k8s.io;v=v1,{JSON}")
    }

    pub(crate) fn into_http(self) -> http::Result<http::Request<kube::client::Body>> {
        // Looking for unknown fields costs the server time, and would earn only a warning.
        let query = match self.method {
            Method::PATCH if self.content_type == APPLY => "?fieldManager=jobset&force=true",
            Method::POST | Method::PATCH => "?fieldManager=jobset&fieldValidation=Ignore",
            _ => "",
        };
        let accept = self.accept();
        http::Request::builder()
            .method(self.method)
            .uri(self.path + query)
            .header(http::header::CONTENT_TYPE, self.content_type)
            .header(http::header::ACCEPT, accept)
            .body(self.body.into())
    }
}
