//! The permissions that earlier releases did not ask for. Without one, what needs it is left undone.

use std::collections::HashMap;
use std::time::Duration;

use crate::model::companion::Kind;
use crate::model::key::Key;
use crate::model::plan::Action;

/// How long a refusal is believed, in case the role is brought up to date.
const RETRY_AFTER: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Permission {
    DeletePodsAtOnce,
    PatchServices,
}

impl Permission {
    fn needed_for(action: &Action) -> Option<Self> {
        match action {
            Action::StopPods(_) => Some(Self::DeletePodsAtOnce),
            Action::UpdateCompanion(wanted) if wanted.companion.kind == Kind::Service => Some(Self::PatchServices),
            _ => None,
        }
    }

    fn lack(self) -> &'static str {
        match self {
            Self::DeletePodsAtOnce => "may not deletecollection pods, so old pods wait for the garbage collector",
            Self::PatchServices => "may not patch services, so existing Services do not gain their ports",
        }
    }
}

#[derive(Default)]
pub(crate) struct Permissions {
    /// Until when each is taken to be missing, by namespace.
    refused: HashMap<Permission, HashMap<String, Duration>>,
}

impl Permissions {
    pub(crate) fn allow(&self, key: &Key, action: &Action, now: Duration) -> bool {
        let refusal = Permission::needed_for(action).and_then(|needed| self.refused.get(&needed)?.get(key.namespace()));
        refusal.is_none_or(|until| *until <= now)
    }

    /// Says whether the action is one that can be done without.
    pub(crate) fn note_refusal(&mut self, key: &Key, action: &Action, now: Duration) -> bool {
        let Some(permission) = Permission::needed_for(action) else { return false };
        if !self.refused.contains_key(&permission) {
            tracing::warn!("the controller {}; bring its role up to date", permission.lack());
        }
        let by_namespace = self.refused.entry(permission).or_default();
        by_namespace.retain(|_, until| *until > now);
        by_namespace.insert(key.namespace().to_owned(), now + RETRY_AFTER);
        true
    }
}
