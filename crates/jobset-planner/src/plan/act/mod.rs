//! What to send? Each file but `effects` is one policy.

pub(super) mod cleanup;
pub(super) mod companions;
pub(super) mod effects;
pub(super) mod old_groups;
pub(super) mod placement;
pub(super) mod scale;
pub(super) mod start;
pub(super) mod stuck_pods;
pub(super) mod suspend;
pub(super) mod ttl;
