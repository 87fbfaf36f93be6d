//! `jobset-rs/supervise`: an agent in each pod starts, watches and restarts the worker.
//!
//! The agents' orders follow from the stored status and their own reports, so any controller can carry on where
//! another stopped. What calls for a restart is in `recovery/detect`.
//!
//! | File | Holds |
//! |---|---|
//! | `layout` | The ranks and the worlds |
//! | `inject`, `secrets` | What is added to a Job |
//! | `orders`, `barrier`, `release` | What the agents are told: when to start, and when to leave |
//! | `upkeep` | The pods that must go, and the certificates that must follow |
//! | `end` | What a run that has failed leaves behind |
//! | `waits`, `doubts` | What the message says |
//! | `stacks` | Where the ranks of a silent run are |

mod barrier;
mod doubts;
mod end;
mod inject;
mod layout;
mod orders;
mod release;
mod secrets;
mod stacks;
mod upkeep;
mod waits;

use std::time::Duration;

use jobset_agent_core::protocol::HEARTBEAT;
use jobset_api::supervision;
use serde_json::Value;

use self::barrier::Barrier;
pub(crate) use self::end::KeepTheCause;
use self::stacks::Silences;
use crate::child::job::JobRenderer;
use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::model::resolved::ResolvedSpec;
use crate::recovery::{progress, stops};
use crate::status::draft::Draft;
use crate::steps::Steps;

/// A stall is seen only once an agent has reported past its deadline, so they report this often within the timeout.
const REPORTS_PER_TIMEOUT: u32 = 10;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);

/// It comes late in the list, because whatever holds new Jobs back also holds workers back.
pub(crate) struct Supervision;

impl PlannerFeature for Supervision {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let Some(names) = resolved.options.supervise.clone() else { return };
        let interval = resolved.options.stall_timeout.map_or(HEARTBEAT, |timeout| timeout / REPORTS_PER_TIMEOUT);
        resolved.report_interval = interval.clamp(SHORTEST_INTERVAL, HEARTBEAT);
        if let Some((field, problem)) =
            supervision::obstacles(&source.jobset.spec, source.templates.iter(), &names).first()
        {
            resolved.cannot_supervise = Some(format!("{field} {problem}"));
            return;
        }
        resolved.has_progress_pattern = resolved.options.progress_pattern.is_some();
        resolved.times_silence = resolved.options.stall_timeout.is_some();
        layout::resolve(source, &names, resolved);
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        if facts.resolved.options.supervise.is_none() {
            return;
        }
        if facts.has_ended {
            return orders::give_after_the_end(facts, steps);
        }
        steps.follows_pods = true;
        waits::block_if_unable(facts, steps);
        upkeep::tend_pods(facts, steps);
        let barrier = Barrier::new(facts, steps);
        let silences = Silences::new(facts, steps);
        orders::give(facts, &barrier, &silences.by_world, steps);
        if !facts.spec.is_suspended() {
            waits::say(facts, barrier.pod_with_old_worker, &silences, steps);
            doubts::say(facts, steps);
        }
        steps.stacks = silences.groups;
    }

    fn record(&self, facts: &Facts<'_>, steps: &Steps, draft: &mut Draft) {
        if progress::is_due(facts) {
            progress::record(facts, draft);
        }
        stops::record_those_of_leaving_pods(facts, draft);
        draft.status.stacks.clone_from(&steps.stacks);
    }

    fn add_to_job(&self, renderer: &JobRenderer<'_>, index: i32, job: &mut Value) {
        if let (Some(stage), Some(agents)) = (&renderer.resolved.supervised, &renderer.settings.agents) {
            inject::into_job(job, stage, inject::unattended_start(renderer, stage, index), agents);
        }
    }
}
