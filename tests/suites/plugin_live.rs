//! The plugin's commands that need a cluster.

use crate::common::*;

#[tokio::test]
async fn run_follows_to_the_outcome_and_the_views_agree() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("cli-run").await?;
    let ran = plugin(cluster, &space, "run -f examples/depends-on.yaml", "").await;
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_mentions(&ran.stdout, &["Waiting", "for launcher to be Ready", "Running", "chain  Completed"]);
    let failing =
        jobset("bad", [stage("w", 1).simulating(simulate::EXIT_CODE, "9")]).with("/metadata/labels/team", "x");
    let ran = plugin(cluster, &space, "run -f -", &failing.to_string()).await;
    assert_eq!((ran.code, ran.text.contains("exit code 9")), (3, true), "{ran:?}");

    for (command, parts) in [
        ("list", &["chain   Completed   0/3     3/3", "bad     Failed"][..]),
        ("list -A -l team=x -o wide", &["cli-run", "there is no failure policy"]),
        ("status chain", &["└─ worker       Completed  ████████████████████  1/1 succeeded"]),
        ("status chain -w -o json", &[r#""percentComplete": 100"#]),
        ("graph chain -o mermaid", &[r#"s2["worker (1 Job, Completed)"]"#, "s1 -->|Ready| s2"]),
        ("logs chain --replicated-job launcher", &["[chain-launcher-0-0-", "/launcher] simulated exit with code 0"]),
    ] {
        let ran = plugin(cluster, &space, command, "").await;
        assert!(ran.code == 0 && !ran.text.contains('\x1b'), "{ran:?}");
        assert_mentions(&ran.stdout, parts);
    }
    let exported = plugin(cluster, &space, "list -o yaml", "").await.stdout;
    assert_eq!(
        plugin(cluster, &space, "lint -f -", &exported).await.stdout,
        "2 JobSets checked: 0 errors, 0 warnings\n"
    );
    Ok(())
}

#[tokio::test]
async fn wait_has_an_exit_code_for_each_outcome_and_cluster_text_is_tamed() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("cli-wait").await?;
    space.create(&jobset("js", [endless(stage("w", 1))])).await?;
    for (command, code) in [
        ("wait js --for Running --timeout 90s", 0),
        ("wait js --for Completed --timeout 1s", 4),
        ("wait js --for Asleep", 2),
        ("wait absent --for Running", 1),
        ("suspend js", 0),
        ("wait js --for Suspended --timeout 90s", 0),
        ("resume js", 0),
        ("wait js --for Running --timeout 90s", 0),
        ("terminate js", 0),
        ("wait js --for Completed --timeout 90s", 3),
        ("resume js", 1),
    ] {
        let ran = plugin(cluster, &space, command, "").await;
        assert_eq!(ran.code, code, "{command}: {ran:?}");
    }
    space.create(&jobset("hostile", [stage("w", 1)]).with("/spec/managedBy", "example.com/x")).await?;
    space.patch("JobSet", "hostile/status", &json!({"status": {"message": "before\x1b[2J\u{9b}after"}})).await?;
    for command in ["status hostile", "list -o wide", "list -o json", "list -o yaml", "explain hostile"] {
        let ran = plugin(cluster, &space, command, "").await;
        assert!(ran.text.contains("after") && !ran.text.contains(['\x1b', '\u{9b}']), "{command}: {ran:?}");
    }
    Ok(())
}

#[tokio::test]
async fn logs_follow_across_stages_and_restarts() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("cli-logs").await?;
    let flaky = stage("b", 1)
        .after(&[("a", "Complete")])
        .simulating(simulate::EXIT_CODE, "1")
        .simulating(simulate::FAILING_ATTEMPTS, "1");
    space.create(&jobset("js", [stage("a", 1), flaky]).with("/spec/failurePolicy/maxRestarts", 1)).await?;
    let ran = plugin(cluster, &space, "logs js -f", "").await;
    let starts: Vec<String> = ran
        .stdout
        .lines()
        .filter(|line| line.contains("start"))
        .map(|line| format!("{}{}", &line[4..5], &line[line.len() - 1..]))
        .collect();
    assert_eq!((ran.code, starts), (0, ["a0", "b0", "a1", "b1"].map(String::from).to_vec()), "{ran:?}");
    Ok(())
}

#[tokio::test]
async fn render_gives_what_the_controller_creates() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("cli-render").await?;
    for file in ["depends-on.yaml", "volume-claims.yaml", "coordinator.yaml"] {
        let name = apply_example(&space, file).await?;
        space.await_status(&name, "/phase", "Completed").await?;
        let uid = space.get("JobSet", &name).await?["metadata"]["uid"].take();
        let manifest = read(&format!("examples/{file}"))?.remove(0).with("/metadata/uid", uid).to_string();
        let rendered = yaml::values(
            &plugin(cluster, &space, "render -f - --feature-gates AllAlpha=true", &manifest).await.stdout,
        )?;
        assert!(rendered.len() >= 4);
        for child in rendered.iter().filter(|child| child["kind"] == "Job") {
            // Through the API server too, for its defaults.
            let stored = space.get("Job", text(&child["metadata"]["name"])).await?;
            let twin = child.clone().with("/metadata/name", "twin");
            let twin = space.api.post(&(space.path("Job") + "?dryRun=All"), &twin).await?;
            let comparable = |job: &Value| {
                let parts = json!([
                    job["spec"],
                    job["metadata"]["labels"],
                    job["metadata"]["annotations"],
                    job["metadata"]["ownerReferences"]
                ]);
                parts
                    .to_string()
                    .replace(text(&job["metadata"]["uid"]), "")
                    .replace(&job["metadata"]["name"].to_string(), "")
            };
            assert_eq!(comparable(&twin), comparable(&stored));
        }
    }
    Ok(())
}
