//! What follows from the spec for a stage whose pods have the agent.

use std::sync::Arc;
use std::time::Duration;

use jobset_agent_core::machine::{KILLED, TERMINATED};
use jobset_agent_core::protocol::{Launch, Membership, PlaceInWorld};
use jobset_syntax::json::items;

/// The exit codes of a worker's container that leave its pod to the controller. Any other means that the agent has
/// given up on the controller, and fails the Job.
pub(crate) const SURVIVABLE_CODES: [i32; 2] = [KILLED, TERMINATED];
/// The most rules that a `podFailurePolicy` may have.
const MAX_POD_FAILURE_RULES: usize = 20;

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one template")]
pub struct Supervised {
    /// Stages with the same number start together. One that waits for another supervised stage has a later one.
    pub start_order: usize,
    /// Otherwise each of its Jobs is a world of its own.
    pub shares_a_world: bool,
    /// How many pods one Job, one world and the whole run have.
    pub pods: usize,
    pub world_size: i64,
    pub run_size: i64,
    /// The rank of its first pod in the run, and in the shared world.
    pub first_rank: i64,
    pub first_rank_in_world: i64,
    /// The host names of the run's leader and of the shared world's rank 0, and what every host name ends with.
    pub leader: Arc<str>,
    pub first_shared_host: Arc<str>,
    pub subdomain: String,
    /// The name of the worker's container, and its fingerprint.
    pub worker: String,
    pub worker_key: u64,
    /// The worker has a `preStop` hook or a stop signal of its own, so a restart must replace its pod.
    pub is_stopped_by_kubelet: bool,
    /// The kubelet does not start a container again once it has ended.
    pub never_restarts: bool,
    /// For how long its user lets a pod stay on a node that is unreachable. It is zero if the template does not say.
    pub toleration: Duration,
    /// These four are as its user wrote them.
    pub has_init_containers: bool,
    pub grace: Duration,
    pub backoff_limit: i32,
    pub pod_failure_rules: Vec<serde_json::Value>,
}

impl Supervised {
    pub(crate) fn membership(&self, newest_pod: i64) -> Membership {
        Membership { world_size: self.run_size, own_world_size: Some(self.world_size), newest_pod }
    }

    /// The launch of the first pod of the Job with this index and name.
    pub(crate) fn launch(&self, index: usize, job_name: &str, membership: Membership) -> Launch {
        let offset = i64::try_from(index.saturating_mul(self.pods)).unwrap_or(0);
        let (rank, first_host) = if self.shares_a_world {
            (self.first_rank_in_world + offset, Arc::clone(&self.first_shared_host))
        } else {
            (0, format!("{job_name}-0.{}", self.subdomain).into())
        };
        let world = Some(PlaceInWorld { rank, size: self.world_size, first_host });
        Launch { rank: self.first_rank + offset, leader: Arc::clone(&self.leader), membership, world }
    }

    /// The exit codes that its `podFailurePolicy` lists in order to ignore them.
    pub(crate) fn ignored_codes(&self) -> Vec<i32> {
        let ignoring = self
            .pod_failure_rules
            .iter()
            .filter(|rule| rule["action"] == "Ignore" && rule["onExitCodes"]["operator"] == "In");
        let codes = ignoring.flat_map(|rule| items(&rule["onExitCodes"]["values"]));
        codes.filter_map(|code| code.as_i64()?.try_into().ok()).collect()
    }

    /// Whether its Jobs get a last rule in their `podFailurePolicy`, by which an agent that gives up fails its Job.
    pub(crate) fn has_our_rule(&self) -> bool {
        self.never_restarts && self.pod_failure_rules.len() < MAX_POD_FAILURE_RULES
    }
}
