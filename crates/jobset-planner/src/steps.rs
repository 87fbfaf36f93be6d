//! What the features ask for: requests to send, and things to wait for.

use std::collections::BTreeSet;
use std::sync::Arc;

use jobset_api::{RankGroup, Reason};
use k8s_openapi::jiff::Timestamp;

use crate::facts::all::Facts;
use crate::facts::stage::Stage;
use crate::model::agent::Orders;
use crate::model::companion::{Kind, Wanted};
use crate::model::plan::Action;
use crate::model::restart::Jobs;

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "independent findings of one plan")]
pub(crate) struct Steps {
    /// In order of priority. The first that has words gives the message and the reason.
    pub(crate) waits: Vec<Wait>,
    pub(crate) actions: Vec<Action>,
    /// When to plan again, even if nothing changes.
    pub(crate) wake_at: Option<Timestamp>,
    /// These five become the fields of the same name in the [`Plan`](crate::Plan).
    pub(crate) watches: BTreeSet<Kind>,
    pub(crate) follows_pods: bool,
    pub(crate) watches_nodes: bool,
    pub(crate) awaits_cause: bool,
    pub(crate) orders: Orders,
    /// The UIDs of old Jobs that must not be deleted yet.
    pub(crate) spared_jobs: Vec<Arc<str>>,
    /// The Jobs whose workers stop now, although their restart has yet to be decided.
    pub(crate) stopping: Vec<Jobs>,
    /// A pod of an earlier run can still be running.
    pub(crate) has_old_pods: bool,
    /// Where the ranks of a silent run are.
    pub(crate) stacks: Vec<RankGroup>,
}

/// Something that the JobSet waits for, or that is wrong with it.
#[derive(Debug, Default)]
pub(crate) struct Wait {
    /// Unset for a wait so short that a status write about it would cost more.
    pub(crate) says: Option<(Reason, String)>,
    pub(crate) prominence: Prominence,
    pub(crate) blocks: Blocks,
    /// It is a deliberate pause before a new attempt, so no room is reserved for the pods yet.
    pub(crate) is_pause: bool,
    /// It ends by itself, so the timeouts of what it blocks stand still.
    pub(crate) stops_clocks: bool,
}

/// Where a wait's words are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Prominence {
    /// They are the message, if they come first.
    #[default]
    IfFirst,
    /// The same, but someone must act. So they are an event where the CRD has no field for the message.
    Fault,
    /// They are added to whatever comes first.
    Appended,
    /// They are added to whatever comes first, and are a Warning event too.
    Warning,
    /// The same, but they come first only if nothing else has words.
    Aside,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Blocks {
    #[default]
    Nothing,
    /// Making, resuming or resizing anything.
    Everything,
    /// Making any Job.
    Creations,
    /// Making or resuming the Jobs of the stages at these positions.
    Stages(BTreeSet<usize>),
    /// Making the Jobs with these ids: a stage's position, and an index.
    Jobs(BTreeSet<(usize, usize)>),
}

impl Wait {
    pub(crate) fn saying(reason: Reason, note: impl Into<String>) -> Self {
        Self { says: Some((reason, note.into())), ..Self::default() }
    }

    pub(crate) fn silent(blocks: Blocks) -> Self {
        Self { blocks, ..Self::default() }
    }

    pub(crate) fn blocking(self, blocks: Blocks) -> Self {
        Self { blocks, ..self }
    }

    pub(crate) fn shown_as(self, prominence: Prominence) -> Self {
        Self { prominence, ..self }
    }
}

impl Steps {
    pub(crate) fn wait(&mut self, wait: Wait) {
        self.waits.push(wait);
    }

    /// The earliest time wins.
    pub(crate) fn wake_by(&mut self, time: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(time, |earliest| earliest.min(time)));
    }

    /// Says whether `time` has come. If it has not, the JobSet is planned again then.
    pub(crate) fn has_reached(&mut self, time: Timestamp, now: Timestamp) -> bool {
        if now < time {
            self.wake_by(time);
        }
        now >= time
    }

    /// Creates a companion, or brings our own up to date.
    pub(crate) fn provide(&mut self, facts: &Facts<'_>, wanted: &Wanted) {
        self.watches.insert(wanted.companion.kind);
        let Some(found) = facts.observed.companions.get(&wanted.companion) else {
            return self.actions.push(Action::CreateCompanion(wanted.clone()));
        };
        if found.is_owned_by(facts.uid()) && !found.deleting && found.spec_hash != wanted.spec_hash {
            self.actions.push(Action::UpdateCompanion(wanted.clone()));
        }
    }

    /// Like the methods below, this knows only of the features that have had their turn.
    pub(crate) fn is_paused(&self) -> bool {
        self.waits.iter().any(|wait| wait.is_pause)
    }

    pub(crate) fn stop_the_clock_of(&self, stage: &Stage<'_>) -> bool {
        self.waits.iter().filter(|wait| wait.stops_clocks).any(|wait| match &wait.blocks {
            Blocks::Jobs(places) => places.range((stage.position, 0)..(stage.position + 1, 0)).next().is_some(),
            _ => true,
        })
    }

    pub(crate) fn block_everything(&self) -> bool {
        self.waits.iter().any(|wait| wait.blocks == Blocks::Everything)
    }

    pub(crate) fn allow_resuming(&self, stage: &Stage<'_>) -> bool {
        let blocks_it = |wait: &Wait| matches!(&wait.blocks, Blocks::Stages(all) if all.contains(&stage.position));
        !self.block_everything() && !self.waits.iter().any(blocks_it)
    }

    pub(crate) fn allow_creating(&self, stage: &Stage<'_>) -> bool {
        self.allow_resuming(stage) && !self.waits.iter().any(|wait| wait.blocks == Blocks::Creations)
    }

    pub(crate) fn block_job(&self, id: (usize, usize)) -> bool {
        self.waits.iter().any(|wait| matches!(&wait.blocks, Blocks::Jobs(places) if places.contains(&id)))
    }
}
