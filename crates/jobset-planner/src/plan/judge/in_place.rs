//! In-place restart: its budget, and moving its barrier.

use crate::model::plan::Event;
use crate::plan::facts::all::Facts;
use crate::plan::facts::barrier::{self, Barrier};
use crate::plan::judge::verdict::{End, Transition, Verdict};

pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    if !facts.restarts_in_place() {
        return Verdict::Nothing;
    }
    if let Some(end) = over_budget(facts) {
        return Verdict::Now(Transition::Fail(Box::new(end)));
    }
    let previous = facts.status.previous_in_place_restart_attempt;
    let current = facts.status.current_in_place_restart_attempt;
    match barrier::of(facts) {
        Barrier::Met(attempt) if current != Some(attempt) => {
            Verdict::Now(Transition::Barrier { previous, current: Some(attempt) })
        }
        Barrier::Awaiting { attempt, .. } if attempt > 0 && previous < Some(attempt - 1) => {
            Verdict::Now(Transition::Barrier { previous: Some(attempt - 1), current })
        }
        _ => Verdict::Nothing,
    }
}

/// A container can fail too fast for its agent to announce anything, so its own restarts count too.
fn over_budget(facts: &Facts<'_>) -> Option<End> {
    let max = facts.resolved.max_restarts(facts.spec)?;
    let uncharged = facts.status.restarts.saturating_sub(facts.status.restarts_count_towards_max);
    let restarts = barrier::members(facts).into_iter().map(|pod| {
        let announced = if pod.has_ended() { None } else { pod.in_place_attempt };
        (pod.restart_count.max(announced.unwrap_or(0).saturating_sub(uncharged)), &pod.name)
    });
    let (count, pod) = restarts.max().filter(|(count, _)| *count > max)?;
    Some(End {
        reason: "ReachedMaxRestarts",
        message: format!("a pod has restarted {count} times, which is more than maxRestarts"),
        ruling: None,
        event: Some(Event::warning("PodRestartedTooOften", format!("pod {pod} has restarted {count} times"))),
    })
}
