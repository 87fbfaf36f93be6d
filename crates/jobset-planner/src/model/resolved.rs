//! What follows from a JobSet's spec and annotations alone. It is worked out once for each change to them.

use std::collections::BTreeMap;
use std::time::Duration;

use jobset_api::options::{OnDisruption, Options, StageOptions};
use jobset_api::{JobSetSpec, RestartStrategy};

use crate::model::companion::Wanted;
use crate::model::gang::ResolvedGangs;
use crate::model::job::TemplateDigest;
use crate::model::supervised::Supervised;

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is one feature's finding")]
pub struct ResolvedSpec {
    pub options: Options,
    /// Those of the options that came from the controller, as they were written.
    pub default_options: BTreeMap<String, String>,
    /// What is stored and has no effect, in words.
    pub unusable: Vec<String>,
    pub deletes_jobs_on_suspend: bool,
    pub uses_exclusive_placement: bool,
    /// Its scheduler or its queue takes no notice of a preferred node affinity.
    pub ignores_preferences: bool,
    /// Kueue chooses the node of each pod.
    pub has_pinned_pods: bool,
    /// Only lines that match a pattern are progress.
    pub has_progress_pattern: bool,
    /// A timeout ends an attempt that makes no progress.
    pub times_silence: bool,
    /// How often its agents report.
    pub report_interval: Duration,
    /// `checkpoint-wait`, within the administrator's limit.
    pub checkpoint_wait: Option<Duration>,
    /// Set where this is the spec from before a planned stop that waits. It says what the stop is for.
    pub waiting_stop: Option<String>,
    /// Why the stages that are to be supervised cannot be.
    pub cannot_supervise: Option<String>,
    /// The Service and the claims.
    pub companions: Vec<Wanted>,
    /// In the spec's order.
    pub stages: Vec<ResolvedStage>,
    pub gangs: Option<Box<ResolvedGangs>>,
}

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is one feature's finding")]
pub struct ResolvedStage {
    pub options: StageOptions,
    /// How many of its Jobs are enough, if it can do without some.
    pub jobs_needed: Option<i32>,
    /// Its succeeded Jobs do not run again after a restart.
    pub keeps_successes: bool,
    /// The same, but only if all of them have succeeded.
    pub is_kept_once_complete: bool,
    /// The position of the rule in its `podFailurePolicy` that fails a Job for a disruption.
    pub disruption_rule: Option<usize>,
    /// Fingerprints of the names of the containers whose restarts are the worker's.
    pub worker_containers: Vec<u64>,
    /// What the `scheduling_hash` of a Job made from this template is.
    pub scheduling_hash: u64,
    pub template_digest: TemplateDigest,
    /// The annotations that those two are fingerprints of.
    pub scheduling_record: Box<str>,
    pub digest_record: Box<str>,
    pub parallelism: Option<i32>,
    pub completions: Option<i32>,
    /// How many accelerators one of its Jobs asks for.
    pub accelerators: i64,
    /// What the status has in `templateDigest` for this template.
    pub status_digest: String,
    /// The same for `fieldDigests`.
    pub field_digests: Option<String>,
    /// A stop waits, so its Jobs run on with whichever template they were made from.
    pub keeps_old_template: bool,
    pub supervised: Option<Box<Supervised>>,
    /// Its pods own claims, which last for as long as they do.
    pub has_ephemeral_claims: bool,
    /// The Jobs' own `ttlSecondsAfterFinished`.
    pub job_ttl: Option<u64>,
}

impl ResolvedSpec {
    /// `avoid-failed-nodes`, where avoidance can work.
    pub fn failures_to_avoid_a_node(&self) -> Option<i32> {
        self.options.avoid_failed_nodes.filter(|_| !self.ignores_preferences)
    }

    /// Whether the run goes on without an old pod whose node is unreachable.
    pub fn gives_up_lost_pods(&self, spec: &JobSetSpec) -> bool {
        self.minds_lost_nodes() && spec.restart_strategy() != RestartStrategy::BlockingRecreate
    }

    pub fn minds_lost_nodes(&self) -> bool {
        self.options.supervise.is_some() || self.options.on_disruption == Some(OnDisruption::Restart)
    }
}

impl ResolvedStage {
    /// The template's parallelism, if its completions are the same. Only such a Job can be resized.
    pub fn uniform_size(&self) -> Option<i32> {
        if self.parallelism == self.completions { self.parallelism } else { None }
    }
}
