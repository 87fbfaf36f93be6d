//! The failure policy.

use crate::plan::facts::all::Facts;
use crate::plan::facts::sentence;
use crate::plan::judge::verdict::Verdict;

pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    sentence::of_failed_jobs(facts).into()
}
