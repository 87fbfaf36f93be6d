//! A JobSet with too many Jobs, or with none.

use jobset_api::{MAX_JOBS, Reason};

use crate::plan::facts::all::Facts;
use crate::plan::hold::holds::{Blocks, Hold, Voice};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let total = facts.spec.total_jobs();
    if total > MAX_JOBS {
        let note = format!("it has {total} Jobs and the limit is {MAX_JOBS}, so none is created");
        vec![Hold::saying(Reason::InvalidSpec, note).voiced(Voice::Fault).blocking(Blocks::Everything)]
    } else if total == 0 && !facts.spec.is_suspended() {
        let note = "there is nothing to run: no ReplicatedJob has a replica";
        vec![Hold::saying(Reason::NothingToRun, note).voiced(Voice::Fault)]
    } else {
        Vec::new()
    }
}
