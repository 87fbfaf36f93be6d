//! `status.stacks`: where the ranks are while a world is silent.

use jobset_api::{RankGroup, Reason};

use crate::facts::all::Facts;
use crate::recovery::hang::{self, Hang};
use crate::steps::{Steps, Wait};

pub(super) struct Silences {
    /// For each world, whether its agents are to read their ranks' stacks.
    pub(super) by_world: Vec<bool>,
    /// Those of the first world that has any.
    pub(super) groups: Vec<RankGroup>,
}

impl Silences {
    pub(super) fn new(facts: &Facts<'_>, steps: &mut Steps) -> Self {
        let mut silences = Self { by_world: Vec::new(), groups: Vec::new() };
        for world in &facts.workers.worlds {
            let since = hang::silent_since(facts, world, steps).filter(|_| world.failure.is_none());
            silences.by_world.push(since.is_some());
            let Some(since) = since.filter(|_| silences.groups.is_empty()) else { continue };
            silences.groups = if hang::is_read(facts, world, since, steps) {
                Hang::of(facts, world, Some(since)).map(|hang| hang.groups).unwrap_or_default()
            } else {
                facts.status.stacks.clone()
            };
        }
        silences
    }

    /// A stack is a worker's text, so the message has none of it.
    pub(super) fn in_words(&self) -> Option<Wait> {
        let note = "the workers run, and have made no progress for a while; one rank stands out, and `kubectl jobset explain` names it";
        self.groups.iter().any(|group| group.stands_out).then(|| Wait::saying(Reason::NoProgress, note))
    }
}
