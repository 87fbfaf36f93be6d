//! One file for each feature, and the one list that gives their order.

mod avoid_nodes;
mod barrier;
pub(crate) mod checkpoint_wait;
mod companions;
mod deadline;
mod defaults;
mod dependencies;
mod elastic;
mod failed_pods;
pub(crate) mod gangs;
mod in_place;
mod job_ttl;
mod keep_succeeded;
mod kueue;
mod lost_status;
mod obstacles;
mod old_jobs;
mod overlap;
mod placement;
mod quorum;
mod refund;
mod relabel;
mod start;
pub(crate) mod stuck_pods;
mod success;
mod supervision;
mod suspend;
pub(crate) mod ttl;
mod unready;
mod unusable;

use crate::feature::PlannerFeature;
use crate::recovery::{backoff, detect, executions, goodput, history, lost_nodes};

/// An earlier feature's decision, incident and message outrank a later one's. A feature sees the waits
/// of those before it, so whatever sends a request comes after whatever may block it.
pub(crate) const FEATURES: &[&dyn PlannerFeature] = &[
    &quorum::Quorum,
    &keep_succeeded::KeepSucceeded,
    &obstacles::Obstacles,
    &lost_status::LostStatus,
    &deadline::Deadline,
    &refund::Refund,
    &success::Success,
    &lost_nodes::LostNodes,
    &supervision::KeepTheCause,
    &detect::disruption::Disruption,
    &detect::unhealthy_node::UnhealthyNode,
    &detect::job_failed::JobFailed,
    &detect::scaled::Scaled,
    &detect::edited::Edited,
    &detect::request::Request,
    &detect::worker_failed::WorkerFailed,
    &detect::init_failed::InitFailed,
    &detect::stalled::Stalled,
    &detect::diverged::Diverged,
    &detect::node_lost::NodeLost,
    &detect::resized::Resized,
    &detect::cannot_start::CannotStart,
    &backoff::Backoff,
    &in_place::InPlace,
    &detect::ready_timeout::ReadyTimeout,
    &goodput::Goodput,
    &history::History,
    &avoid_nodes::AvoidNodes,
    &ttl::Ttl,
    &job_ttl::JobTtl,
    &failed_pods::FailedPods,
    &old_jobs::OldJobs,
    &overlap::Overlap,
    &kueue::Kueue,
    &stuck_pods::StuckPods,
    &placement::ExclusivePlacement,
    &suspend::Suspend,
    &executions::Executions,
    &gangs::Gangs,
    &supervision::Supervision,
    &relabel::Relabel,
    &unready::Unready,
    &companions::Companions,
    &dependencies::Dependencies,
    &defaults::Defaults,
    &unusable::Unusable,
    &elastic::Elastic,
    &start::Start,
    &checkpoint_wait::CheckpointWait,
];
