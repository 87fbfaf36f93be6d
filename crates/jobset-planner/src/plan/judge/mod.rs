//! Does it end or restart? Each file but `verdict` is one policy.

pub(super) mod deadline;
pub(super) mod failure;
pub(super) mod healthy;
pub(super) mod in_place;
pub(super) mod ready_timeout;
pub(super) mod recount;
pub(super) mod request;
pub(super) mod resize;
pub(super) mod success;
pub(super) mod verdict;
