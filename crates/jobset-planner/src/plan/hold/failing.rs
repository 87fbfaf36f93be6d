//! A Job that will fail the JobSet once its pods have stopped.

use jobset_api::Reason;

use crate::plan::facts::all::Facts;
use crate::plan::facts::sentence::{self, Sentence};
use crate::plan::hold::holds::{Blocks, Hold};

/// Its pods are read now, because by the end they may be gone.
pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some(Sentence::AboutToFail(ruling)) = sentence::of_failed_jobs(facts) else { return Vec::new() };
    let hold = Hold::saying(Reason::JobFailing, &ruling.message).blocking(Blocks::Everything);
    vec![Hold { inquest: ruling.inquest(), ..hold }]
}
