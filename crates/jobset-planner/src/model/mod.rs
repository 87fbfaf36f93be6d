//! Plain data, which every later layer shares.
//!
//! | File | Holds |
//! |---|---|
//! | `key` | A namespace and a name |
//! | `job`, `pod`, `companion` | Children, reduced to what a plan reads |
//! | `gang` | Who is placed together, and how many they are |
//! | `agent` | What a supervised run's agents have said, and what they are told |
//! | `nodes` | The cluster's unhealthy and suspect nodes |
//! | `resolved` | What follows from a JobSet's spec and annotations alone |
//! | `expectations` | Our writes that the cache has yet to show |
//! | `observed` | All of that for one JobSet: the planner's input |
//! | `incident` | What went wrong, and what is done about it |
//! | `plan` | The planner's output |
//! | `patterns` | Which failure messages match which rules |

pub mod agent;
pub mod companion;
pub mod counts;
pub mod expectations;
pub mod gang;
pub(crate) mod incident;
pub mod job;
pub mod key;
pub mod nodes;
pub mod observed;
pub mod patterns;
pub mod plan;
pub mod pod;
pub mod resolved;
pub(crate) mod restart;
pub mod supervised;
