//! Names that another owner's Jobs have.

use jobset_api::Reason;

use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::Slot;
use crate::plan::hold::holds::{Hold, Voice};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let Some(names) = facts.job_names(|_, slot| slot == Slot::Taken) else { return Vec::new() };
    let note = format!("another owner has a Job of the same name as {names}");
    vec![Hold::saying(Reason::NameTaken, note).voiced(Voice::Fault)]
}
