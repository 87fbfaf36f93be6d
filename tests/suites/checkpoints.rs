//! Planned stops and drains that wait for a checkpoint.

use crate::common::*;

#[tokio::test]
async fn a_drain_and_a_restart_wait_for_a_checkpoint_and_a_users_budget_takes_the_place_of_ours() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("checkpoint-wait").await?;
    let run =
        supervised("js", [stage("w", 2).simulating(simulate::STEPS, "9000")]).annotated(keys::CHECKPOINT_WAIT, "5m");
    space.create(&run.annotated(keys::CHECKPOINT_PATTERN, "saved")).await?;
    let budgets = format!("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", space.name);
    let await_ours = async |is_there: bool| {
        eventually("our budget", async || {
            holds(space.api.get(&format!("{budgets}/js-checkpoint")).await.is_ok() == is_there)
        })
        .await
    };
    await_ours(true).await?;
    let pod = await_pods(&space, "Running", 2).await?.remove(0);
    let name = text(&pod["metadata"]["name"]);
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
    let refusal = space.api.post(&format!("{}/{name}/eviction", space.path("Pod")), &eviction).await.unwrap_err();
    assert_mentions(&refusal.to_string(), &["disruption budget"]);

    let own = json!({"metadata": {"name": "own"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": {keys::JOBSET_NAME: "js"}}}});
    space.api.post(&budgets, &own).await?;
    plugin(cluster, &space, "restart js", "").await;
    space.await_status("js", "/reason", "WaitingForCheckpoint").await?;
    space.await_message("js", "PodDisruptionBudget own already covers").await?;
    await_ours(false).await?;

    plugin(cluster, &space, "restart js --now", "").await;
    let status = space.await_status("js", "/attempts/0/savedAtStop", true).await?;
    assert!(status["progress"]["savedStep"].is_number(), "{status}");
    assert_mentions(&plugin(cluster, &space, "history js", "").await.text, &["AT STOP", "saved"]);
    space.delete("JobSet", "js").await.map(drop).map_err(Into::into)
}

#[tokio::test]
async fn admission_refuses_a_wait_that_cannot_work_or_is_too_long() -> Result<()> {
    let space = space("checkpoint-admission").await?;
    let run = supervised("js", [stage("w", 1)]);
    for (jobset, key, value, words) in [
        (jobset("js", [stage("w", 1)]), keys::CHECKPOINT_WAIT, "1m", "needs jobset-rs/supervise"),
        (run.clone(), keys::CHECKPOINT_WAIT, "2h", "at most 1h"),
        (run.clone(), keys::CHECKPOINT_WAIT, "soon", "duration"),
        (run, keys::CHECKPOINT_PATTERN, "(", "regex"),
    ] {
        assert_mentions(&space.create(&jobset.annotated(key, value)).await.unwrap_err().to_string(), &[key, words]);
    }
    Ok(())
}
