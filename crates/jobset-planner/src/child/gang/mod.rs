//! Gangs. `layout` decides who is in which, and each scheduler's file spells that out.
//!
//! | File | Holds |
//! |---|---|
//! | `layout` | Who is in which gang, and what its group is called |
//! | `spelling` | What the schedulers' files share |
//! | `volcano`, `coscheduling`, `kai`, `native` | One scheduler each |
//! | `workload` | The objects of `spec.scheduling` |
//! | `any` | Any of them, by the layout's scheduler |
//! | `overview` | The gangs of a whole run, for people to look at |

pub(crate) mod any;
mod coscheduling;
mod kai;
pub(crate) mod layout;
mod native;
pub(crate) mod overview;
mod spelling;
mod volcano;
pub(crate) mod workload;
