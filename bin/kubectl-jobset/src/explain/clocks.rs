//! What the recovery options are doing: a back-off, a timeout that is running, the nodes that are avoided.

use jobset_api::{JobSet, gangs};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

use super::cause::{Finding, Kind};
use super::options;
use crate::output::span;

pub(crate) fn causes(jobset: &JobSet) -> Vec<Finding> {
    let Some(status) = jobset.status.as_ref().filter(|status| status.end().is_none()) else { return Vec::new() };
    let left = |until: &Time| span(until.0.as_second() - Timestamp::now().as_second());
    let mut causes = Vec::new();
    for stage in &status.replicated_jobs_status {
        if let Some(deadline) = &stage.ready_deadline {
            let detail = format!("has {} of its ready-timeout left, until {}", left(deadline), deadline.0);
            causes.push(Finding::new(Kind::Timeout, "replicatedjob", &stage.name, detail));
        }
    }
    let Some(recovery) = &status.recovery else { return causes };
    if let Some(until) = &recovery.backoff_until {
        let detail = format!(
            "is in a back-off for {} more, after {} restarts in a row",
            left(until),
            recovery.restarts_in_a_row
        );
        causes.push(Finding::new(Kind::Backoff, "jobset", jobset.name(), detail));
    }
    let avoided: Vec<&str> =
        recovery.failed_nodes.iter().filter(|node| node.avoided).map(|node| node.name.as_str()).collect();
    let (options, _) = options::defaults_of(jobset).options_of(jobset);
    let wants_to = !avoided.is_empty() || (options.avoid_failed_nodes.is_some() && !recovery.failed_nodes.is_empty());
    if let Some(why) = gangs::why_preferences_are_ignored(jobset, options.gang_scheduler).filter(|_| wants_to) {
        let detail = format!("cannot keep off the nodes on which it has failed, because {why}");
        causes.push(Finding::new(Kind::AvoidedNodes, "jobset", jobset.name(), detail));
    } else if !avoided.is_empty() {
        let detail = format!("avoids the nodes on which it has failed: {}", avoided.join(", "));
        causes.push(Finding::new(Kind::AvoidedNodes, "jobset", jobset.name(), detail));
    }
    for (nodes, why) in [
        (&recovery.suspect_nodes, "avoids the nodes on which other JobSets have failed"),
        (&recovery.unhealthy_nodes, "keeps off the nodes that were unhealthy when its Jobs were made"),
    ] {
        if !nodes.is_empty() {
            causes.push(Finding::new(
                Kind::AvoidedNodes,
                "jobset",
                jobset.name(),
                format!("{why}: {}", nodes.join(", ")),
            ));
        }
    }
    causes
}
