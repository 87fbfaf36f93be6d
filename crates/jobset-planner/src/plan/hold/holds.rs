//! What a hold is, and what all of them allow.

use jobset_api::Reason;
use k8s_openapi::jiff::Timestamp;

use crate::model::plan::Inquest;
use crate::model::plan::Watch;
use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::Stage;

#[derive(Debug, Default)]
pub(crate) struct Hold {
    /// Unset for a wait so short that a status write about it would cost more.
    pub(crate) says: Option<(Reason, String)>,
    pub(crate) voice: Voice,
    pub(crate) blocks: Blocks,
    /// When it lifts by itself.
    pub(crate) until: Option<Timestamp>,
    /// What must be watched for it to lift.
    pub(crate) watch: Option<Watch>,
    pub(crate) inquest: Option<Inquest>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Voice {
    /// It is heard only if it comes first.
    #[default]
    Plain,
    /// The same, but it needs someone's attention. So it is an event where there can be no message.
    Fault,
    /// It is added to whatever comes first.
    Aside,
    /// It is added to whatever comes first, and is a Warning event too.
    Warning,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Blocks {
    #[default]
    Nothing,
    /// Making, resuming or resizing anything.
    Everything,
    /// Making any Job.
    Creations,
    /// Making a Job that has restarted alone.
    Replacements,
    /// Making or resuming the Jobs of the stages at these positions, which are in order.
    Stages(Vec<usize>),
}

impl Hold {
    pub(super) fn saying(reason: Reason, note: impl Into<String>) -> Self {
        Self { says: Some((reason, note.into())), ..Self::default() }
    }

    pub(super) fn silent(blocks: Blocks) -> Self {
        Self { blocks, ..Self::default() }
    }

    pub(super) fn blocking(self, blocks: Blocks) -> Self {
        Self { blocks, ..self }
    }

    pub(super) fn voiced(self, voice: Voice) -> Self {
        Self { voice, ..self }
    }
}

/// In order of priority.
#[derive(Debug, Default)]
pub(crate) struct Holds(pub(crate) Vec<Hold>);

impl Holds {
    /// The first that speaks of an ended JobSet is its end, and nothing else has a say.
    pub(crate) fn all_of(policies: &[fn(&Facts<'_>) -> Vec<Hold>], facts: &Facts<'_>) -> Self {
        let asked = if facts.has_ended { &policies[..1] } else { policies };
        Self(asked.iter().flat_map(|policy| policy(facts)).collect())
    }

    fn has(&self, blocks: &Blocks) -> bool {
        self.0.iter().any(|hold| hold.blocks == *blocks)
    }

    pub(crate) fn block_everything(&self) -> bool {
        self.has(&Blocks::Everything)
    }

    pub(crate) fn allow_resuming(&self, stage: &Stage<'_>) -> bool {
        let blocks_it = |hold: &Hold| match &hold.blocks {
            Blocks::Stages(positions) => positions.binary_search(&stage.position).is_ok(),
            blocks => *blocks == Blocks::Everything,
        };
        !self.0.iter().any(blocks_it)
    }

    pub(crate) fn allow_creating(&self, stage: &Stage<'_>) -> bool {
        self.allow_resuming(stage) && !self.has(&Blocks::Creations)
    }

    pub(crate) fn allow_replacing(&self) -> bool {
        !self.has(&Blocks::Replacements)
    }
}
