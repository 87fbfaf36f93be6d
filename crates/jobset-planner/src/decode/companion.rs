//! The fields that are kept of a companion.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobset_syntax::one_line;
use serde::Deserialize;
use serde::de::Error;
use serde_json::Value;
use strum::VariantArray;

use crate::decode::metadata::Seen;
use crate::decode::metadata::{Decode, Metadata};
use crate::model::companion::{Companion, Detail, Kind, NamedCompanion, ObservedCompanion, Port, sizes_in};
use crate::model::key::{Key, fingerprint};

/// The fields of every kind together. The items of a list do not say which kind they are.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a, Labels>,
    spec: Value,
    status: Status,
}

#[derive(Default, Deserialize)]
struct Labels {
    #[serde(rename = "jobset.sigs.k8s.io/jobset-name")]
    jobset: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Option<Vec<Condition>>,
    /// Every PodDisruptionBudget has it.
    disruptions_allowed: Option<i32>,
    /// KAI's.
    scheduling_conditions: Option<Vec<Condition>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    message: String,
}

impl Status {
    /// The scheduler's latest word on why the group cannot be placed.
    fn complaint(&self) -> Option<String> {
        let is_complaint = |each: &&Condition| match each.status.as_str() {
            "True" => each.type_.starts_with("Unschedulable"),
            _ => each.type_.ends_with("Scheduled"),
        };
        let all = self.conditions.iter().chain(&self.scheduling_conditions).flatten();
        let latest = all.filter(is_complaint).rfind(|each| !each.message.is_empty())?;
        Some(one_line(&latest.message, 400))
    }
}

fn hash_and_detail(spec: Value, status: &Status, labels: &Labels) -> (u64, Detail) {
    let has = |field: &str| !spec[field].is_null();
    let ports = || fingerprint(&Vec::<Port>::deserialize(&spec["ports"]).unwrap_or_default());
    if spec["clusterIP"] == "None" {
        let selector = BTreeMap::<String, String>::deserialize(&spec["selector"]).unwrap_or_default();
        (ports(), Detail::Selects(selector.into_iter().collect()))
    } else if has("type") {
        (ports(), Detail::NotHeadless)
    } else if status.disruptions_allowed.is_some() {
        (0, Detail::Guards(spec["selector"].clone().into()))
    } else if has("schedulingPolicy") || has("podGroupTemplates") {
        (sizes_in(&spec), Detail::Scheduled { complaint: status.complaint(), spec })
    } else if has("minMember") || has("minSubGroup") {
        (sizes_in(&spec), Detail::Scheduled { complaint: status.complaint(), spec: Value::Null })
    } else {
        (0, labels.jobset.clone().map_or(Detail::None, Detail::MadeFor))
    }
}

impl Decode for Arc<ObservedCompanion> {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        let Wire { metadata, spec, status } = serde_json::from_str(json)?;
        let owner = metadata.controller_of_kind("JobSet");
        let (spec_hash, detail) = hash_and_detail(spec, &status, &metadata.labels);
        let object = ObservedCompanion {
            uid: metadata.uid.as_ref().into(),
            version: metadata.version(),
            owner: owner.map(|owner| (owner.name.as_ref().into(), owner.uid.as_ref().into())),
            deleting: metadata.deletion_timestamp.is_some(),
            spec_hash,
            detail,
        };
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.name), version: object.version, object: object.into() })
    }
}

impl<'de> Deserialize<'de> for NamedCompanion {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = Value::deserialize(deserializer)?;
        let is_its_kind = |kind: &&Kind| {
            let spelling = kind.spelling();
            object["apiVersion"] == spelling.api_version && object["kind"] == spelling.kind
        };
        let unknown = || D::Error::custom("apiVersion and kind are not those of a JobSet's child");
        let kind = Kind::VARIANTS.iter().find(is_its_kind).ok_or_else(unknown)?;
        let seen = Arc::decode(&object.to_string()).map_err(D::Error::custom)?;
        Ok(Self(Companion::new(*kind, seen.key.name()), seen.object))
    }
}
