//! Supervised runs, with the real agent on simulated nodes, and the agents' route.

use futures::SinkExt;
use jobset_agent_core::protocol::{MAX_MESSAGE, Report};
use jobset_testkit::{AgentConnection, Dialer, agent_token, token_for, with_expiry};
use k8s_openapi::jiff::Timestamp;

use crate::common::*;

fn trainers(replicas: i32, faults: &str, steps: &str) -> Value {
    stage("w", replicas).simulating(simulate::FAULTS, faults).simulating(simulate::STEPS, steps)
}

#[tokio::test]
async fn a_crash_and_a_hang_restart_the_workers_in_their_pods_and_go_on_record() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("supervised").await?;
    let run = supervised("js", [trainers(3, "crash hang", "50")]);
    space.create(&run.annotated(keys::MAX_RESTARTS, "2").annotated(keys::STALL_TIMEOUT, "3s")).await?;
    let status = space.await_status("js", "/phase", "Completed").await?;
    let attempts = items(&status["attempts"]);
    let column = |field: &str| attempts.iter().map(|attempt| attempt[field].clone()).collect::<Value>();
    assert_eq!([column("cause"), column("firstStep")], [json!(["Error", "Stalled", null]), json!([1, 11, 21])]);
    assert_eq!(
        [&attempts[1]["lastStep"], &attempts[1]["pod"], &status["restartsCountTowardsMax"]],
        [&json!(25), &Value::Null, &json!(2)]
    );
    assert_eq!([&status["progress"]["step"], &status["progress"]["metrics"]], [&json!(50), &json!({"loss": "0.152"})]);
    assert_eq!((created_jobs(cluster, &space)?.len(), space.names("Pod").await?.len()), (3, 3));

    let culprit = text(&attempts[0]["pod"]);
    let log = std::fs::read_to_string(cluster.file(&format!("{culprit}.log")))?;
    assert_mentions(
        &log,
        &["jobset-agent: attempt 0 begins, with this pod as rank 1 of 3\nstep 1/50", "attempt 2 begins"],
    );
    assert_mentions(&plugin(cluster, &space, "history js", "").await.text, &["11-25", "  ValueError: corrupt sample"]);
    assert_mentions(&plugin(cluster, &space, "status js", "").await.text, &["step 50/50  loss=0.152"]);
    assert_mentions(&plugin(cluster, &space, "list", "").await.text, &["50/50"]);
    Ok(())
}

#[tokio::test]
async fn a_hung_rank_is_named_from_its_python_stack() -> Result<()> {
    let space = space("supervised-stacks").await?;
    space.create(&supervised("js", [trainers(3, "rank-hangs", "50")]).annotated(keys::STALL_TIMEOUT, "24s")).await?;
    let status = space.await_status("js", "/stacks/1/place", "`load_batch` (train.py:2)").await?;
    assert_mentions(text(&status["message"]), &["one rank stands out"]);
    let explained = plugin(installed().await.0, &space, "explain js", "").await.text;
    assert_mentions(&explained, &["2 ranks wait in `all_reduce` (train.py:3); rank 2, in pod js-w-2-"]);
    let status = space.await_status("js", "/attempts/0/rank", 2).await?;
    assert_mentions(text(&status["attempts"][0]["pod"]), &["js-w-2-"]);
    Ok(())
}

#[tokio::test]
async fn a_rule_on_the_last_lines_fails_the_run_at_once() -> Result<()> {
    let space = space("supervised-rule").await?;
    let rule = json!({"action": "FailJobSet", "onJobFailureMessagePatterns": ["^ValueError"]});
    let policy = json!({"maxRestarts": 5, "rules": [rule]});
    space.create(&supervised("js", [trainers(2, "crash", "900")]).with("/spec/failurePolicy", policy)).await?;
    let status = space.await_status("js", "/phase", "Failed").await?;
    assert_eq!([&status["restarts"], &status["attempts"][0]["exitCode"]], [0, 1]);
    let culprit = text(&status["attempts"][0]["pod"]);
    space.await_names("Pod", &[culprit]).await?;
    assert_eq!(space.get("Pod", culprit).await?["spec"]["activeDeadlineSeconds"], 1);
    Ok(())
}

#[tokio::test]
async fn only_an_evicted_pod_is_replaced_and_a_suspension_is_no_failure() -> Result<()> {
    let space = space("supervised-eviction").await?;
    space.create(&supervised("js", [trainers(2, "", "9000")]).annotated(keys::ON_DISRUPTION, "Restart")).await?;
    space.await_status("js", "/phase", "Running").await?;
    let before = space.names("Pod").await?;
    evict(&space, &before[1]).await?;
    space.await_status("js", "/attempts/1/firstStep", 11).await?;
    let after = space.names("Pod").await?;
    assert!(after[0] == before[0] && !after.contains(&before[1]), "{after:?}");

    space.suspend("js", true).await?;
    space.await_status("js", "/phase", "Suspended").await?;
    space.suspend("js", false).await?;
    let status = space.await_status("js", "/phase", "Running").await?;
    assert_eq!([&status["restarts"], &status["restartsCountTowardsMax"]], [&json!(1), &Value::Null]);
    space.delete("JobSet", "js").await.map(drop).map_err(Into::into)
}

