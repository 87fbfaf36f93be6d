//! Creating, updating and deleting companions.

use std::sync::Arc;

use serde_json::json;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::observe::entries::Cached;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::{Request, Resource, Target};
use crate::transport::retry::backoff;
use crate::watched::Watch;
use jobset_planner::child;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::companion::{Companion, ObservedCompanion, Wanted};
use jobset_planner::model::key::Key;

/// How often a deletion that may have taken effect is sent again before it is reported.
const MAX_TRIES: u32 = 8;

#[derive(Debug)]
struct Write {
    companion: Companion,
    is_creation: bool,
}

#[derive(Debug)]
struct Delete {
    companion: Companion,
    uid: Arc<str>,
    tries: u32,
}

pub(super) fn create(key: &Key, cached: &Cached, wanted: &Wanted) -> Started {
    let companion = wanted.companion.clone();
    if cached.observed.companions.contains_key(&companion) {
        return None;
    }
    let object = child::companion::whole(cached.jobset.as_deref()?, wanted)?;
    let request = Resource::Companions(companion.kind).create(key.namespace(), &object).for_object();
    Some((Box::new(Write { companion, is_creation: true }), request))
}

pub(super) fn update(key: &Key, cached: &Cached, wanted: &Wanted) -> Started {
    let companion = wanted.companion.clone();
    let found = cached.observed.companions.get(&companion).filter(|found| found.spec_hash != wanted.spec_hash)?;
    let patch = child::companion::patch(cached.jobset.as_deref()?, wanted)?;
    let request = target(key, &companion).merge(&found.uid, patch).for_object();
    Some((Box::new(Write { companion, is_creation: false }), request))
}

pub(super) fn delete(key: &Key, cached: &Cached, companion: &Companion) -> Started {
    let uid = Arc::clone(&cached.observed.companions.get(companion).filter(|found| !found.deleting)?.uid);
    let request = deletion(key, companion, &uid);
    Some((Box::new(Delete { companion: companion.clone(), uid, tries: 0 }), request))
}

fn deletion(key: &Key, companion: &Companion, uid: &str) -> Request {
    target(key, companion).delete(&json!({"uid": uid}), "Background")
}

fn target(key: &Key, companion: &Companion) -> Target {
    Resource::Companions(companion.kind).named(key.namespace(), &companion.name)
}

impl Operation for Write {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        let kind = self.companion.kind;
        let is_watched = context.cache.version_of(Watch::Companions(kind), context.key).is_some();
        match (reply.object::<Arc<ObservedCompanion>>(), reply.meaning()) {
            (Some(seen), _) => context.cache.store_companion(kind, seen),
            // Whose a group is matters, so only its watch can settle that.
            (None, Meaning::AlreadyExists) if is_watched || kind.is_for_gangs() => return Outcome::Superseded,
            // With no watch to say more, this is all that can be known.
            (None, Meaning::AlreadyExists) => {
                let key = Key::new(context.key.namespace(), &self.companion.name);
                context.cache.store_companion(kind, Seen { key, version: 0, object: Arc::default() });
            }
            (None, Meaning::Gone) if !self.is_creation => return Outcome::Superseded,
            (None, Meaning::Refused) if reply.code == 404 && kind.is_for_gangs() && !reply.says("namespaces") => {
                let api = kind.spelling().api_version;
                return Outcome::refused(format!("the cluster does not serve {api}; {}", kind.advice()));
            }
            (None, _) => return Outcome::Failed(reply.error()),
        }
        Outcome::Done
    }
}

impl Operation for Delete {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        if matches!(reply.meaning(), Meaning::Done | Meaning::Gone) {
            context.cache.note_companion_deleted(context.key, &self.companion, &self.uid);
            return Outcome::Done;
        }
        // While it may have gone, no Job may be started on the strength of it.
        if (reply.meaning() == Meaning::Unknown || self.tries > 0) && self.tries < MAX_TRIES {
            self.tries += 1;
            return Outcome::Next(deletion(context.key, &self.companion, &self.uid), backoff(self.tries));
        }
        Outcome::Failed(reply.error())
    }
}
