//! Creating and updating companions.

use std::sync::Arc;

use crate::execute::operation::contract::{Context, Operation, Outcome, Started};
use crate::model::companion::{Companion, ObservedCompanion};
use crate::model::key::Key;
use crate::model::update::{Seen, Watch};
use crate::observe::decode::metadata::Decode;
use crate::observe::entries::Cached;
use crate::render;
use crate::transport::reply::{Meaning, Reply};
use crate::transport::request::Resource;

#[derive(Debug)]
struct Write {
    companion: Companion,
    is_creation: bool,
}

pub(super) fn create(key: &Key, cached: &Cached, companion: Companion) -> Started {
    if cached.observed.companions.contains_key(&companion) {
        return None;
    }
    let object = render::companion::whole(cached.jobset.as_deref()?, &companion)?;
    let request = Resource::Companions(companion.kind).create(key.namespace(), &object).for_object();
    Some((Box::new(Write { companion, is_creation: true }), request))
}

pub(super) fn update(key: &Key, cached: &Cached, companion: &Companion) -> Started {
    let uid = &cached.observed.companions.get(companion)?.uid;
    let patch = render::companion::upkeep(cached.jobset.as_deref()?, companion)?;
    let request = Resource::Companions(companion.kind).named(key.namespace(), &companion.name).merge(uid, patch);
    Some((Box::new(Write { companion: companion.clone(), is_creation: false }), request.for_object()))
}

impl Operation for Write {
    fn on_reply(&mut self, reply: &Reply, context: &mut Context<'_>) -> Outcome {
        let kind = self.companion.kind;
        let is_watched = context.cache.version_of(Watch::Companions(kind), context.key).is_some();
        match (Arc::<ObservedCompanion>::from_reply(reply), reply.meaning()) {
            (Some(seen), _) => context.cache.store_companion(kind, seen),
            (None, Meaning::AlreadyExists) if is_watched => return Outcome::Superseded,
            // With no watch to say more, this is all that can be known.
            (None, Meaning::AlreadyExists) => {
                let key = Key::new(context.key.namespace(), &self.companion.name);
                context.cache.store_companion(kind, Seen { key, version: 0, object: Arc::default() });
            }
            (None, Meaning::Gone) if !self.is_creation => return Outcome::Superseded,
            (None, _) => return Outcome::Failed(reply.clone()),
        }
        Outcome::Done
    }
}
