//! The limits that a reconciler's owner sets.

/// How hard a reconciler may drive the API server. All its JobSets share this, in turns.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WriteBudget {
    /// Requests a second, in the long run; infinity for no limit. The default is 500.
    pub per_second: f64,
    /// Requests that may go at once after a quiet spell. The default is 500.
    pub burst: u32,
    /// Requests awaiting their reply. The default is 96.
    pub in_flight: usize,
}

impl Default for WriteBudget {
    fn default() -> Self {
        Self { per_second: 500.0, burst: 500, in_flight: 96 }
    }
}
