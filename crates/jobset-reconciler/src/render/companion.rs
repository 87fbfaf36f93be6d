//! Any companion, by its kind.

use jobset_api::JobSet;
use serde_json::{Value, json};

use crate::model::companion::{Companion, Kind};
use crate::model::key::fingerprint;
use crate::model::shape::Wanted;
use crate::render::{claim, job, service};

/// The companions that last as long as the JobSet.
pub(super) fn lasting(jobset: &JobSet) -> Vec<Wanted> {
    let mut wanted = Vec::new();
    if job::has_service(jobset) {
        let companion = Companion::new(Kind::Service, jobset.subdomain());
        wanted.push(Wanted { companion, upkeep: fingerprint(&service::ports_of(jobset)) });
    }
    for volume in claim::volumes(jobset) {
        wanted.push(Wanted { companion: Companion::new(Kind::Claim, &jobset.claim_name(&volume)), upkeep: 0 });
    }
    wanted
}

/// The object to create.
pub(crate) fn whole(jobset: &JobSet, companion: &Companion) -> Option<Value> {
    match companion.kind {
        Kind::Service => Some(service::render(jobset, &companion.name)),
        Kind::Claim => claim::render(jobset, &companion.name),
    }
}

/// A merge patch of the fields that we keep up to date.
pub(crate) fn upkeep(jobset: &JobSet, companion: &Companion) -> Option<Value> {
    match companion.kind {
        Kind::Service => Some(json!({"spec": {"ports": service::ports_of(jobset)}})),
        Kind::Claim => None,
    }
}
