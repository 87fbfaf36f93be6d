//! The parts of the status that every JobSet has: phases, counters, conditions and the message.
//! Nothing here reads an option. A feature writes its own fields, between [`begin`] and [`finish`].

pub(crate) mod conditions;
pub(crate) mod counters;
pub(crate) mod draft;
pub(crate) mod message;
mod phase;

use crate::facts::all::Facts;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) fn begin(draft: &mut Draft, facts: &Facts<'_>) {
    if !draft.has_decision && !facts.has_ended {
        conditions::note_recovery(draft, facts);
    }
    phase::update(draft, facts);
    counters::update(&mut draft.status, facts);
}

pub(crate) fn finish(draft: &mut Draft, facts: &Facts<'_>, steps: &Steps) {
    if counters::never_started(facts) && !draft.needs_stages {
        draft.status.replicated_jobs_status.clear();
    }
    message::update(&mut draft.status, steps);
}
