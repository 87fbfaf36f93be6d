//! How the program ends.

/// Among several outcomes, the greatest wins. Wrong usage is 2, and ends the program sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Success,
    Timeout,
    /// The JobSet failed, was deleted, or ended in a phase that was not awaited.
    Ended,
    Error,
}

impl Exit {
    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Error => 1,
            Self::Ended => 3,
            Self::Timeout => 4,
        }
    }
}