#[tokio::test]
async fn a_supervised_pod_stays_restricted_and_keeps_its_qos_class() -> Result<()> {
    let space = space("supervised-restricted").await?;
    let level = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    space.api.patch(&format!("/api/v1/namespaces/{}", space.name), &level).await?;
    let security = json!({
        "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let worker = trainers(1, "", "1").with_pod("/spec/containers/0/securityContext", security);
    let worker = worker
        .with_pod("/spec/containers/0/resources/limits", json!({"cpu": "2", "memory": "1Gi", "nvidia.com/gpu": "1"}));
    space.create(&supervised("js", [worker.clone()])).await?;
    space.await_status("js", "/phase", "Completed").await?;
    let pod = space.list("Pod").await?.remove(0);
    let requests = |spec| {
        jobset_syntax::pod::requests(spec).into_iter().map(|(name, amount)| (name, amount.nanos())).collect::<Vec<_>>()
    };
    assert_eq!(pod["status"]["qosClass"], "Guaranteed");
    assert_eq!(requests(&pod["spec"]), requests(&worker["template"]["spec"]["template"]["spec"]));
    Ok(())
}

/// A JobSet whose one pod is never scheduled, so that the test can be its agent.
pub async fn unscheduled_pod(space: &Space) -> Result<Value> {
    space.create(&supervised("js", [stage("w", 1).with_pod("/spec/schedulerName", "none")])).await?;
    Ok(await_pods(space, "Pending", 1).await?.remove(0))
}

async fn connect(dialer: &Dialer, token: &str) -> Result<AgentConnection> {
    eventually("a connection", async || dialer.connect(token).await).await
}

async fn await_refusal(dialer: &Dialer, token: &str, code: &str) -> Result<()> {
    eventually(code, async || match dialer.connect(token).await {
        Ok(_) => panic!("a token that deserves {code} was accepted"),
        Err(error) => holds(error.to_string().contains(code)).context(error),
    })
    .await
}

#[tokio::test]
async fn the_route_takes_only_a_supervised_pods_own_token_and_bounded_messages() -> Result<()> {
    let (cluster, controller) = installed().await;
    let space = space("agent-route").await?;
    let dialer = Dialer::new(cluster, controller.webhook_port)?;
    let pod = unscheduled_pod(&space).await?;
    let token = agent_token(&space.api, &pod).await?;
    let now = Timestamp::now().as_second();
    let mut line = connect(&dialer, &with_expiry(cluster, &token, now + 600)?).await?;
    assert_eq!(line.order().await.map(|order| order.round.attempt), Some(0));

    let stranger = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stranger"}, "spec": pod["spec"]});
    let stranger = space.create(&stranger).await?;
    let (signed, _) = token.rsplit_once('.').unwrap();
    for (token, code) in [
        (String::new(), "401"),
        (format!("{signed}.AAAA"), "401"),
        (with_expiry(cluster, &token, now - 600)?, "401"),
        (token_for(&space.api, &pod, "elsewhere").await?, "401"),
        (account_token(&space, "default").await?, "401"),
        (agent_token(&space.api, &stranger).await?, "403"),
    ] {
        await_refusal(&dialer, &token, code).await?;
    }

    let _ = line.0.send("x".repeat(MAX_MESSAGE + 1)).await;
    assert_eq!(line.order().await, None);
    let mut line = connect(&dialer, &token).await?;
    let mut sent = 0;
    while line.report(&Report::default()).await.is_ok() {
        sent += 1;
        assert!(sent < 1_000_000, "a flood is never cut off");
    }

    let mut line = connect(&dialer, &token).await?;
    space.delete("JobSet", "js").await?;
    while line.order().await.is_some() {}
    await_refusal(&dialer, &token, "403").await
}

#[tokio::test]
async fn a_pod_that_trusts_an_old_certificate_is_given_the_present_one() -> Result<()> {
    let space = space("agent-authority").await?;
    let pod = unscheduled_pod(&space).await?;
    let name = text(&pod["metadata"]["name"]);
    let present = pod["metadata"]["annotations"][keys::AGENT_AUTHORITY].clone();
    assert_mentions(text(&present), &["BEGIN CERTIFICATE"]);
    space.patch("Pod", name, &json!({}).annotated(keys::AGENT_AUTHORITY, "old")).await?;
    space.await_field("Pod", name, "/metadata/annotations/jobset-rs~1agent-authority", present).await.map(drop)
}

#[tokio::test]
async fn a_controller_without_agents_starts_no_supervised_job_and_says_why() -> Result<()> {
    let space = bare().await.namespace("no-agents").await?;
    let _controller = scoped(&space.name)?.start(bare().await).await?;
    space.create(&supervised("js", [stage("w", 1)])).await?;
    space.await_message("js", "--agent-image").await?;
    assert_eq!(space.names("Job").await?, [""; 0]);
    Ok(())
}
