//! Whether a JobSet's phase can be relied on yet.

use crate::options::Defaults;
use crate::{JobSet, Phase, Recovery, condition};

impl JobSet {
    /// The phase, unless the controller has yet to answer a change that could alter it.
    ///
    /// `Suspended` also needs every Job to have no active pod. Pods may still be in their grace period.
    pub fn settled_phase(&self) -> Option<Phase> {
        let phase = self.phase();
        if phase.is_terminal() {
            return Some(phase);
        }
        let Some(status) = &self.status else {
            return if phase == Phase::Pending { Some(phase) } else { None };
        };
        let lags_the_spec = match status.observed_generation {
            Some(observed) => Some(observed) < self.metadata.generation,
            // Upstream stores no generation, but its condition does follow `spec.suspend`.
            None => self.spec.is_suspended() != status.true_condition(condition::SUSPENDED).is_some(),
        };
        let has_active_pods = status.replicated_jobs_status.iter().any(|stage| stage.active > 0);
        let is_stopping = phase == Phase::Suspended && has_active_pods;
        if lags_the_spec || is_stopping || self.has_unanswered_request() { None } else { Some(phase) }
    }

    /// Whether an annotation asks for an end or a restart that the status does not show yet.
    fn has_unanswered_request(&self) -> bool {
        // A controller that keeps no record of the requests may be one that ignores them.
        let Some(recovery) = self.status.as_ref().and_then(|status| status.recovery.as_ref()) else { return false };
        let (options, _) = Defaults::default().options_of(self);
        let token = options.restart.as_deref().map(Recovery::token_for);
        options.terminate.is_some() || (token.is_some() && token != recovery.restart_token)
    }
}
