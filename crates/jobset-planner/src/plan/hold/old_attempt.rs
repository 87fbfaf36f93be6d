//! Jobs that must go before others come.

use jobset_api::options::OnScale;
use jobset_api::{Reason, RestartStrategy};

use crate::plan::facts::all::Facts;
use crate::plan::facts::stage::Slot;
use crate::plan::hold::holds::{Blocks, Hold};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let is_leaving = |slot| match slot {
        Slot::Outdated => true,
        Slot::Unfinished(job) => job.deleting || facts.is_clearing,
        _ => false,
    };
    let lingers = !facts.jobs.outdated.is_empty() || facts.jobs.outdated_coming;
    // No two live Jobs may have the same global index.
    let may_share_an_index =
        facts.jobs.holds_an_index || (facts.jobs.outdated_coming && facts.options.on_scale == Some(OnScale::Restart));
    let is_blocking =
        may_share_an_index || (lingers && facts.spec.restart_strategy() == RestartStrategy::BlockingRecreate);
    let mut names = facts.job_names(|_, slot| is_leaving(slot));
    if names.is_none() && is_blocking {
        names = facts.jobs.outdated.first().map(|job| job.name.to_string());
    }
    let says = names.map(|names| {
        (Reason::OldJobsTerminating, format!("waiting for old Jobs and their pods to be deleted: {names}"))
    });
    vec![Hold { says, ..Hold::silent(if is_blocking { Blocks::Creations } else { Blocks::Nothing }) }]
}
