//! Reading an AdmissionReview within limits, and answering it.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jobset_syntax::json::text;
use kube::core::admission::{AdmissionResponse, META_API_VERSION_V1, META_KIND};
use kube::core::response::{StatusCause, StatusDetails};
use kube::core::{Status, TypeMeta};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::bodies::{Bodies, MAX_BYTES, TOO_LARGE};
use crate::Verdict;

/// The answer goes into logs and onto terminals, however many faults the object has.
const MAX_FINDINGS: usize = 100;

pub(super) struct Review {
    uid: String,
    kind: Value,
    pub(super) namespace: String,
    pub(super) is_creation: bool,
    /// Null only for a deletion.
    pub(super) object: Value,
    /// Set only for an update.
    pub(super) old: Option<Value>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    request: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    uid: String,
    #[serde(default)]
    kind: Value,
    #[serde(default)]
    namespace: String,
    operation: String,
    object: Option<Trimmed>,
    old_object: Option<Trimmed>,
}

/// An object without its `metadata.managedFields`, which no check reads and can be half of it.
struct Trimmed(Value);

impl<'de> Deserialize<'de> for Trimmed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Value::Object(Map::new())))
    }
}

impl<'de> Visitor<'de> for Trimmed {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "managedFields" => drop(fields.next_value::<IgnoredAny>()?),
                "metadata" => self.0[key] = fields.next_value::<Self>()?.0,
                _ => self.0[key] = fields.next_value()?,
            }
        }
        Ok(self)
    }
}

impl Review {
    pub(super) async fn read(request: Request, bodies: &Bodies) -> Result<Self, (StatusCode, String)> {
        let (head, body) = request.into_parts();
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if header(header::CONTENT_TYPE).split(';').next().map(str::trim) != Some("application/json") {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "the content type must be application/json".to_owned()));
        }
        let is_too_large = header(header::CONTENT_LENGTH).parse().is_ok_and(|length: usize| length > MAX_BYTES);
        let body = if is_too_large { Err(TOO_LARGE) } else { bodies.read(body).await };
        let body = body.map_err(|(code, why)| (code, why.to_owned()))?;
        Self::parse(&body).map_err(|problem| (StatusCode::BAD_REQUEST, problem))
    }

    fn parse(body: &[u8]) -> Result<Self, String> {
        let Envelope { request } =
            serde_json::from_slice(body).map_err(|error| format!("not an AdmissionReview: {error}"))?;
        // serde_json reads 127 levels, and the envelope is one more.
        let Wire { uid, kind, namespace, operation, object, old_object } =
            serde_json::from_str(request.get()).map_err(|error| format!("the request cannot be read: {error}"))?;
        let required = |field: &str, given: Option<Trimmed>| {
            given.map(|Trimmed(object)| object).ok_or_else(|| format!("request.{field} is missing"))
        };
        let (object, old) = match operation.as_str() {
            "CREATE" => (required("object", object)?, None),
            "UPDATE" => (required("object", object)?, Some(required("oldObject", old_object)?)),
            _ => (Value::Null, None),
        };
        Ok(Self { uid, kind, namespace, is_creation: operation == "CREATE", object, old })
    }

    /// Refuses if `verdict` has errors; else accepts, with a patch that leads to `mutated`.
    pub(super) fn answer(&self, verdict: &Verdict, mutated: Option<&Value>) -> Response {
        let warnings: Vec<String> = verdict.warnings.iter().take(MAX_FINDINGS).map(ToString::to_string).collect();
        let mut response = AdmissionResponse::invalid("");
        response.types = TypeMeta { api_version: META_API_VERSION_V1.to_owned(), kind: META_KIND.to_owned() };
        response.uid.clone_from(&self.uid);
        response.allowed = verdict.is_accepted();
        response.warnings = Some(warnings);
        response.result = if response.allowed { Status::default() } else { self.refusal(verdict) };
        let patched = match mutated.filter(|mutated| response.allowed && **mutated != self.object) {
            Some(mutated) => response.with_patch(json_patch::diff(&self.object, mutated)),
            None => Ok(response),
        };
        match patched {
            Ok(response) => Json(response.into_review()).into_response(),
            Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }

    fn refusal(&self, verdict: &Verdict) -> Status {
        let shown = &verdict.errors[..verdict.errors.len().min(MAX_FINDINGS)];
        let mut lines: Vec<String> = shown.iter().map(ToString::to_string).collect();
        if verdict.errors.len() > shown.len() {
            lines.push(format!("and {} more", verdict.errors.len() - shown.len()));
        }
        let causes = shown.iter().map(|each| StatusCause {
            reason: "FieldValueInvalid".to_owned(),
            field: each.field.clone(),
            message: each.message.clone(),
        });
        let kind = text(&self.kind["kind"]).to_owned();
        let name = text(&self.object["metadata"]["name"]).to_owned();
        let message = format!("{kind} {name:?} is invalid: {}", lines.join("; "));
        let group = text(&self.kind["group"]).to_owned();
        let details =
            StatusDetails { name, group, kind, uid: String::new(), causes: causes.collect(), retry_after_seconds: 0 };
        Status::failure(&message, "Invalid").with_code(422).with_details(details)
    }
}

/// The API server's own sentence. The client's error adds a dump of the whole reply.
pub(super) fn in_words(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}
