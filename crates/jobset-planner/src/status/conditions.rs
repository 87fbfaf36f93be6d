//! The condition that follows from the Jobs alone.

use jobset_api::condition;

use crate::facts::all::Facts;
use crate::status::draft::Draft;

/// Ends `RestartingJobSet` once every Job is up again.
pub(crate) fn note_recovery(draft: &mut Draft, facts: &Facts<'_>) {
    let ready: i64 = facts.stages.iter().map(|stage| i64::from(stage.counts.ready + stage.counts.succeeded)).sum();
    let has_workers_back =
        facts.workers.have_got_going(facts.now) || facts.workers.worlds.iter().all(|world| world.is_done);
    if !facts.spec.is_suspended() && has_workers_back && ready == facts.spec.total_jobs() {
        draft.set_condition(condition::RESTARTING, false, "JobsReady", "every Job is ready");
    }
}
