//! The example operator.

use trainjob_operator::{JobSetMirror, Operator, RuntimeError, RuntimeKind, RuntimeRef, Runtimes, SetupError};

use crate::common::*;

const GROUP: &str = "trainer.example.com";

async fn add_runtime(space: &Space, name: &str, kind: &str) -> Result<()> {
    let runtime =
        read("examples/trainjob-operator/trainjob.yaml")?.remove(0).with("/kind", kind).with("/metadata/name", name);
    let runtime = if kind == "TrainingRuntime" { runtime.with("/metadata/namespace", &*space.name) } else { runtime };
    Ok(space.api.apply(&runtime).await.map(drop)?)
}

#[tokio::test]
async fn jobs_status_follows_the_jobset_to_either_end() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("training").await?;
    let path = |name: &str| format!("/apis/{GROUP}/v1alpha1/namespaces/training/trainjobs/{name}");
    // Each step's name and its counters that are not zero, then each condition.
    let shows = async |name: &str, wanted: &str| {
        let attempt = async || {
            let status = space.api.get(&path(name)).await?["status"].take();
            let steps = items(&status["jobsStatus"]).iter().map(|step| {
                let counters = ["active", "ready", "suspended", "succeeded", "failed"]
                    .into_iter()
                    .filter(|counter| step[counter] == 1);
                format!("{}:{}", &text(&step["name"])[..1], counters.collect::<Vec<_>>().join("+"))
            });
            let conditions = items(&status["conditions"])
                .iter()
                .map(|each| format!("{}/{}", text(&each["type"]), text(&each["reason"])));
            let shown = steps.chain(conditions).collect::<Vec<_>>().join(" ");
            ensure!(shown == wanted, "it shows {shown}");
            Ok(())
        };
        eventually(wanted, attempt).await
    };
    let test = async {
        let trainjob = read("examples/trainjob-operator/trainjob.yaml")?.remove(1).with("/spec/runtimeRef/name", "own");
        space.create(&trainjob.clone().with("/spec/suspend", true)).await?;
        shows("tune", "Created/RuntimeNotFound").await?;
        add_runtime(&space, "own", "TrainingRuntime").await?;
        shows("tune", "d:suspended m:suspended t:").await?;
        space.api.patch(&path("tune"), &json!({"spec": {"suspend": false}})).await?;
        shows("tune", "d: m: t:").await?;
        for (job, state, wanted) in [
            ("dataset-initializer", "ready", "d:active+ready m: t:"),
            ("dataset-initializer", "succeeded", "d:succeeded m: t:"),
            ("model-initializer", "succeeded", "d:succeeded m:succeeded t:"),
            ("trainer", "succeeded", "d:succeeded m:succeeded t:succeeded Complete/AllJobsCompleted"),
        ] {
            space.set_job(&format!("tune-{job}-0"), state).await?;
            shows("tune", wanted).await?;
        }
        assert_eq!(space.get("Job", "tune-trainer-0").await?["spec"]["parallelism"], 4);
        let status_writes = || {
            anyhow::Ok(cluster.audit("training")?.iter().filter(|record| record.resource == "trainjobs/status").count())
        };
        pause(500).await;
        let written = status_writes()?;
        space.patch("JobSet", "tune", &json!({}).annotated("poke", "1")).await?;
        pause(1000).await;
        assert_eq!(status_writes()?, written, "an unchanged status was written");

        space.create(&trainjob.with("/metadata/name", "doomed")).await?;
        space.set_job("doomed-model-initializer-0", "failed").await?;
        shows("doomed", "d: m:failed t: Failed/ReachedMaxRestarts").await
    };
    let client = cluster.api_as(&cluster.token("controller")).await?.client;
    let operator = Operator::builder(client).namespace("training").status_plugin(JobSetMirror).build()?;
    tokio::select! {
        outcome = test => outcome,
        () = operator.run(std::future::pending()) => unreachable!(),
    }
}

#[tokio::test]
async fn only_a_404_falls_back_to_the_clusters_runtime() -> Result<()> {
    use RuntimeKind::{ClusterTrainingRuntime, TrainingRuntime};
    let cluster = bare().await;
    let space = bare().await.namespace("runtimes").await?;
    for (name, kind) in
        [("both", "TrainingRuntime"), ("both", "ClusterTrainingRuntime"), ("shared", "ClusterTrainingRuntime")]
    {
        add_runtime(&space, name, kind).await?;
    }
    let runtimes = |api: Api| Runtimes::new(api.client, "runtimes");
    let resolve = async |runtimes: &Runtimes, name: &str, kind| {
        runtimes.resolve(&RuntimeRef { name: name.to_owned(), kind }).await.map(|found| found.kind)
    };
    let scopes = async |runtimes: &Runtimes| {
        runtimes.list().await.map(|all| all.into_iter().map(|each| each.kind).collect::<Vec<_>>())
    };

    let admin = runtimes(space.api.clone());
    assert_eq!(resolve(&admin, "both", None).await?, TrainingRuntime);
    assert_eq!(resolve(&admin, "both", Some(ClusterTrainingRuntime)).await?, ClusterTrainingRuntime);
    assert_eq!(resolve(&admin, "shared", None).await?, ClusterTrainingRuntime);
    assert!(matches!(resolve(&admin, "shared", Some(TrainingRuntime)).await, Err(RuntimeError::NotFound(_))));
    assert_eq!(scopes(&admin).await?, [TrainingRuntime, ClusterTrainingRuntime, ClusterTrainingRuntime]);

    let local = runtimes(
        cluster
            .api_as(&grant(&space, "local", json!([rule(GROUP, "trainingruntimes", &["get", "list"])])).await?)
            .await?,
    );
    assert!(matches!(
        resolve(&local, "shared", None).await,
        Err(RuntimeError::Forbidden { resource: "clustertrainingruntimes", .. })
    ));
    assert_eq!(scopes(&local).await?, [TrainingRuntime]);
    let stranger = runtimes(cluster.api_as(&cluster.token("stranger")).await?);
    assert!(matches!(
        resolve(&stranger, "shared", None).await,
        Err(RuntimeError::Forbidden { resource: "trainingruntimes", .. })
    ));
    assert!(scopes(&runtimes(installed().await.0.api().await?)).await?.is_empty(), "that cluster has no such CRDs");
    assert!(matches!(scopes(&runtimes(cluster.api_as("expired").await?)).await, Err(RuntimeError::Api(_))));
    Ok(())
}

#[tokio::test]
async fn a_second_status_plugin_fails_at_start_up() -> Result<()> {
    let builder =
        Operator::builder(bare().await.api().await?.client).status_plugin(JobSetMirror).status_plugin(JobSetMirror);
    assert!(matches!(builder.build(), Err(SetupError::StatusPlugins(names)) if names.len() == 2));
    Ok(())
}
