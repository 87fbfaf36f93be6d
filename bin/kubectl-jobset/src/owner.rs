//! JobSets that another object controls, as a TrainJob does.

use jobset_api::JobSet;
use kube::ResourceExt;

use crate::output;

/// As in "the TrainJob llama".
pub(crate) fn of(jobset: &JobSet) -> Option<String> {
    let owner = jobset.owner_references().iter().find(|owner| owner.controller == Some(true))?;
    Some(format!("the {} {}", owner.kind, owner.name))
}

/// For a change to the spec, which such an owner keeps as it wrote it.
pub(crate) fn warn_that_it_will_undo(jobset: &JobSet) {
    if let Some(owner) = of(jobset) {
        output::warn(&format!("{owner} owns {}, and will undo this; make the change on the owner", jobset.name()));
    }
}
