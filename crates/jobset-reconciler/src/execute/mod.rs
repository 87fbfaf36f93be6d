//! Carrying plans out.
//!
//! `Engine` is a state machine with no I/O and no clock: updates and replies go in, requests come
//! out. The driver connects it to a cluster, and the simulator to a model of one.
//!
//! ```text
//! engine ── schedule        when each JobSet is planned
//!   │  ├─── fair_queue      whose request goes next, within the budget
//!   │  ├─── hanging         giving up on requests that hang, when others need their slots
//!   │  └─── shared          the cache, events, watches, permissions, matcher and metrics
//!   └── runner              one JobSet
//!         ├── status_writer   storing its status, and reading it again when in doubt
//!         ├── lanes           its queued actions, with slow start and back-off
//!         ├── operation/      the requests behind one action, each beside its reply
//!         ├── repeats         writes that someone keeps undoing
//!         └── announcer       its events, logs and metrics
//! ```

mod announcer;
mod budget;
pub(crate) mod engine;
mod events;
mod fair_queue;
mod hanging;
mod lanes;
mod matcher;
mod operation;
mod permissions;
mod repeats;
mod runner;
mod schedule;
pub(crate) mod shared;
mod status_writer;
mod watches;
mod window;
