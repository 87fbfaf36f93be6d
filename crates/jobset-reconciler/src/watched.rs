//! What a watch yields.

use std::sync::Arc;

use jobset_api::nodes::NodeFailure;
use jobset_planner::decode::jobset::StoredJobSet;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::companion::{Kind, ObservedCompanion};
use jobset_planner::model::job::ObservedJob;
use jobset_planner::model::key::Scope;
use jobset_planner::model::nodes::NodeHealth;
use jobset_planner::model::pod::ObservedPod;

/// A collection that is watched, once in each scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Watch {
    JobSets,
    Jobs,
    Pods,
    Companions(Kind),
    /// These belong to no namespace, so they are watched only once.
    Nodes,
}

#[derive(Clone, Debug)]
pub enum Change<T> {
    /// Everything in the watch's scope, as of a version.
    Listed(Vec<Seen<T>>, u64),
    Applied(Seen<T>),
    Deleted(Seen<T>),
    /// The watch cannot go on for now, and says why.
    Failing(String),
}

impl<T> Change<T> {
    /// How far the watch has got, or why it has not.
    fn progress(&self) -> Result<u64, &str> {
        match self {
            Self::Listed(_, version) => Ok(*version),
            Self::Applied(seen) | Self::Deleted(seen) => Ok(seen.version),
            Self::Failing(why) => Err(why),
        }
    }
}

/// News from one watch.
#[derive(Clone, Debug)]
pub enum Update {
    JobSets(Scope, Change<StoredJobSet>),
    Jobs(Scope, Change<Box<ObservedJob>>),
    Pods(Scope, Change<Box<ObservedPod>>),
    Companions(Scope, Kind, Change<Arc<ObservedCompanion>>),
    Nodes(Scope, Change<NodeHealth>),
}

impl Update {
    /// Which watch it is from, and how far that has got or why it has not.
    pub fn source(&self) -> (&Scope, Watch, Result<u64, &str>) {
        match self {
            Self::JobSets(scope, change) => (scope, Watch::JobSets, change.progress()),
            Self::Jobs(scope, change) => (scope, Watch::Jobs, change.progress()),
            Self::Pods(scope, change) => (scope, Watch::Pods, change.progress()),
            Self::Companions(scope, kind, change) => (scope, Watch::Companions(*kind), change.progress()),
            Self::Nodes(scope, change) => (scope, Watch::Nodes, change.progress()),
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(
            self,
            Self::JobSets(_, Change::Listed(..))
                | Self::Jobs(_, Change::Listed(..))
                | Self::Pods(_, Change::Listed(..))
                | Self::Companions(_, _, Change::Listed(..))
        )
    }
}

/// What has been heard from one agent since the engine last looked.
#[derive(Clone, Debug, Default)]
pub struct Heard {
    /// Its latest report, and how long ago that arrived.
    pub report: Option<(jobset_agent_core::protocol::Report, std::time::Duration)>,
    pub is_connected: bool,
}

/// A change to the record of failures by node.
pub(crate) enum NodeBlame {
    Laid(NodeFailure),
    /// The failure has turned out to follow from the loss of another node.
    Retracted(NodeFailure),
}
