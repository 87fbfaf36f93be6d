//! What the executor has met: a refusal, a request that keeps failing, a write that is undone.

use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::Hold;

/// It blocks nothing, because trying again is the only way to learn that it has gone.
pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    facts.observed.obstacle.iter().map(|obstacle| Hold::saying(obstacle.reason, &obstacle.note)).collect()
}
