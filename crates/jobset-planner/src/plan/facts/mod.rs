//! What every policy reads: the Jobs sorted into stages, and the one spelling of "ready", "complete" and "current".
//!
//! | File | Holds |
//! |---|---|
//! | `all` | `Facts`: a JobSet, its status and its children at one moment |
//! | `stage` | A `Stage`, and the `Slot` for each of its Jobs |
//! | `sort` | How Jobs get into slots |
//! | `fit` | Whether a Job still fits its template and its gang |
//! | `clocks` | The times and numbers that follow from the status |
//! | `sentence` | What the failure policy says of failed Jobs |
//! | `gangs` | How large each gang is, and which groups should exist |
//! | `barrier` | Where the pods of an in-place restart stand |

pub(super) mod all;
pub(super) mod barrier;
pub(super) mod clocks;
pub(super) mod fit;
pub(super) mod gangs;
pub(super) mod indexes;
pub(super) mod sentence;
pub(super) mod sort;
pub(super) mod stage;
