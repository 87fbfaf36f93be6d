//! The success policy.

use crate::plan::facts::all::Facts;
use crate::plan::judge::verdict::{Transition, Verdict};

pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    if facts.meets_success_policy() { Verdict::Now(Transition::Complete) } else { Verdict::Nothing }
}
