//! A pod, reduced to what a plan reads.

use std::sync::Arc;

use jobset_api::CauseKind;
use k8s_openapi::jiff::Timestamp;

/// What the planner reads of a pod. Deserialise it from the pod's JSON.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts about one object")]
pub struct ObservedPod {
    pub name: Arc<str>,
    pub uid: Arc<str>,
    /// These two are empty unless a Job controls it.
    pub job_name: Arc<str>,
    pub job_uid: Arc<str>,
    /// A fingerprint of the JobSet's UID in its label, if its Job has the name that the labels stand for.
    pub jobset_uid: Option<u64>,
    pub completion_index: Option<i32>,
    /// Like the other times here, in seconds since 1970.
    pub created: i64,
    /// When it ended, or else stopped being ready.
    pub stopped: Option<i64>,
    pub node: Option<Arc<str>>,
    /// Why the scheduler has given it no node.
    pub complaint: Option<Box<str>>,
    /// One of its main containers runs, or has run.
    pub has_started: bool,
    pub ready: bool,
    pub failed: bool,
    pub succeeded: bool,
    pub deletion: Option<Deletion>,
    /// At most one each of a disruption, a container's last restart, and the pod's own failure.
    pub troubles: Box<[Trouble]>,
    /// For each container that has restarted: a fingerprint of its name, and how often it has.
    pub restart_counts: Box<[(u64, i32)]>,
    /// Fingerprints of the names of the main containers that have exited with 0, while others keep the pod running.
    pub finished_containers: Box<[u64]>,
    /// The agent's annotation; -1 if it is not a count.
    pub in_place_attempt: Option<i32>,
    /// A fingerprint of the certificates that its agent trusts.
    pub authority: u64,
    pub placement: Option<Box<Placement>>,
}

/// When something happened to a pod. Kubernetes records only the second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// `i64::MAX` if it is not known.
    pub second: i64,
    /// The version that first showed it, which breaks a tie. It is 0 unless a watch saw the change.
    pub version: u64,
}

impl Moment {
    pub fn at(second: Option<i64>) -> Self {
        Self { second: second.unwrap_or(i64::MAX), version: 0 }
    }

    /// Whether it is known to have come first.
    pub fn is_before(self, other: Self) -> bool {
        self.second < other.second || (self.second == other.second && 0 < self.version && self.version < other.version)
    }
}

/// Something that went wrong with a pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trouble {
    pub kind: CauseKind,
    pub at: Moment,
    pub exit_code: Option<i32>,
    pub message: Box<str>,
    /// When the container was started again, if it was. It is `i64::MAX` while it waits for that.
    pub restarted: Option<i64>,
}

impl Trouble {
    /// Whether its container ended because the node lost power, and has started again since.
    pub fn is_a_reboot(&self) -> bool {
        self.kind == CauseKind::NodeLost && self.exit_code.is_some()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Deletion {
    pub at: Moment,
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

impl ObservedPod {
    pub fn has_ended(&self) -> bool {
        self.failed || self.succeeded
    }

    /// Whether it is only on its way to running, or runs. Few plans care about changes to such a pod.
    pub fn is_untroubled(&self) -> bool {
        !self.has_ended() && self.deletion.is_none() && self.troubles.is_empty()
    }

    /// How often its containers have been restarted.
    pub fn restarts(&self) -> i32 {
        self.restart_counts.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }

    /// Why the cluster has taken it away. A pod whose container runs again after a reboot is still there.
    pub fn disruption(&self) -> Option<&Trouble> {
        self.troubles.iter().find(|trouble| trouble.kind.is_disruption() && trouble.restarted.is_none())
    }

    /// A failure after which its container ran again takes nothing from that.
    pub fn has_succeeded_by_itself(&self) -> bool {
        self.succeeded && self.troubles.iter().all(|trouble| trouble.restarted.is_some()) && self.deletion.is_none()
    }

    /// Whether it exited with 0 only because the cluster took it away.
    pub fn was_cut_short(&self) -> bool {
        self.succeeded && self.disruption().is_some()
    }

    /// Notes that a watch has shown the pod as it is now at this version.
    pub fn seen_at(&mut self, version: u64) {
        let troubles = self.troubles.iter_mut().map(|trouble| &mut trouble.at);
        for moment in troubles.chain(self.deletion.as_mut().map(|deletion| &mut deletion.at)) {
            moment.version = version;
        }
    }

    /// Takes over from the cached pod of the same name what a single version does not show.
    pub fn inherit(&mut self, earlier: &Self) {
        if self.uid != earlier.uid {
            return;
        }
        self.deletion = self.deletion.or(earlier.deletion);
        // The kubelet's last deletion of a pod moves the time, so the first one is kept.
        if let (Some(now), Some(before)) = (&mut self.deletion, earlier.deletion.filter(|each| each.due.is_some())) {
            now.at = before.at;
        }
        if earlier.succeeded && earlier.troubles.is_empty() {
            self.troubles = Box::default();
        }
        for trouble in &mut self.troubles {
            let is_same = |before: &&Trouble| before.kind == trouble.kind && before.at.second == trouble.at.second;
            if let Some(before) = earlier.troubles.iter().find(is_same) {
                trouble.at = before.at;
            }
        }
        if let (Some(now), Some(before)) = (&mut self.placement, &earlier.placement)
            && self.node == earlier.node
        {
            now.since = before.since;
        }
    }

    /// Whether this pod has taken the place of `other`, and has got as far as running.
    pub fn replaces(&self, other: &Self) -> bool {
        let went_wrong = other.troubles.iter().map(|trouble| trouble.at).chain(other.deletion.map(|each| each.at));
        let went_wrong = went_wrong.map(|at| at.second).min();
        // Without an index, a pod from the second in which `other` went wrong may be just another of the Job's pods.
        let came_after = match self.completion_index {
            Some(_) => went_wrong <= Some(self.created),
            None => went_wrong < Some(self.created),
        };
        self.has_started
            && self.completion_index == other.completion_index
            && self.created > other.created
            && came_after
    }
}
