//! JobSet admission.
//!
//! [`apply_defaults`] and [`validate`] are plain calls, for an operator that runs no webhook.
//! With the default `routes` feature, `routes` serves the same decisions to an API server.
//!
//! ```
//! use jobset_api::{Config, DependsOnStatus, JobSet, JobTemplate, ReplicatedJob};
//!
//! let job = JobTemplate::from_json(&serde_json::json!({"spec": {"template": {"spec": {
//!     "containers": [{"name": "main", "image": "busybox:1.37"}],
//! }}}}));
//! let mut jobset = JobSet::builder("train")
//!     .replicated_job(ReplicatedJob::new("download", job.clone()))
//!     .replicated_job(ReplicatedJob::new("workers", job).depending_on("typo", DependsOnStatus::DependencyReady))
//!     .build();
//!
//! jobset_webhook::apply_defaults(&mut jobset);
//! let verdict = jobset_webhook::validate(&jobset, None, Config::default());
//! assert_eq!(verdict.errors[0].field, "spec.replicatedJobs[1].dependsOn[0].name");
//! ```

mod checks;
mod defaults;
mod editable;
mod meaning;
#[cfg(feature = "routes")]
mod routes;
mod schema;
mod structure;
mod verdict;

use jobset_api::{Config, JobSet};
use serde::Deserialize;
use serde_json::{Value, json};

#[cfg(feature = "routes")]
pub use routes::routes;
pub use verdict::{Finding, Verdict};
/// The versions of these crates that this one's signatures use.
#[cfg(feature = "routes")]
pub use {axum, kube};

/// Fills in what the webhook fills in on creation, and spells quantities as the API server does.
pub fn apply_defaults(jobset: &mut JobSet) {
    let mut object = json!(jobset);
    defaults::on_create(&mut object);
    if let Ok(defaulted) = JobSet::deserialize(&object) {
        *jobset = defaulted;
    }
}

/// Judges the creation of a defaulted JobSet, or with `old` an update to it.
///
/// The one check left out needs a cluster: whether a claim of the same name already exists.
pub fn validate(jobset: &JobSet, old: Option<&JobSet>, config: impl Into<Config>) -> Verdict {
    checks::all(&json!(jobset), old.map(|old| json!(old)).as_ref(), &config.into())
}

/// Judges a manifest as a cluster would on creation: defaults, then the CRD's schema, then [`validate`].
///
/// `manifest` is left as the cluster would store it.
pub fn lint(manifest: &mut Value, config: impl Into<Config>) -> Verdict {
    let mut verdict = Verdict::default();
    structure::fill_empty_marks(manifest);
    structure::apply_schema_defaults(manifest, schema::root());
    defaults::on_create(manifest);
    structure::check(manifest, &mut verdict);
    // What cannot be decoded has been reported above, with better words.
    if verdict.errors.is_empty() || JobSet::deserialize(&*manifest).is_ok() {
        verdict.extend(checks::all(manifest, None, &config.into()));
    }
    verdict
}
