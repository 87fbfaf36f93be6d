//! A JobSet under review, as every check sees it.

use jobset_api::options::Options;
use jobset_api::{Config, Feature, JobSet, ReplicatedJob};
use serde_json::Value;

use crate::verdict::Verdict;

/// A JobSet, both decoded and as it was sent.
pub(super) struct Subject<'a> {
    pub(super) jobset: &'a JobSet,
    pub(super) object: &'a Value,
    pub(super) spec: &'a Value,
    pub(super) config: &'a Config,
    /// Its own, or else the controller's defaults.
    pub(super) options: Options,
}

/// A ReplicatedJob, its path, and its template.
pub(super) struct Stage<'a> {
    pub(super) job: &'a ReplicatedJob,
    pub(super) path: String,
    pub(super) template: &'a Value,
    pub(super) job_spec: &'a Value,
}

impl<'a> Subject<'a> {
    pub(super) fn new(jobset: &'a JobSet, object: &'a Value, config: &'a Config) -> Self {
        let (options, _) = config.defaults.options_of(jobset);
        Self { jobset, object, spec: &object["spec"], config, options }
    }

    pub(super) fn stages(&self) -> impl Iterator<Item = Stage<'a>> {
        let spec = self.spec;
        self.jobset.spec.replicated_jobs.iter().enumerate().map(move |(index, job)| {
            let template = &spec["replicatedJobs"][index]["template"];
            Stage { job, path: format!("spec.replicatedJobs[{index}]"), template, job_spec: &template["spec"] }
        })
    }

    /// Refuses `field`, which is in use, unless its gate is on.
    pub(super) fn require(&self, feature: Feature, field: &str, verdict: &mut Verdict) {
        if !self.config.gates.enabled(feature) {
            verdict.refuse(field, format!("needs the feature gate {feature}, which is off"));
        }
    }
}

impl<'a> Stage<'a> {
    pub(super) fn is_indexed(&self) -> bool {
        self.job_spec["completionMode"] == "Indexed"
    }

    pub(super) fn pod_spec(&self) -> &'a Value {
        &self.job_spec["template"]["spec"]
    }

    /// The path of one of its options.
    pub(super) fn option_path(&self, key: &str) -> String {
        format!("{}.template.metadata.annotations[{key}]", self.path)
    }
}
