//! What follows from the spec for each supervised stage: its pods' ranks, its world, and how its pods behave.

use std::sync::Arc;
use std::time::Duration;

use jobset_api::supervision::{self, Waits};
use jobset_syntax::json::{items, text};
use jobset_syntax::pod::UNREACHABLE_TAINT;
use serde_json::Value;

use crate::feature::Source;
use crate::model::key::fingerprint;
use crate::model::resolved::ResolvedSpec;
use crate::model::supervised::Supervised;

const DEFAULT_GRACE_SECONDS: u64 = 30;
const DEFAULT_BACKOFF_LIMIT: i32 = 6;

pub(super) fn resolve(source: &Source<'_>, names: &[String], resolved: &mut ResolvedSpec) {
    let jobset = source.jobset;
    let mut run_size = 0_i64;
    let mut shared_size = 0_i64;
    let mut first_job = None;
    let mut first_shared_job = None;
    for (position, waits) in supervision::waits(&jobset.spec, names).into_iter().enumerate() {
        let (spec, stage) = (&jobset.spec.replicated_jobs[position], &mut resolved.stages[position]);
        if !names.contains(&spec.name) {
            continue;
        }
        let pods = stage.parallelism.unwrap_or(1).max(0);
        let size = i64::from(pods) * i64::from(spec.replicas.max(0));
        let shares_a_world = stage.jobs_needed.is_none();
        stage.supervised = Some(Box::new(Supervised {
            start_order: if waits == Waits::ForNone { 0 } else { position + 1 },
            shares_a_world,
            pods: pods.try_into().unwrap_or(0),
            first_rank: run_size,
            first_rank_in_world: shared_size,
            world_size: pods.into(),
            ..of_template(&source.templates[position]["spec"])
        }));
        let its_first_job = (size > 0).then(|| jobset.job_name(&spec.name, 0));
        run_size = run_size.saturating_add(size);
        if shares_a_world {
            shared_size = shared_size.saturating_add(size);
            first_shared_job = first_shared_job.or_else(|| its_first_job.clone());
        }
        first_job = first_job.or(its_first_job);
    }

    let host_of =
        |job: Option<String>| Arc::from(job.map(|job| format!("{job}-0.{}", jobset.subdomain())).unwrap_or_default());
    let leader = jobset.coordinator_endpoint().map_or_else(|| host_of(first_job), Into::into);
    let first_shared_host = host_of(first_shared_job);
    for stage in resolved.stages.iter_mut().filter_map(|stage| stage.supervised.as_deref_mut()) {
        stage.run_size = run_size;
        stage.leader = Arc::clone(&leader);
        stage.first_shared_host = Arc::clone(&first_shared_host);
        jobset.subdomain().clone_into(&mut stage.subdomain);
        if stage.shares_a_world {
            stage.world_size = shared_size;
        }
    }
}

fn of_template(job: &Value) -> Supervised {
    let pod = &job["template"]["spec"];
    let worker = &pod["containers"][supervision::worker_of(&job["template"]).unwrap_or(0)];
    Supervised {
        worker: text(&worker["name"]).to_owned(),
        worker_key: fingerprint(text(&worker["name"])),
        is_stopped_by_kubelet: ["preStop", "stopSignal"].iter().any(|field| !worker["lifecycle"][field].is_null()),
        never_restarts: pod["restartPolicy"] == "Never",
        toleration: toleration_of(pod),
        has_init_containers: !items(&pod["initContainers"]).is_empty(),
        grace: Duration::from_secs(pod["terminationGracePeriodSeconds"].as_u64().unwrap_or(DEFAULT_GRACE_SECONDS)),
        backoff_limit: job["backoffLimit"]
            .as_i64()
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(DEFAULT_BACKOFF_LIMIT),
        pod_failure_rules: items(&job["podFailurePolicy"]["rules"]).to_vec(),
        ..Supervised::default()
    }
}

/// As Kubernetes does, it takes the first toleration that matches.
fn toleration_of(pod: &Value) -> Duration {
    let matches = |toleration: &&Value| {
        let takes_any_key = text(&toleration["key"]).is_empty() && toleration["operator"] == "Exists";
        (takes_any_key || toleration["key"] == UNREACHABLE_TAINT)
            && ["", "NoExecute"].contains(&text(&toleration["effect"]))
            && text(&toleration["value"]).is_empty()
    };
    let Some(toleration) = items(&pod["tolerations"]).iter().find(matches) else { return Duration::ZERO };
    let seconds = toleration["tolerationSeconds"].as_i64();
    seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.try_into().unwrap_or(0)))
}
