//! Plain data, which every later layer shares.
//!
//! | File | Holds |
//! |---|---|
//! | `key` | A namespace and a name |
//! | `job`, `pod`, `companion` | Children, reduced to what a plan reads |
//! | `gang` | Who is placed together, and how many they are |
//! | `shape` | What follows from a JobSet's spec and annotations alone |
//! | `expectations` | Our writes that the cache has yet to show |
//! | `observed` | All of that for one JobSet: the planner's input |
//! | `plan` | The planner's output |
//! | `update` | What a watch yields |
//! | `dropped` | The status fields that the installed CRD lacks |
//! | `patterns` | Which failure messages match which rules |

pub(crate) mod companion;
pub(crate) mod dropped;
pub(crate) mod expectations;
pub(crate) mod gang;
pub(crate) mod job;
pub(crate) mod key;
pub(crate) mod observed;
pub(crate) mod patterns;
pub(crate) mod plan;
pub(crate) mod pod;
pub(crate) mod shape;
pub(crate) mod update;
