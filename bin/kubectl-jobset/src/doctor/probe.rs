//! `doctor --probe`: one supervised pod, whose worker is the agent's own program.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use jobset_api::supervision::INIT_CONTAINER;
use jobset_api::{JobSet, Phase, Progress, Reason, keys};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, PostParams};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::finding::Finding;
use crate::cluster::{Cluster, children_of};
use crate::explain::{self, pods::containers};

const STAGE: &str = "probe";
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How long an agent may stay missing, after the controller has said that it is.
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

/// It meets the restricted Pod Security level, and removes itself if `doctor` is interrupted.
pub(super) fn jobset(image: &str, annotations: &[(&str, &str)]) -> Value {
    let container = json!({
        "name": "worker",
        "image": image,
        "command": ["/jobset-agent", "--version"],
        "resources": {"limits": {"cpu": "100m", "memory": "64Mi"}},
        "securityContext": {
            "runAsNonRoot": true, "runAsUser": 65532, "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
        },
    });
    let pod = json!({"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [container]});
    let stage = json!({"name": STAGE, "template": {"spec": {"activeDeadlineSeconds": 600, "template": {"spec": pod}}}});
    json!({
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"generateName": "doctor-", "annotations": annotations.iter().copied().collect::<BTreeMap<_, _>>()},
        "spec": {"ttlSecondsAfterFinished": 60, "replicatedJobs": [stage]},
    })
}

pub(super) async fn check(cluster: &Cluster, timeout: Duration) -> Result<Vec<Finding>> {
    let deadline = Instant::now() + timeout;
    // Only the controller knows the agent's image, and shows it in the Job of a JobSet that is suspended.
    let read_image = async |jobset: &JobSet| {
        let job = json!(cluster.list(children_of(jobset), Some::<Job>).await?.pop());
        Ok(job["spec"]["template"]["spec"]["initContainers"][0]["image"].as_str().map(str::to_owned))
    };
    let image = match with_probe(cluster, None, deadline, read_image).await? {
        Ok(image) => image,
        Err(fault) => return Ok(vec![fault]),
    };
    let mut missing_since = None;
    let judge = async |jobset: &JobSet| verdict(cluster, jobset, &image, &mut missing_since).await;
    let (Ok(finding) | Err(finding)) = with_probe(cluster, Some(&image), deadline, judge).await?;
    Ok(vec![finding])
}

/// Creates the JobSet, looks at it until there is an answer or the time is up, and deletes it.
/// With no image it is suspended.
async fn with_probe<T>(
    cluster: &Cluster,
    image: Option<&str>,
    deadline: Instant,
    mut look: impl AsyncFnMut(&JobSet) -> Result<Option<T>>,
) -> Result<Result<T, Finding>> {
    let options = [
        (keys::SUPERVISE, STAGE),
        (keys::MAX_RESTARTS, "0"),
        (keys::SUSPEND_POLICY, "KeepJobs"),
        (keys::GANG_SCHEDULER, "None"),
    ];
    let mut manifest = jobset(image.unwrap_or("unknown"), &options);
    manifest["spec"]["suspend"] = image.is_none().into();
    let jobsets = cluster.api::<JobSet>();
    let created = jobsets.create(&PostParams::default(), &serde_json::from_value(manifest)?).await?;
    let outcome = async {
        loop {
            let jobset = cluster.get(created.name()).await?;
            if let Some(answer) = look(&jobset).await? {
                return Ok(Ok(answer));
            }
            if Instant::now() >= deadline || jobset.phase() == Phase::Failed {
                let causes = explain::causes(cluster, &jobset).await?;
                let why: Vec<String> = causes.iter().map(explain::Finding::line).collect();
                let detail = format!("a supervised JobSet does not run in {}: {}", cluster.place(), why.join("; "));
                return Ok(Err(Finding::fault(
                    detail,
                    "mend that, or give a longer --timeout if a node must start first",
                )));
            }
            sleep(LOOK_EVERY).await;
        }
    };
    let outcome = outcome.await;
    jobsets.delete(created.name(), &DeleteParams::background()).await?;
    outcome
}

async fn verdict(
    cluster: &Cluster,
    jobset: &JobSet,
    image: &str,
    missing_since: &mut Option<Instant>,
) -> Result<Option<Finding>> {
    let progress = Progress::of(jobset);
    if progress.phase == Phase::Completed {
        return Ok(Some(Finding::ok(format!(
            "a pod in {} pulled {image}, and its agent reached the controller",
            cluster.place()
        ))));
    }
    let failed_pull = |pod: Pod| {
        let installer = containers(&pod).find(|status| status.name == INIT_CONTAINER)?;
        let waiting = installer.state.as_ref()?.waiting.clone()?;
        waiting.reason.filter(|reason| reason.contains("Image")).map(|reason| waiting.message.unwrap_or(reason))
    };
    if let Some(why) = cluster.list(children_of(jobset), failed_pull).await?.pop() {
        let remedy =
            "push the image, or name it in the chart's agent.image; for a private registry, set agent.keepOnNodes";
        return Ok(Some(Finding::fault(
            format!("a pod in {} cannot pull the agent's image {image}: {why}", cluster.place()),
            remedy,
        )));
    }
    let is_missing = progress.reason == Some(Reason::AgentsMissing);
    let remedy =
        "let pods in this namespace reach DNS and the controller's port 9443, in every NetworkPolicy and firewall";
    let has_lasted = is_missing && missing_since.get_or_insert_with(Instant::now).elapsed() >= TIME_TO_CONNECT;
    Ok(progress
        .message
        .filter(|_| has_lasted)
        .map(|message| Finding::fault(format!("an agent cannot reach the controller: {message}"), remedy)))
}
