//! When to try again.

use std::time::Duration;

/// The pause after this many failures in a row. The cap is how long a freed quota can go unnoticed.
pub(crate) fn backoff(failures: u32) -> Duration {
    (Duration::from_millis(50) * (1 << failures.min(8))).min(Duration::from_secs(7))
}
