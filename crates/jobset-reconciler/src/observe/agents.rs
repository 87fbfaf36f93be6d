//! Filing what agents say.

use std::sync::Arc;

use jobset_planner::model::agent::Agent;
use jobset_planner::model::observed::Observed;
use k8s_openapi::jiff::Timestamp;

use crate::watched::Heard;

/// Says whether it calls for a plan. A step or a heartbeat does not, and the plan's own timers pick those up.
pub(crate) fn note(observed: &mut Observed, pod: &Arc<str>, heard: Heard, now: Timestamp) -> bool {
    let before = observed.agents.remove(pod);
    let was_connected = before.as_ref().and_then(|before| before.connected_since);
    let connected_since = heard.is_connected.then(|| was_connected.unwrap_or(now));
    let (agent, is_news) = match (heard.report, before) {
        (Some((report, age)), before) => {
            let is_news = before.is_none_or(|before| report.is_news_after(&before.report));
            (Agent { report, heard_at: now.checked_sub(age).unwrap_or(now), connected_since }, is_news)
        }
        (None, Some(before)) => (Agent { connected_since, ..before }, false),
        (None, None) => return false,
    };
    observed.agents.insert(Arc::clone(pod), agent);
    is_news || connected_since != was_connected
}
