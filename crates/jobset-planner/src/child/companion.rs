//! Any companion, by its kind.

use jobset_api::JobSet;
use serde_json::{Value, json};

use crate::child::{claim, service};
use crate::model::companion::{Kind, Wanted};
use crate::model::key::fingerprint;

/// The companions that last as long as the JobSet.
pub(super) fn lasting(jobset: &JobSet) -> Vec<Wanted> {
    let mut wanted = Vec::new();
    if service::is_wanted(jobset) {
        wanted.push(Wanted::lasting(Kind::Service, jobset.subdomain(), fingerprint(&service::ports_of(jobset))));
    }
    for volume in claim::volumes(jobset) {
        wanted.push(Wanted::lasting(Kind::Claim, &jobset.claim_name(&volume), 0));
    }
    wanted
}

/// The object to create.
pub fn whole(jobset: &JobSet, wanted: &Wanted) -> Option<Value> {
    match wanted.companion.kind {
        Kind::Service => Some(service::render(jobset, &wanted.companion.name)),
        Kind::Claim => claim::render(jobset, &wanted.companion.name),
        _ => wanted.object.as_deref().cloned(),
    }
}

/// A merge patch of the fields that we keep up to date.
pub fn patch(jobset: &JobSet, wanted: &Wanted) -> Option<Value> {
    match wanted.companion.kind {
        Kind::Service => Some(json!({"spec": {"ports": service::ports_of(jobset)}})),
        _ => Some(json!({"spec": wanted.object.as_ref()?["spec"]})),
    }
}
