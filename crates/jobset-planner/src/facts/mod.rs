//! What every feature reads: the Jobs and pods, sorted and counted. Nothing here reads an option.
//!
//! | File | Holds |
//! |---|---|
//! | `all` | `Facts`: a JobSet, its status and its children at one moment |
//! | `stage` | A `Stage`, and the `Slot` for each of its Jobs |
//! | `sort` | How Jobs get into slots |
//! | `results` | Which of the Jobs' ends are results, and which were only our doing or the cluster's |
//! | `successes`, `indexes` | The successes that only the status remembers |
//! | `workers/`, `readiness` | What the agents of a supervised run have said, and which of its Jobs are up |
//! | `fit` | Whether a Job still fits its template |
//! | `clocks` | The times that follow from the status |

pub(crate) mod all;
pub(crate) mod clocks;
pub(crate) mod fit;
pub(crate) mod indexes;
mod readiness;
pub(crate) mod results;
pub(crate) mod sort;
pub(crate) mod stage;
mod successes;
pub(crate) mod workers;
