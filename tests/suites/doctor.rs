//! `kubectl jobset doctor`, on a sound installation and on broken ones.

use crate::common::*;

#[tokio::test]
async fn doctor_passes_a_sound_installation_and_probes_it() -> Result<()> {
    let space = space("doctor").await?;
    let ran = plugin(installed().await.0, &space, "doctor --probe", "").await;
    assert_mentions(
        &ran.text,
        &["the CRD is that of jobset-rs", "both webhooks answer", "its agent reached the controller"],
    );
    assert_eq!(ran.code, 0, "{}", ran.text);
    space.await_names("JobSet", &[]).await
}

#[tokio::test]
async fn doctor_finds_what_is_broken_and_who_relies_on_us() -> Result<()> {
    let cluster = ClusterSetup::without_pods().start().await?;
    let space = cluster.namespace("default").await?;
    let system = cluster.namespace(SYSTEM).await?;
    let command = "/spec/replicatedJobs/0/template/spec/template/spec/containers/0/command";
    let bare = supervised("js", [stage("w", 2)]).with(command, json!(["torchrun", "train.py"]));
    space.create(&bare.annotated(keys::GANG_SCHEDULER, "Volcano")).await?;
    let call = |program: &str, arguments: &str| tools::output(cluster.command(program)?.args(arguments.split(' ')));
    // No pod runs here, so the webhooks are dead and nobody leads.
    call(
        "helm",
        "install jobset deploy/chart -n jobset-system --set controller.extraArgs={--feature-gates=Future=true}",
    )?;
    call("kubectl", "create deployment trainer-controller-manager -n jobset-system --image trainer")?;
    call(
        "kubectl",
        "annotate deployment trainer-controller-manager -n jobset-system meta.helm.sh/release-name=jobset",
    )?;
    let closed = json!({"url": format!("https://127.0.0.1:{}", jobset_testkit::free_port())});
    let hook =
        "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/jobset-mutating-webhook-configuration";
    space.api.patch(hook, &json!([{"op": "replace", "path": "/webhooks/0/clientConfig", "value": closed}])).await?;
    cluster.install_crd(&crd_without_our_status()).await?;

    let ran = plugin(&cluster, &system, "doctor -o json", "").await;
    let report: Value = serde_json::from_str(&ran.stdout)?;
    let faults: Vec<_> = items(&report["findings"]).iter().filter(|each| each["verdict"] == "fault").collect();
    let checks: Vec<&str> = faults.iter().map(|fault| text(&fault["check"])).collect();
    assert_eq!(
        (ran.code, checks),
        (1, vec!["crd", "leader", "webhooks", "permissions", "migration", "migration"]),
        "{}",
        ran.text
    );
    assert!(faults.iter().all(|fault| fault["remedy"].is_string()));
    assert_mentions(
        &ran.text,
        &["upstream's", "create podgroups.scheduling.volcano.sh", "gate Future", "train alone: default/js"],
    );
    Ok(())
}

#[tokio::test]
async fn with_the_cluster_down_the_error_names_it_and_a_dry_run_needs_none() {
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let port = jobset_testkit::free_port();
    let file = json!({
        "current-context": "lab",
        "contexts": [{"name": "lab", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://127.0.0.1:{port}")}}],
    });
    std::fs::write(kubeconfig.path(), file.to_string()).unwrap();
    for arguments in ["list", "doctor", "status js", "run -f examples/depends-on.yaml"] {
        let mut command = program("kubectl-jobset");
        command.current_dir(tools::root()).env("KUBECONFIG", kubeconfig.path()).args(arguments.split(' '));
        assert_mentions(&run(command, "").await.text, &[&format!("127.0.0.1:{port}, of the context lab")]);
    }
    let mut command = program("kubectl-jobset");
    command.current_dir(tools::root()).env("KUBECONFIG", "none").args([
        "run",
        "--dry-run",
        "-f",
        "examples/depends-on.yaml",
    ]);
    assert_eq!(run(command, "").await.code, 0);
}
