//! Working under upstream's role, which may not delete many pods with one request.
//!
//! Without that permission, the garbage collector deletes the old pods, only more slowly.

use std::collections::HashMap;
use std::time::Duration;

use jobset_planner::model::key::Key;
use jobset_planner::model::plan::Action;

/// How long a refusal is believed, in case the role is brought up to date.
const RETRY_AFTER: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(crate) struct Permissions {
    /// Until when the permission is taken to be missing, by namespace.
    refused_until: HashMap<String, Duration>,
}

impl Permissions {
    pub(crate) fn allow(&self, key: &Key, action: &Action, now: Duration) -> bool {
        !is_optional(action) || self.refused_until.get(key.namespace()).is_none_or(|until| *until <= now)
    }

    /// Says whether the action is one that can be done without.
    pub(crate) fn note_refusal(&mut self, key: &Key, action: &Action, now: Duration) -> bool {
        if !is_optional(action) {
            return false;
        }
        if self.refused_until.is_empty() {
            tracing::warn!("the controller may not deletecollection pods, so old pods wait for the garbage collector");
        }
        self.refused_until.retain(|_, until| *until > now);
        self.refused_until.insert(key.namespace().to_owned(), now + RETRY_AFTER);
        true
    }
}

fn is_optional(action: &Action) -> bool {
    matches!(action, Action::StopPods(_))
}
