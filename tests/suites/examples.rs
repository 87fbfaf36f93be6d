//! Each example runs to the end that its comment promises.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;

use crate::common::*;

async fn run_to_its_end(file: String) -> Result<()> {
    let space = space(&format!("example-{}", file.trim_end_matches(".yaml").replace('/', "-"))).await?;
    let name = apply_example(&space, &file).await?;
    let source = std::fs::read_to_string(tools::root().join("examples").join(&file))?;
    let promise = source.lines().map_while(|line| line.strip_prefix('#')).collect::<String>();
    if promise.contains(" Suspended") {
        space.await_status(&name, "/phase", "Suspended").await?;
        space.suspend(&name, false).await?;
    } else if promise.contains("jobset terminate") {
        space.await_status(&name, "/phase", "Running").await?;
        space.patch("JobSet", &name, &json!({}).annotated(keys::TERMINATE, "wrong dataset")).await?;
    }
    let end = ["Completed", "Failed"]
        .into_iter()
        .find(|end| promise.contains(&format!("ends {end}")))
        .context("it promises no end")?;
    let status = space.await_status(&name, "/phase", end).await?;
    let reason = text(&condition(&status, end)["reason"]);
    assert!(!promise.contains("the reason") || promise.contains(reason), "{file}: {reason}");
    let restarts = match file.as_str() {
        "restart.yaml" | "tutorial.yaml" | "execution-attempts.yaml" => 1,
        "supervised.yaml" | "running-for-weeks.yaml" => 3,
        _ => 0,
    };
    assert_eq!(status["restarts"], restarts, "{file}: {status}");
    check_feature(&file, &space, &status).await
}

async fn check_feature(file: &str, space: &Space, status: &Value) -> Result<()> {
    match file {
        "restart-job.yaml" => assert_eq!(status["replicatedJobsStatus"][1]["jobRestarts"], json!([1])),
        "quorum.yaml" => assert_eq!(status["replicatedJobsStatus"][0]["jobRestarts"], json!([0, 0, 1, 0])),
        "failure-rules.yaml" => assert_mentions(text(&status["message"]), &["the rule bug says FailJobSet"]),
        "execution-attempts.yaml" => assert_eq!(status["executionAttempts"], 1),
        "success-policy.yaml" => space.await_names("Job", &["success-policy-trainer-0"]).await?,
        "ttl.yaml" => space.await_names("JobSet", &[]).await?,
        "volume-claims.yaml" => {
            assert!(space.get("PersistentVolumeClaim", "data-volumes").await?["metadata"]["ownerReferences"].is_null());
        }
        "coordinator.yaml" => {
            let labels = space.get("Job", "coordinated-workers-1").await?["metadata"]["labels"].take();
            assert_eq!(
                [&labels[keys::COORDINATOR], &labels[keys::JOB_GROUP_INDEX]],
                [&json!("coordinated-driver-0-0.coordinated"), &json!("2")]
            );
        }
        _ => {}
    }
    Ok(())
}

#[tokio::test]
async fn every_example_ends_as_it_promises() -> Result<()> {
    let mut files = Vec::new();
    for folder in ["", "recipes/"] {
        for entry in tools::root().join("examples").join(folder).read_dir()? {
            files.push(format!("{folder}{}", entry?.file_name().display()));
        }
    }
    files.retain(|file| {
        read(&format!("examples/{file}")).is_ok_and(|all| all.iter().any(|each| each["kind"] == "JobSet"))
    });
    // These have their own tests below.
    files.retain(|file| !["exclusive-placement.yaml", "quorum.yaml"].contains(&file.as_str()));
    assert!(files.len() > 20, "{files:?}");
    try_join_all(files.into_iter().map(|file| async move { run_to_its_end(file.clone()).await.context(file) }))
        .await
        .map(drop)
}

/// Its other Jobs must be seen ready before one fails, and in the crowd of examples the Job controller lags.
#[tokio::test]
async fn the_quorum_example_replaces_only_the_lost_job() -> Result<()> {
    run_to_its_end("quorum.yaml".to_owned()).await
}

#[tokio::test]
async fn exclusive_placement_gives_each_job_its_own_rack() -> Result<()> {
    let space = space("racks").await?;
    // A rack is free only of pods of the same priority, and the other tests' pods are everywhere.
    space.api.apply(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "racks"}, "value": 7})).await?;
    let example = read("examples/exclusive-placement.yaml")?.remove(0);
    let stage = example["spec"]["replicatedJobs"][0].clone().with_pod("/spec/priorityClassName", "racks");
    space.create(&example.with("/spec/replicatedJobs/0", stage.simulating(simulate::RUN_FOR, "10"))).await?;
    space.await_status("exclusive", "/phase", "Completed").await?;
    let mut racks = BTreeMap::<String, BTreeSet<u32>>::new();
    for pod in await_pods(&space, "Succeeded", 6).await? {
        let node: u32 = text(&pod["spec"]["nodeName"]).trim_start_matches("simulated-").parse()?;
        racks.entry(pod["metadata"]["labels"][keys::JOB_INDEX].to_string()).or_default().insert(node / 2);
    }
    assert!(racks.values().all(|racks| racks.len() == 1), "{racks:?}");
    assert_eq!(racks.values().collect::<BTreeSet<_>>().len(), 3, "{racks:?}");
    Ok(())
}

#[tokio::test]
async fn an_elastic_change_adds_pods_to_the_same_job() -> Result<()> {
    let space = space("elastic").await?;
    space.create(&jobset("js", [endless(stage("w", 1).pods(2))])).await?;
    await_pods(&space, "Running", 2).await?;
    let set = |field| json!({"op": "add", "path": format!("/spec/replicatedJobs/0/template/spec/{field}"), "value": 4});
    space.patch("JobSet", "js", &json!([set("parallelism"), set("completions")])).await?;
    await_pods(&space, "Running", 4).await?;
    assert_eq!(created_jobs(installed().await.0, &space)?, ["js-w-0"]);
    Ok(())
}
