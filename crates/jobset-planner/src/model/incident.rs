//! What has gone wrong.

use jobset_api::CauseKind;
use jobset_syntax::one_line;
use k8s_openapi::jiff::Timestamp;

use crate::model::pod::ObservedPod;

/// A stage's position, and a Job's index in it.
pub(crate) type JobId = (usize, usize);

/// Something that calls for a restart or an end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Incident {
    pub(crate) at: Option<Timestamp>,
    pub(crate) kind: IncidentKind,
    pub(crate) site: Site,
    pub(crate) cure: Cure,
    /// These two are what the failure policy's rules are matched against.
    pub(crate) reason: String,
    pub(crate) message: String,
    /// What the history calls it, unless a pod says more.
    pub(crate) cause: CauseKind,
    /// The pod with which it began, if whoever noticed it knows. The pods are then not searched.
    pub(crate) blame: Option<Box<Blame>>,
    /// More that the rules' patterns are tried on, such as a worker's last lines.
    pub(crate) other_messages: Vec<String>,
    /// It may yet pass by itself, so it is worth a restart and never the end of the run.
    pub(crate) may_pass: bool,
}

/// What an incident befell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Site {
    #[default]
    JobSet,
    /// The world that supervised stages share. Rules and budgets take it for an incident of this stage.
    World {
        stage: usize,
    },
    Job(JobId),
}

impl Site {
    pub(crate) fn job(self) -> Option<JobId> {
        if let Self::Job(job) = self { Some(job) } else { None }
    }

    pub(crate) fn stage(self) -> Option<usize> {
        match self {
            Self::JobSet => None,
            Self::World { stage } | Self::Job((stage, _)) => Some(stage),
        }
    }
}

/// The least that cures an incident.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cure {
    /// It has been cured already, and only needs to be recorded.
    None,
    NewProcesses,
    #[default]
    NewJobs,
}

/// The pod with which an incident began.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blame {
    pub(crate) job: Option<String>,
    pub(crate) pod: Option<String>,
    pub(crate) node: Option<String>,
    pub(crate) exit_code: Option<i32>,
    pub(crate) message: String,
}

impl Blame {
    pub(crate) fn on(pod: &ObservedPod, message: &str) -> Self {
        let node = pod.node.as_deref().map(str::to_owned);
        Self {
            job: Some(pod.job_name.to_string()),
            pod: Some(pod.name.to_string()),
            node,
            exit_code: None,
            message: message.to_owned(),
        }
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
    /// By making only what it befell again, uncharged.
    Replacement,
    /// By a restart that is not charged and does not back off.
    #[default]
    Request,
    /// By restarting every worker in its pod, which is charged this many times.
    WorkersRestarted { times: i32 },
}

impl IncidentKind {
    /// How many restarts its answer counts as.
    pub(crate) fn restarts(self) -> i32 {
        if let Self::WorkersRestarted { times } = self { times } else { 1 }
    }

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
