//! The model API server, and what it stores.
//!
//! | File | Holds |
//! |---|---|
//! | `store`, `model` | The objects, and the logs that watches read |
//! | `server`, `conformance` | The answers to requests, and the same requests to a real API server |
//! | `truth` | What really happened |
//! | `history` | The lines that tell of a run |

mod conformance;
pub(crate) mod history;
pub(crate) mod model;
pub(crate) mod server;
pub(crate) mod store;
pub(crate) mod truth;
