//! What must wait, and why? Each file but `holds` is one policy.

pub(super) mod backoff;
pub(super) mod companions;
pub(crate) mod dependencies;
pub(super) mod ended;
pub(super) mod failing;
pub(super) mod groups;
pub(super) mod holds;
pub(super) mod in_place;
pub(super) mod obstacle;
pub(super) mod old_attempt;
pub(super) mod size;
pub(super) mod suspend;
pub(super) mod taken;
pub(super) mod unplaced;
pub(super) mod unready;
pub(super) mod unrecorded;
pub(super) mod unusable;
