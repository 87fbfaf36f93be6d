//! An end is final.

use jobset_api::{Reason, TerminalState};

use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::{Blocks, Hold};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some((state, end)) = facts.status.end() else { return Vec::new() };
    let reason = if state == TerminalState::Completed { Reason::Completed } else { Reason::Failed };
    vec![Hold::saying(reason, &end.message).blocking(Blocks::Everything)]
}
