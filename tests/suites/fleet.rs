//! The plugin, over many JobSets at once.

use crate::common::*;

#[tokio::test]
async fn each_target_is_tried_and_the_worst_exit_code_wins() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("fleet").await?;
    for name in ["a", "b", "c"] {
        let team = if name == "c" { "other" } else { "fleet" };
        space.create(&jobset(name, [manual_stage("w", 1)]).with("/metadata/labels/team", team)).await?;
    }
    for (command, code, said) in [
        ("suspend", 2, ""),
        ("suspend -A", 2, ""),
        ("suspend --all --dry-run=server", 0, "jobset/c suspended (server dry run)"),
        ("wait --all --for Suspended --timeout 1s", 4, ""),
        ("suspend -A -l team=fleet", 0, "jobset/b in fleet suspended"),
        ("wait a b --for Suspended --timeout 90s", 0, ""),
        ("resume absent a", 1, "jobset/a resumed"),
        ("terminate c", 0, "jobset/c terminated"),
        ("wait b c --for Completed --timeout 1s", 3, ""),
        ("wait absent b c --for Completed --timeout 1s", 1, "absent"),
        ("list --no-headers --field-selector status.phase=Failed", 0, "c "),
        ("list b absent", 1, "\nb "),
        ("list c -o jsonpath={.status.phase} --insecure-skip-tls-verify", 0, "Failed"),
        ("list --sort-by=.status.phase -o jsonpath={.items[0].metadata.name}!", 0, "c!"),
        ("list --sort-by=typo", 1, "--sort-by"),
        ("list --as nobody", 1, "nobody"),
    ] {
        let ran = plugin(cluster, &space, command, "").await;
        assert!(ran.code == code && ran.text.contains(said), "{command}: {ran:?}");
    }

    let mut complete = program("kubectl_complete-jobset");
    complete.env("KUBECONFIG", cluster.kubeconfig()).args(["resume", "-n", "fleet", "a", ""]);
    assert_eq!(run(complete, "").await.stdout, "b\nc\n:4\n");
    Ok(())
}

#[tokio::test]
async fn top_puts_idle_accelerators_first() -> Result<()> {
    let space = space("top").await?;
    let holding = |gpus: i32| {
        endless(stage("w", 2)).with_pod("/spec/containers/0/resources/limits", json!({"nvidia.com/gpu": gpus}))
    };
    space.create(&jobset("busy", [holding(8)])).await?;
    space.create(&jobset("idle", [holding(1).simulating(simulate::READY_AFTER, "inf")])).await?;
    await_pods(&space, "Running", 4).await?;
    space.await_status("busy", "/phase", "Running").await?;
    let top: Value = serde_json::from_str(&plugin(installed().await.0, &space, "top -o json", "").await.stdout)?;
    let row = |row: &Value| json!([row["name"], row["accelerators"]["nvidia.com/gpu"], row["reason"]]);
    let rows: Value = items(&top["items"]).iter().map(row).collect();
    assert_eq!(rows, json!([["idle", 2, "JobsNotReady"], ["busy", 16, "JobsReady"]]));

    // One pod of `busy` turns unready, so its peer waits too. `idle` ends, and its pods do not stop.
    for pod in space.list("Pod").await? {
        let name = text(&pod["metadata"]["name"]);
        let (key, value) = if name.starts_with("busy-w-0") {
            (simulate::READY_AFTER, "inf")
        } else {
            (simulate::STUCK, "terminating")
        };
        space.patch("Pod", name, &json!({}).annotated(key, value)).await?;
    }
    space.patch("JobSet", "idle", &json!({}).annotated(keys::TERMINATE, "enough")).await?;
    space.await_status("idle", "/phase", "Failed").await?;
    space.await_status("busy", "/readyJobs", 1).await?;
    let ran = plugin(installed().await.0, &space, "top -o jsonpath={.items[*].name},{.items[*].idle}", "").await;
    assert_eq!(ran.text, "busy idle,16 2");
    assert_mentions(&plugin(installed().await.0, &space, "status busy", "").await.text, &["1/2 ready (1/2 pods)"]);
    Ok(())
}
