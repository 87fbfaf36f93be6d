//! The fields that are kept of a companion.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::model::companion::{Detail, ObservedCompanion, Port};
use crate::model::key::{Key, fingerprint};
use crate::model::update::Seen;
use crate::observe::decode::metadata::{Decode, Metadata};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
    spec: Spec,
}

/// The fields of every kind together. The items of a list do not say which kind they are.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    /// Every stored Service has one.
    #[serde(rename = "type")]
    service_type: Option<String>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Option<String>,
    /// A claim's has another shape.
    selector: serde_json::Value,
    ports: Vec<Port>,
}

impl Spec {
    fn upkeep_and_detail(self) -> (u64, Detail) {
        match self.cluster_ip.as_deref() {
            Some("None") => {
                let selector = BTreeMap::deserialize(self.selector).unwrap_or_default();
                (fingerprint(&self.ports), Detail::Selects(selector))
            }
            _ if self.service_type.is_some() => (fingerprint(&self.ports), Detail::NotHeadless),
            _ => (0, Detail::None),
        }
    }
}

impl Decode for Arc<ObservedCompanion> {
    fn decode(json: &str) -> serde_json::Result<Seen<Self>> {
        let Wire { metadata, spec } = serde_json::from_str(json)?;
        let owner = metadata.controller_of_kind("JobSet");
        let (upkeep, detail) = spec.upkeep_and_detail();
        let object = ObservedCompanion {
            uid: metadata.uid.as_ref().into(),
            version: metadata.version(),
            owner: owner.map(|owner| (owner.name.as_ref().into(), owner.uid.as_ref().into())),
            deleting: metadata.deletion_timestamp.is_some(),
            upkeep,
            detail,
        };
        Ok(Seen { key: Key::new(&metadata.namespace, &metadata.name), version: object.version, object: object.into() })
    }
}
