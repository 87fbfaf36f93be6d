//! What is known of the cluster: watches, the slim objects that they yield, and the cache that holds those.

pub(crate) mod agents;
pub(crate) mod cache;
mod companions;
pub(crate) mod dropped;
pub(crate) mod entries;
mod jobs;
pub(crate) mod nodes;
mod page;
mod pods;
mod stream;
#[cfg(test)]
mod tests;
pub(crate) mod watch;
