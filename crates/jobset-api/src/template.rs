//! Embedded Kubernetes objects, kept as compact JSON.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use k8s_openapi::api::batch::v1::JobTemplateSpec;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A template for a child object of type `T`.
///
/// It holds JSON text rather than a `T`, so it keeps fields that `T` does not know, takes little
/// memory and is cheap to clone.
pub struct Template<T> {
    json: Arc<str>,
    kind: PhantomData<fn() -> T>,
}

/// The template of a ReplicatedJob's Jobs.
pub type JobTemplate = Template<JobTemplateSpec>;

/// The template of a shared PersistentVolumeClaim.
pub type ClaimTemplate = Template<PersistentVolumeClaim>;

impl<T> Template<T> {
    /// Wraps JSON without checking it against `T`.
    pub fn from_json(value: &Value) -> Self {
        Self { json: value.to_string().into(), kind: PhantomData }
    }

    /// Every field of the template.
    pub fn to_json(&self) -> Value {
        self.read().unwrap_or_default()
    }

    /// The template as compact JSON text.
    pub fn as_str(&self) -> &str {
        &self.json
    }

    /// Decodes the template as `T`, or as any type that picks out some of its fields.
    pub fn read<View: DeserializeOwned>(&self) -> Result<View, serde_json::Error> {
        serde_json::from_str(&self.json)
    }
}

impl From<JobTemplateSpec> for JobTemplate {
    fn from(template: JobTemplateSpec) -> Self {
        Self::from_json(&serde_json::json!(template))
    }
}

impl From<PersistentVolumeClaim> for ClaimTemplate {
    fn from(claim: PersistentVolumeClaim) -> Self {
        Self::from_json(&serde_json::json!(claim))
    }
}

impl<T> Default for Template<T> {
    fn default() -> Self {
        Self { json: "{}".into(), kind: PhantomData }
    }
}

impl<T> Clone for Template<T> {
    fn clone(&self) -> Self {
        Self { json: Arc::clone(&self.json), kind: PhantomData }
    }
}

impl<T> PartialEq for Template<T> {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json || self.to_json() == other.to_json()
    }
}

impl<T> std::fmt::Debug for Template<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.json)
    }
}

impl<T> Serialize for Template<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.read::<Value>().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Template<T> {
    // Not through `RawValue`, which YAML and buffering deserializers cannot supply.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut json = Vec::with_capacity(4096);
        serde_transcode::transcode(deserializer, &mut serde_json::Serializer::new(&mut json))
            .map_err(D::Error::custom)?;
        match std::str::from_utf8(&json) {
            Ok(json) if json.starts_with('{') => Ok(Self { json: json.into(), kind: PhantomData }),
            _ => Err(D::Error::custom("invalid type, expected a map")),
        }
    }
}

impl<T: JsonSchema> JsonSchema for Template<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}
