//! A pod, reduced to what a plan reads.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObservedPod {
    pub name: Arc<str>,
    pub uid: Arc<str>,
    /// Empty unless a Job controls it.
    pub job_uid: Arc<str>,
    /// Empty where the label is missing.
    pub jobset_uid: Box<str>,
    pub failed: bool,
    pub succeeded: bool,
    pub deletion: Option<Deletion>,
    /// The most that any of its containers has restarted.
    pub restart_count: i32,
    /// The agent's annotation; -1 if it is not a count.
    pub in_place_attempt: Option<i32>,
    pub placement: Option<Box<Placement>>,
    pub scheduling: Scheduling,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scheduling {
    #[default]
    Placed,
    /// With what the scheduler has said, if anything.
    Waiting(Option<Box<str>>),
}

impl Scheduling {
    pub fn complaint(&self) -> Option<&str> {
        match self {
            Self::Placed => None,
            Self::Waiting(complaint) => complaint.as_deref(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Deletion {
    /// When its grace period ends. Unset until the watch shows a deletion of ours.
    pub due: Option<Timestamp>,
    /// It has no grace left, and only finalizers hold it.
    pub is_forced: bool,
}

/// A pod's part in exclusive placement.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub topology_key: Arc<str>,
    pub is_leader: bool,
    pub node: Option<Arc<str>>,
    /// What its node selector has for the topology key.
    pub selected: Option<String>,
    /// The version at which the fields above were first seen as they are.
    pub since: u64,
}

/// What a node's topology label was found to be.
#[derive(Clone, Debug, PartialEq)]
pub struct Domain {
    pub value: Option<String>,
    /// The node was read after every placement up to this version had been seen.
    pub as_of: u64,
}

/// The pod with which a Job's failure began.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Culprit {
    pub pod: String,
    pub node: Option<String>,
    pub exit_code: Option<i32>,
}

impl ObservedPod {
    pub fn has_ended(&self) -> bool {
        self.failed || self.succeeded
    }

    /// Takes over from the cached pod of the same name what a single version does not show.
    pub fn inherit(&mut self, earlier: &Self) {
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
