//! Whether the agent can reach anything in the cluster. While it cannot, its worker is paused.
//!
//! Its node may have been given up for dead, and the worker would then write over its successor's checkpoints.

use std::time::Duration;

/// An agent pauses its worker once nothing has answered for this long.
pub const PAUSE_AFTER: Duration = Duration::from_secs(35);
/// A worker that is cut off has been paused this long after the controller last heard from its agent.
pub const PAUSED_WITHIN: Duration = Duration::from_secs(45);
/// A kubelet that can reach the cluster again stops a pod that was given up well within this time.
const WAIT_FOR_KUBELET: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Contact {
    /// Nothing but the controller has ever answered, as under a strict NetworkPolicy. Silence then proves nothing.
    Unproven,
    Good {
        last_answer: Duration,
    },
    Lost,
    /// The cluster answers again, and no controller has said whether the worker is still wanted.
    Regained {
        since: Duration,
        last_answer: Duration,
    },
}

impl Contact {
    pub(super) fn is_paused(self) -> bool {
        matches!(self, Self::Lost | Self::Regained { .. })
    }

    pub(super) fn deadline(self) -> Option<Duration> {
        if let Self::Good { last_answer } = self { Some(last_answer + PAUSE_AFTER) } else { None }
    }

    pub(super) fn after_an_answer(self, now: Duration) -> Self {
        match self {
            // The agent itself has been frozen, and this answer may be from before that.
            Self::Good { last_answer } if now >= last_answer + PAUSE_AFTER => self,
            Self::Unproven | Self::Good { .. } => Self::Good { last_answer: now },
            Self::Regained { since, last_answer } if now < last_answer + PAUSE_AFTER => {
                let has_waited = now >= since + WAIT_FOR_KUBELET;
                if has_waited { Self::Good { last_answer: now } } else { Self::Regained { since, last_answer: now } }
            }
            Self::Lost | Self::Regained { .. } => Self::Regained { since: now, last_answer: now },
        }
    }
}
