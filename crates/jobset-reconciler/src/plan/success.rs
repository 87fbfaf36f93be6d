//! The success policy.

use std::collections::HashSet;

use jobset_api::Operator;

use super::Draft;

/// Completes the JobSet if its policy is met, and says whether it did.
pub(super) fn apply(draft: &mut Draft<'_>) -> bool {
    let (spec, counts) = (&draft.jobset.spec, &draft.tally.counts);
    let policy = spec.success_policy.as_ref();
    let targets: HashSet<&String> = policy.iter().flat_map(|policy| &policy.target_replicated_jobs).collect();
    let mut targeted =
        spec.replicated_jobs.iter().zip(counts).filter(|(each, _)| targets.is_empty() || targets.contains(&each.name));
    let is_met = match policy.map(|policy| policy.operator) {
        Some(Operator::Any) => targeted.any(|(_, counts)| counts.succeeded > 0),
        // A JobSet with nothing to run has not succeeded.
        _ => {
            counts.iter().any(|each| each.succeeded > 0)
                && targeted.all(|(each, counts)| counts.succeeded >= each.replicas)
        }
    };
    if is_met {
        draft.complete();
    }
    is_met
}
