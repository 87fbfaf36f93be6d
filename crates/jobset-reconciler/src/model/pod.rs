//! A pod, reduced to what a plan reads.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ObservedPod {
    pub(crate) name: Arc<str>,
    pub(crate) uid: Arc<str>,
    /// Empty unless a Job controls it.
    pub(crate) job_uid: Arc<str>,
    /// Empty where the label is missing.
    pub(crate) jobset_uid: Box<str>,
    pub(crate) failed: bool,
    pub(crate) succeeded: bool,
    pub(crate) deletion: Option<Deletion>,
    /// The most that any of its containers has restarted.
    pub(crate) restart_count: i32,
    /// The agent's annotation; -1 if it is not a count.
    pub(crate) in_place_attempt: Option<i32>,
    pub(crate) placement: Option<Box<Placement>>,
    pub(crate) scheduling: Scheduling,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Scheduling {
    #[default]
    Placed,
    /// With what the scheduler has said, if anything.
    Waiting(Option<Box<str>>),
}

impl Scheduling {
    pub(crate) fn complaint(&self) -> Option<&str> {
        match self {
            Self::Placed => None,
            Self::Waiting(complaint) => complaint.as_deref(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Deletion {
    /// When its grace period ends. Unset until the watch shows a deletion of ours.
    pub(crate) due: Option<Timestamp>,
    /// It has no grace left, and only finalizers hold it.
    pub(crate) is_forced: bool,
}

/// A pod's part in exclusive placement.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Placement {
    pub(crate) topology_key: Arc<str>,
    pub(crate) is_leader: bool,
    pub(crate) node: Option<Arc<str>>,
    /// What its node selector has for the topology key.
    pub(crate) selected: Option<String>,
    /// The version at which the fields above were first seen as they are.
    pub(crate) since: u64,
}

/// What a node's topology label was found to be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Domain {
    pub(crate) value: Option<String>,
    /// The node was read after every placement up to this version had been seen.
    pub(crate) as_of: u64,
}

/// The pod with which a Job's failure began.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Culprit {
    pub(crate) pod: String,
    pub(crate) node: Option<String>,
    pub(crate) exit_code: Option<i32>,
}

impl ObservedPod {
    pub(crate) fn has_ended(&self) -> bool {
        self.failed || self.succeeded
    }

    /// Takes over from the cached pod of the same name what a single version does not show.
    pub(crate) fn inherit(&mut self, earlier: &Self) {
        if self.uid != earlier.uid {
            return;
        }
        self.deletion = self.deletion.or(earlier.deletion);
        if let (Some(now), Some(before)) = (&mut self.placement, &earlier.placement)
            && now.node == before.node
        {
            now.since = before.since;
        }
    }
}
