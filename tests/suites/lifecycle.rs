//! Installing, migrating and uninstalling as the manual says, on the oldest and the newest Kubernetes.

use jobset_testkit::tools::Kubernetes;

use crate::common::*;

const APPLY: &str = "apply --server-side --force-conflicts";

async fn installs_runs_and_uninstalls(kubernetes: Kubernetes, minor: &str) -> Result<()> {
    let cluster = ClusterSetup { kubernetes, ..ClusterSetup::default() }.start().await?;
    let kubectl = |arguments: &str| tools::output(cluster.command("kubectl")?.args(arguments.split(' ')));
    // In the controller's own namespace, which must outlast it too.
    let space = cluster.namespace(SYSTEM).await?;
    assert_eq!(space.api.get("/version").await?["minor"], minor);
    kubectl(&format!("{APPLY} -f crds/"))?;

    // No webhook is registered yet, so the CRD's own rule is what refuses it.
    let claims = read("examples/volume-claims.yaml")?.remove(0);
    let elsewhere = claims.clone().with("/spec/volumeClaimPolicies/0/templates/0/metadata/namespace", "other");
    assert_mentions(&space.create(&elsewhere).await.unwrap_err().to_string(), &["cannot set a namespace"]);

    let controller = install(&cluster).await?;
    apply_example(&space, "depends-on.yaml").await?;
    space.create(&claims.with("/spec/volumeClaimPolicies/0/retentionPolicy/whenDeleted", "Delete")).await?;
    for name in ["chain", "volumes"] {
        space.await_status(name, "/phase", "Completed").await?;
    }

    let everything = || kubectl("get jobsets,jobs,persistentvolumeclaims,namespaces -A -o name");
    let before = everything()?;
    drop(controller);
    kubectl("delete -k deploy")?;
    pause(2000).await;
    assert_eq!(everything()?, before);
    assert_mentions(&before, &["/chain-worker-0", "/data-volumes"]);
    assert!(kubectl("get deployments,validatingwebhookconfigurations -A -o name")?.is_empty());
    Ok(())
}

#[tokio::test]
async fn on_the_oldest_kubernetes() -> Result<()> {
    installs_runs_and_uninstalls(Kubernetes::Oldest, "30").await
}

#[tokio::test]
async fn on_the_newest_kubernetes() -> Result<()> {
    installs_runs_and_uninstalls(Kubernetes::Newest, "34").await
}

#[tokio::test]
async fn a_migration_keeps_the_configuration_and_added_flags() -> Result<()> {
    let cluster = ClusterSetup { collects_garbage: false, ..ClusterSetup::without_pods() }.start().await?;
    let kubectl = |arguments: &str| tools::output(cluster.command("kubectl")?.args(arguments.split(' ')));
    let system = cluster.namespace(SYSTEM).await?;
    // Applied by the same field manager, as upstream's manifests were.
    let data = json!({"controller_manager_config.yaml": "featureGates: {RestartJob: true}"});
    let metadata = json!({"name": "jobset-manager-config", "namespace": SYSTEM});
    let file = cluster.file("upstream.json");
    std::fs::write(
        &file,
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}).to_string(),
    )?;
    kubectl(&format!("{APPLY} -f {}", file.display()))?;
    kubectl(&format!("{APPLY} -k deploy"))?;

    let deployment = "/apis/apps/v1/namespaces/jobset-system/deployments/jobset-controller-manager";
    let args = "/spec/template/spec/containers/0/args";
    system.api.patch(deployment, &json!([{"op": "add", "path": args, "value": ["--namespaces=ml"]}])).await?;
    kubectl(&format!("{APPLY} -k deploy"))?;
    assert_eq!(system.api.get(deployment).await?.pointer(args), Some(&json!(["--namespaces=ml"])));
    kubectl("delete -k deploy")?;
    assert_eq!(system.get("ConfigMap", "jobset-manager-config").await?["data"], data);
    Ok(())
}
