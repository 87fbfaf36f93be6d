//! Requests and replies as values, and what a reply means.

pub(crate) mod clock;
pub(crate) mod protobuf;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod retry;
pub(crate) mod send;
