//! The values that pass through recovery: what went wrong, and what is done about it.

use jobset_api::{Cause, CauseKind, FailurePolicyAction};
use jobset_syntax::one_line;
use k8s_openapi::jiff::Timestamp;

/// A stage's position, and a Job's index in it.
pub(crate) type Place = (usize, usize);

/// Something that calls for a restart or an end.
#[derive(Clone, Debug)]
pub(crate) struct Incident {
    pub(crate) at: Option<Timestamp>,
    pub(crate) kind: IncidentKind,
    /// The Job that it befell, if it befell one.
    pub(crate) place: Option<Place>,
    /// These two are what the failure policy's rules are matched against.
    pub(crate) reason: String,
    pub(crate) message: String,
    /// What the history calls it, unless a pod says more.
    pub(crate) cause: CauseKind,
}

/// How an incident is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IncidentKind {
    /// By the failure policy and the budgets. The JobSet does not end until the Job's pods have stopped.
    Failure { pods_have_stopped: bool },
    /// In the same way, but the pod to blame is one that is not ready.
    NotReady,
    /// By a restart that is not charged and does not back off.
    Request,
    /// By restarting every worker in its pod, which is charged this many times.
    WorkersRestarted { times: i32 },
}

impl Incident {
    pub(crate) fn request(cause: CauseKind, message: String) -> Self {
        Self { at: None, kind: IncidentKind::Request, place: None, reason: cause.to_string(), message, cause }
    }

    pub(crate) fn summary(&self) -> String {
        let parts = [self.reason.as_str(), self.message.as_str()].into_iter().filter(|part| !part.is_empty());
        one_line(&parts.collect::<Vec<_>>().join(": "), 400)
    }
}

/// An incident, and what the failure policy makes of it.
#[derive(Clone, Debug)]
pub(crate) struct FailureDecision {
    pub(crate) incident: Incident,
    /// The name of the rule that matched.
    pub(crate) rule: Option<String>,
    pub(crate) action: FailurePolicyAction,
    /// Why that action is taken, in words.
    pub(crate) explanation: String,
    /// What began it, as the history records that.
    pub(crate) cause: Cause,
    /// The Jobs whose latest charged replacements were the same failure as this, and are refunded.
    pub(crate) supersedes: Vec<Place>,
    /// A spent budget does not end the JobSet before this time, because the incident may yet turn out otherwise.
    pub(crate) is_final_from: Option<Timestamp>,
}

pub(crate) enum Remedy {
    /// The workers start again in their pods.
    Processes(FailureDecision),
    /// These Jobs are made again, and the others carry on.
    Jobs(Vec<FailureDecision>),
    /// Every Job is made again.
    JobSet(FailureDecision),
    /// The JobSet fails, and its `Failed` condition has this reason.
    Fail(&'static str, FailureDecision),
}

impl Remedy {
    pub(crate) fn decisions(&self) -> &[FailureDecision] {
        match self {
            Self::Jobs(all) => all,
            Self::Processes(one) | Self::JobSet(one) | Self::Fail(_, one) => std::slice::from_ref(one),
        }
    }

    pub(crate) fn decisions_mut(&mut self) -> &mut [FailureDecision] {
        match self {
            Self::Jobs(all) => all,
            Self::Processes(one) | Self::JobSet(one) | Self::Fail(_, one) => std::slice::from_mut(one),
        }
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.decisions().iter().all(|decision| decision.incident.kind == IncidentKind::Request)
    }
}
