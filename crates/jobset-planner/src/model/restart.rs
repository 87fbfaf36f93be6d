//! What is done about an incident.

use jobset_api::{Cause, FailurePolicyAction};

use crate::model::incident::{Incident, JobId};

/// Which Jobs restart, and how deeply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Restart {
    pub(crate) jobs: Jobs,
    pub(crate) depth: Depth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Jobs {
    All,
    One(JobId),
}

/// From the shallowest to the deepest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// The agents of upstream's `InPlaceRestart` have restarted the workers already.
    AlreadyDone,
    /// The supervised workers start again in their pods.
    Processes,
    /// The same, except that these Jobs are made again, because they need new pods.
    Pods(Vec<JobId>),
    /// Every Job that restarts is made again.
    Jobs,
}

/// What the failure policy makes of an incident.
#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub(crate) incident: Incident,
    /// The name of the rule that matched.
    pub(crate) rule: Option<String>,
    pub(crate) action: FailurePolicyAction,
    /// Why that action is taken, in words.
    pub(crate) explanation: String,
}

/// A verdict, and the restart that carries it out.
#[derive(Clone, Debug)]
pub(crate) struct Decision {
    pub(crate) verdict: Verdict,
    pub(crate) restart: Restart,
    /// The last restart kept pods that may have caused this failure, so it needs no budget.
    pub(crate) is_excused: bool,
    /// The Jobs whose latest charged restarts were the same failure as this, and are refunded.
    pub(crate) supersedes: Vec<JobId>,
    /// What began it, as the history records that.
    pub(crate) cause: Cause,
}

pub(crate) enum Outcome {
    /// One restart of all the Jobs, or several of one Job each.
    Restarts(Vec<Decision>),
    /// The JobSet fails, and its `Failed` condition has this reason.
    Fails(&'static str, Box<Decision>),
}

impl Jobs {
    pub(crate) fn include(self, job: JobId) -> bool {
        self == Self::All || self == Self::One(job)
    }
}

impl Decision {
    pub(crate) fn incident(&self) -> &Incident {
        &self.verdict.incident
    }

    pub(crate) fn is_charged(&self) -> bool {
        self.verdict.action.is_charged() && !self.is_excused
    }
}

impl Outcome {
    pub(crate) fn decisions(&self) -> &[Decision] {
        match self {
            Self::Restarts(all) => all,
            Self::Fails(_, one) => std::slice::from_ref(one),
        }
    }

    pub(crate) fn decisions_mut(&mut self) -> &mut [Decision] {
        match self {
            Self::Restarts(all) => all,
            Self::Fails(_, one) => std::slice::from_mut(one),
        }
    }
}
