//! What a judge returns.

use k8s_openapi::jiff::Timestamp;

use crate::model::plan::{Event, Inquest};
use crate::plan::facts::all::Facts;
use crate::plan::facts::sentence::{Ruling, Sentence};

pub(crate) enum Verdict {
    Nothing,
    /// Nothing yet, but the passing of time alone will change that.
    Later(Timestamp),
    Now(Transition),
}

/// A change of state, which is stored before it is acted on.
pub(crate) enum Transition {
    Complete,
    Fail(Box<End>),
    Restart(Restart),
    RestartJobs(Vec<Ruling>),
    /// The stages at these positions take on their new `replicas`.
    Resize(Vec<usize>),
    /// Every charged restart is given back.
    Refund,
    /// The restart counters rise to what the Jobs carry.
    Recount,
    /// The in-place barrier moves.
    Barrier {
        previous: Option<i32>,
        current: Option<i32>,
    },
}

/// Why a JobSet fails.
pub(crate) struct End {
    pub(crate) reason: &'static str,
    pub(crate) message: String,
    pub(crate) ruling: Option<Ruling>,
    /// Recorded beside the `Failed` condition's own.
    pub(crate) event: Option<Event>,
}

/// Why every Job is made again.
pub(crate) enum Restart {
    Failure(Box<Ruling>),
    /// Someone asked for it. It is not charged, and does not wait.
    Deliberate {
        reason: &'static str,
        message: String,
    },
}

impl Verdict {
    pub(super) fn fail(reason: &'static str, message: String) -> Self {
        Self::Now(Transition::Fail(Box::new(End { reason, message, ruling: None, event: None })))
    }
}

impl From<Option<Sentence>> for Verdict {
    fn from(sentence: Option<Sentence>) -> Self {
        Self::Now(match sentence {
            None | Some(Sentence::AboutToFail(_)) => return Self::Nothing,
            Some(Sentence::RestartJobs(rulings)) => Transition::RestartJobs(rulings),
            Some(Sentence::RestartJobSet(ruling)) => Transition::Restart(Restart::Failure(Box::new(ruling))),
            Some(Sentence::Fail(reason, ruling)) => {
                let message = ruling.message.clone();
                Transition::Fail(Box::new(End { reason, message, ruling: Some(ruling), event: None }))
            }
        })
    }
}

impl Transition {
    /// How many single Jobs have their pods read. The history has room for no more.
    const MAX_INQUESTS: usize = 5;

    pub(crate) fn inquests(&self) -> Vec<Inquest> {
        match self {
            Self::Fail(end) => end.ruling.iter().filter_map(Ruling::inquest).collect(),
            Self::Restart(Restart::Failure(ruling)) => ruling.inquest().into_iter().collect(),
            Self::RestartJobs(rulings) => {
                rulings.iter().rev().take(Self::MAX_INQUESTS).filter_map(Ruling::inquest).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// What the judges come to together.
#[derive(Default)]
pub(crate) struct Judgement {
    pub(crate) transition: Option<Transition>,
    /// The earliest time at which one of them must be asked again.
    pub(crate) due_at: Option<Timestamp>,
}

impl Judgement {
    pub(crate) fn first_of(judges: &[fn(&Facts<'_>) -> Verdict], facts: &Facts<'_>) -> Self {
        let mut judgement = Self::default();
        if facts.has_ended {
            return judgement;
        }
        for judge in judges {
            match judge(facts) {
                Verdict::Nothing => {}
                Verdict::Later(at) => judgement.due_at = Some(judgement.due_at.map_or(at, |earliest| earliest.min(at))),
                Verdict::Now(transition) => return Self { transition: Some(transition), due_at: None },
            }
        }
        judgement
    }
}
