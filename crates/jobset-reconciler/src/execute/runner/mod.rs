//! The executor's state for one JobSet: `planning` fills its queues, and `requests` empties them.

pub(super) mod planning;
pub(super) mod requests;
pub(super) mod state;
