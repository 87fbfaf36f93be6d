//! What is known of the cluster: watches, the slim objects that they yield, and the cache that holds those.

pub(crate) mod cache;
mod companions;
pub(crate) mod decode;
pub(crate) mod entries;
mod jobs;
mod lines;
mod pods;
pub(crate) mod watch;
