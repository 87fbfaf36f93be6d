//! Suspending Jobs, under `KeepJobs` and wherever a resume has overtaken the suspension.

use crate::model::plan::Action;
use crate::plan::act::effects::Effects;
use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::facts::stage::Slot;
use crate::plan::hold::holds::Holds;

pub(crate) fn act(facts: &Facts<'_>, _: &Holds) -> Effects {
    if facts.has_ended || facts.is_clearing {
        Effects::default()
    } else if facts.spec.is_suspended() {
        suspend_all(facts)
    } else {
        catch_up(facts)
    }
}

fn suspend_all(facts: &Facts<'_>) -> Effects {
    // A resume is counted, and its groups are named, from the stored suspension, so Jobs must not stop before there is one.
    let awaits_count = facts.observed.settings.tracks_executions() && !clocks::suspension_is_stored(facts);
    let awaits_status = awaits_count || !facts.gang_epoch_is_stored();
    let mut effects = Effects::default();
    if facts.resolved.deletes_jobs_on_suspend || awaits_status {
        return effects;
    }
    for &job in facts.jobs.unfinished.iter().filter(|job| !job.deleting) {
        if !job.suspended {
            effects.actions.push(Action::SuspendJob(job.into()));
        } else if job.started && job.has_stopped() {
            // A start time must go before the resume, and now is when nobody is waiting.
            effects.actions.push(Action::ClearStartTime(job.into()));
        }
    }
    effects
}

/// Only a suspended Job takes a new template. It is then resumed like any other.
fn catch_up(facts: &Facts<'_>) -> Effects {
    let slots = facts.stages.iter().flat_map(|stage| &stage.slots);
    let behind = slots.filter_map(|slot| match slot {
        Slot::Unfinished(job) if job.missed_an_edit && !job.deleting => Some(job.whole),
        _ => None,
    });
    behind.map(|job| Action::SuspendJob(job.into())).collect()
}
