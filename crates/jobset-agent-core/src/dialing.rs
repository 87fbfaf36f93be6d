//! How long an agent waits while it connects. The benchmark's agents keep the same times.

use std::time::Duration;

/// Thousands of agents connect together after a change of leader, and their tokens are reviewed in turn.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// TCP tries again ever more slowly, so a new attempt notices the end of a cut sooner.
pub const TIME_TO_ACCEPT: Duration = Duration::from_secs(5);
/// A Service may send an agent to a replica that does not lead several times running, so the pause stays short.
pub const LONGEST_PAUSE_MS: u64 = 2000;
