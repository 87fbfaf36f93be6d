//! The latest Warning event about each object.

use std::collections::HashMap;

use anyhow::Result;
use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;

use crate::cluster::Cluster;

/// The event in which a controller reports what it cannot put in a status.
pub(super) const STATUS_EVENT: &str = "StatusUpdateFailed";

pub(super) struct Warning {
    pub(super) reason: String,
    pub(super) message: String,
}

/// By the UID of the object that they are about.
pub(super) type Warnings = HashMap<String, Warning>;

pub(super) async fn latest_warnings(cluster: &Cluster) -> Result<Warnings> {
    let of_interest = |event: Event| {
        let reason = event.reason?;
        let is_refusal = reason == "FailedCreate" || reason == STATUS_EVENT || reason.ends_with("CreationFailed");
        if !is_refusal && event.involved_object.kind.as_deref() != Some("Pod") {
            return None;
        }
        let repeated_at = event.series.and_then(|series| series.last_observed_time).map(|time| time.0);
        let time = repeated_at.or(event.last_timestamp.or(event.metadata.creation_timestamp).map(|time| time.0));
        Some((time, event.involved_object.uid?, Warning { reason, message: event.message? }))
    };
    let mut events = cluster.list(ListParams::default().fields("type=Warning"), of_interest).await?;
    events.sort_by_key(|(time, ..)| *time);
    Ok(events.into_iter().map(|(_, uid, warning)| (uid, warning)).collect())
}
