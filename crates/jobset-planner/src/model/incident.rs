//! The values that pass through recovery: what went wrong, and what is done about it.

use jobset_api::{Cause, CauseKind, FailurePolicyAction};
use jobset_syntax::one_line;
use k8s_openapi::jiff::Timestamp;

use crate::model::pod::ObservedPod;

/// A stage's position, and a Job's index in it.
pub(crate) type Place = (usize, usize);

/// Something that calls for a restart or an end.
#[derive(Clone, Debug, Default)]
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
    /// The pod with which it began, if whoever noticed it knows. The pods are then not searched.
    pub(crate) blame: Option<Box<Blame>>,
    /// More that the rules' patterns are tried on, such as a worker's last lines.
    pub(crate) other_messages: Vec<String>,
    /// How many Jobs of its stage still count as up, although they have stopped working or are about to.
    pub(crate) up_jobs_lost: i32,
    /// Restarting the workers in their pods will do.
    pub(crate) keeps_pods: bool,
}

/// The pod with which an incident began.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blame {
    pub(crate) pod: Option<String>,
    pub(crate) node: Option<String>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) message: String,
}

impl Blame {
    pub(crate) fn on(pod: &ObservedPod, message: &str) -> Self {
        let node = pod.node.as_deref().map(str::to_owned);
        Self { pod: Some(pod.name.to_string()), node, exit_code: None, message: message.to_owned() }
    }
}

/// How an incident is answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum IncidentKind {
    /// By the failure policy and the budgets. The JobSet does not end until the Job's pods have stopped.
    Failure { pods_have_stopped: bool },
    /// In the same way, but the pod to blame is one that is not ready.
    NotReady,
    /// By a restart that is not charged, and backs off.
    Disruption,
    /// By making only its Job again, uncharged.
    Replacement,
    /// By a restart that is not charged and does not back off.
    #[default]
    Request,
    /// By restarting every worker in its pod, which is charged this many times.
    WorkersRestarted { times: i32 },
}

impl IncidentKind {
    /// Whether it is the run's own fault, so that the failure policy and the budgets have a say.
    pub(crate) fn is_a_failure(self) -> bool {
        matches!(self, Self::Failure { .. } | Self::NotReady | Self::WorkersRestarted { .. })
    }
}

impl Incident {
    pub(crate) fn request(cause: CauseKind, message: String) -> Self {
        Self { kind: IncidentKind::Request, reason: cause.to_string(), message, cause, ..Self::default() }
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.message).chain(&self.other_messages).map(String::as_str)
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
    /// The agents of upstream's `InPlaceRestart` have started the workers again in their pods.
    Processes(FailureDecision),
    /// Every supervised worker starts again in its pod.
    Workers(FailureDecision),
    /// These Jobs are made again, or their workers restart, and the others carry on.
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
            Self::Processes(one) | Self::Workers(one) | Self::JobSet(one) | Self::Fail(_, one) => {
                std::slice::from_ref(one)
            }
        }
    }

    pub(crate) fn decisions_mut(&mut self) -> &mut [FailureDecision] {
        match self {
            Self::Jobs(all) => all,
            Self::Processes(one) | Self::Workers(one) | Self::JobSet(one) | Self::Fail(_, one) => {
                std::slice::from_mut(one)
            }
        }
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.decisions().iter().all(|decision| decision.incident.kind == IncidentKind::Request)
    }
}
