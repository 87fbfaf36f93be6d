//! The workers of an in-place restart, which their agents hold back.

use jobset_api::{Reason, RestartStrategy};

use crate::model::plan::Watch;
use crate::plan::facts::all::Facts;
use crate::plan::facts::barrier::{self, Barrier};
use crate::plan::hold::holds::{Hold, Voice};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    if facts.spec.restart_strategy() != RestartStrategy::InPlaceRestart || !facts.may_have_pods() {
        return Vec::new();
    }
    let fault = |reason, note: &str| Hold::saying(reason, note).voiced(Voice::Fault);
    if !facts.restarts_in_place() {
        return vec![fault(
            Reason::InvalidSpec,
            "its agents wait for a barrier, but the feature gate InPlaceRestart is off",
        )];
    }
    let current = facts.status.current_in_place_restart_attempt;
    let hold = match barrier::of(facts) {
        Barrier::Uncountable => {
            fault(Reason::InvalidSpec, "in-place restart needs completions equal to parallelism in every template")
        }
        Barrier::Garbled(pod) => {
            fault(Reason::InPlaceBarrier, &format!("the in-place restart attempt of pod {pod} is not a count"))
        }
        Barrier::Awaiting { attempt, arrived, expected } if current != Some(attempt) && !facts.spec.is_suspended() => {
            let note = format!("{arrived} of {expected} pods have reached in-place attempt {attempt}");
            Hold::saying(Reason::InPlaceBarrier, note)
        }
        Barrier::Silent | Barrier::Met(_) | Barrier::Awaiting { .. } => Hold::default(),
    };
    vec![Hold { watch: Some(Watch::Pods), ..hold }]
}
