//! `jobset-rs/restart`.

use jobset_api::keys;
use jobset_syntax::one_line;

use crate::plan::facts::all::Facts;
use crate::plan::facts::clocks;
use crate::plan::judge::verdict::{Restart, Transition, Verdict};

/// A status with no record, being new or erased, takes the token as it finds it. So none restarts twice.
pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    let Some(token) = clocks::restart_token(facts) else { return Verdict::Nothing };
    let is_new = facts.recovery().is_some_and(|recovery| recovery.restart_token.as_ref() != Some(&token));
    let is_suspended = facts.spec.is_suspended() || clocks::suspension_is_stored(facts);
    if !is_new || is_suspended || facts.status.restarts == i32::MAX {
        return Verdict::Nothing;
    }
    let message = format!("{} changed to {:?}", keys::RESTART, one_line(&token, 128));
    Verdict::Now(Transition::Restart(Restart::Deliberate { reason: "Requested", message }))
}
