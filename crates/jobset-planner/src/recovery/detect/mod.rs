//! The ways to notice trouble. Each is a feature that gives incidents.

pub(crate) mod disruption;
pub(crate) mod edited;
pub(crate) mod job_failed;
pub(crate) mod ready_timeout;
pub(crate) mod request;
pub(crate) mod scaled;
pub(crate) mod unhealthy_node;
