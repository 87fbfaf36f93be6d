//! `jobset-rs/ready-timeout`.

use jobset_api::keys;
use jobset_syntax::go::duration_text;

use crate::model::job::JobFailure;
use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::facts::sentence::{self, Case};
use crate::plan::facts::stage::Slot;
use crate::plan::judge::verdict::Verdict;

pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    let Some(timeout) = facts.options.ready_timeout else { return Verdict::Nothing };
    let deadlines = facts.stages.iter().filter_map(|stage| Some((clocks::ready_deadline(facts, stage)?, stage)));
    let Some((deadline, stage)) = deadlines.min_by_key(|(deadline, _)| *deadline) else { return Verdict::Nothing };
    // A Job that has really failed decides.
    if !facts.jobs.failed.is_empty() {
        return Verdict::Nothing;
    }
    if facts.now < deadline {
        return Verdict::Later(deadline);
    }
    let is_late = |slot: &Slot<'_>| slot.is_unready() || matches!(slot, Slot::Outdated | Slot::Taken);
    let Some(index) = stage.slots.iter().position(is_late) else { return Verdict::Nothing };
    let failure = JobFailure {
        is_final: true,
        after_deletion: false,
        at: Some(deadline),
        reason: keys::READY_TIMEOUT_REASON.to_owned(),
        message: format!("it was not ready within {}", duration_text(timeout)),
    };
    let uid = if let Slot::Unfinished(job) = stage.slots[index] { Some(&job.whole.uid) } else { None };
    sentence::of(facts, vec![Case { place: (stage.position, index), uid, failure: &failure, is_final: true }]).into()
}
