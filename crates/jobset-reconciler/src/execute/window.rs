//! How many requests may be in flight. Lanes and flows each have a window.

/// A window may grow to this size even if it is not being filled.
pub(crate) const SAFE_SIZE: usize = 16;

pub(crate) struct Window {
    size: usize,
    in_flight: usize,
    /// How many were in flight once the last was sent. Replies come in batches, which empty `in_flight`.
    filled: usize,
}

impl Window {
    pub(crate) fn new(size: usize) -> Self {
        Self { size, in_flight: 0, filled: 0 }
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn in_flight(&self) -> usize {
        self.in_flight
    }

    pub(crate) fn is_open(&self) -> bool {
        self.in_flight < self.size
    }

    pub(crate) fn sent(&mut self) {
        self.in_flight += 1;
        self.filled = self.in_flight;
    }

    pub(crate) fn answered(&mut self) {
        self.in_flight -= 1;
    }

    /// One more for each success doubles the window with every round trip. A window that is not being
    /// filled has proved nothing, so it stops at twice what was in flight.
    pub(crate) fn widen(&mut self) {
        let proven = SAFE_SIZE.max(2 * self.filled);
        self.size = proven.min(self.size + 1);
    }

    pub(crate) fn narrow_to(&mut self, size: usize) {
        self.size = size;
    }
}
