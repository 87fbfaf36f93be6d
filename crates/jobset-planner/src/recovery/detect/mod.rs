//! The ways to notice trouble. Each is a feature that gives incidents.

pub(crate) mod cannot_start;
pub(crate) mod disruption;
pub(crate) mod diverged;
pub(crate) mod edited;
pub(crate) mod init_failed;
pub(crate) mod job_failed;
pub(crate) mod node_lost;
pub(crate) mod ready_timeout;
pub(crate) mod request;
pub(crate) mod resized;
pub(crate) mod scaled;
pub(crate) mod stalled;
pub(crate) mod unhealthy_node;
pub(crate) mod worker_failed;
