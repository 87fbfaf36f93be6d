//! The CRD, the chart and the install file.

use jobset_api::options::GangScheduler;
use jobset_testkit::generated;

use crate::common::*;

#[test]
fn the_generated_files_are_current() -> Result<()> {
    for (file, current) in [(generated::CRD_FILE, generated::crd()), (generated::INSTALL_FILE, generated::install()?)] {
        assert!(
            std::fs::read_to_string(tools::root().join(file))? == current,
            "{file} is stale; run `cargo xtask crd`"
        );
    }
    Ok(())
}

#[test]
fn the_cluster_role_begins_with_the_rules_that_the_crate_lists() -> Result<()> {
    let role = read("deploy/install.yaml")?
        .into_iter()
        .find(|each| each["metadata"]["name"] == "jobset-manager-role")
        .unwrap();
    let listed = json!([jobset_reconciler::namespaced_rules(), jobset_reconciler::cluster_rules()].concat());
    assert_eq!(&items(&role["rules"])[..items(&listed).len()], items(&listed));
    Ok(())
}

#[test]
fn the_optional_parts_are_rendered_and_wrong_values_are_refused() -> Result<()> {
    let all = yaml::values(&generated::chart(&[
        "--set=certManager.enable=true,prometheus.enable=true,prometheus.alerts=true",
    ])?)?;
    let count = |kind: &str| all.iter().filter(|each| each["kind"] == kind).count();
    assert_eq!(["Issuer", "Certificate", "ServiceMonitor", "PrometheusRule", "Secret"].map(count), [1, 2, 1, 1, 0]);
    for (values, part) in [
        ("controller.replica=3", "replica"),
        ("controller.featureGates.Typo=true", "Typo"),
        ("image.tag=rs-0.1.0", "this chart is for"),
        ("controller.leaderElection.enable=false", "must be 1"),
    ] {
        assert_mentions(&generated::chart(&["--set", values]).unwrap_err().to_string(), &[part]);
    }
    Ok(())
}

#[test]
fn a_schedulers_permissions_are_granted_only_when_asked_for() -> Result<()> {
    let granted = |values: &str| {
        let all = yaml::values(&generated::chart(&["--set", values])?)?;
        let rules = all.iter().flat_map(|object| items(&object["rules"]));
        anyhow::Ok(rules.filter(|rule| rule["resources"][0] == "podgroups").cloned().collect::<Value>())
    };
    assert_eq!(granted("install=true,controller.featureGates.NotYetKnown=false")?, json!([]));
    for (values, scheduler) in [
        ("gangs.schedulers={Volcano}", GangScheduler::Volcano),
        ("gangs.default=KAI,gangs.schedulers={KAI}", GangScheduler::KAI),
        ("controller.defaultAnnotations.jobset-rs/gang-scheduler=Coscheduling", GangScheduler::Coscheduling),
        ("controller.featureGates.JobSetWorkloadAwareSchedulingAPI=true", GangScheduler::Native),
    ] {
        assert_eq!(granted(values)?, json!(jobset_reconciler::gang_rules(scheduler)), "{values}");
    }
    let values = "gangs.default=KAI,controller.defaultAnnotations.jobset-rs/max-restarts=5,controller.hostNetwork=true";
    assert_mentions(
        &generated::chart(&["--set", values])?,
        &["annotation=jobset-rs/gang-scheduler=KAI", "annotation=jobset-rs/max-restarts=5", "ClusterFirstWithHostNet"],
    );
    Ok(())
}

#[tokio::test]
async fn the_crd_applies_twice_and_helm_upgrades_without_conflict_and_uninstalls_without_loss() -> Result<()> {
    let cluster =
        ClusterSetup { crds: Vec::new(), collects_garbage: false, ..ClusterSetup::without_pods() }.start().await?;
    let call = |program: &str, arguments: &str| tools::output(cluster.command(program)?.args(arguments.split(' ')));
    for _ in 0..2 {
        call("kubectl", "apply -f crds/")?;
    }
    let space = cluster.namespace("default").await?;
    let system = cluster.namespace(SYSTEM).await?;
    eventually("the CRD", async || Ok(space.create(&jobset("js", [stage("w", 1)])).await?)).await?;
    call("kubectl", "label namespace jobset-system pod-security.kubernetes.io/enforce=restricted")?;
    call("helm", "install jobset deploy/chart -n jobset-system")?;

    let deployment = system.api.get("/apis/apps/v1/namespaces/jobset-system/deployments/jobset-controller").await?;
    system
        .create(
            &deployment["spec"]["template"]
                .clone()
                .with("/apiVersion", "v1")
                .with("/kind", "Pod")
                .with("/metadata/name", "restricted"),
        )
        .await?;
    let config = yaml::values(text(
        &system.get("ConfigMap", "jobset-controller-config").await?["data"]["controller_manager_config.yaml"],
    ))?;
    let kubeconfig = Some(cluster.kubeconfig_for(&account_token(&system, "jobset-controller").await?, cluster.port)?);
    let config =
        config[0].as_object().unwrap().clone().into_iter().filter(|(_, section)| section.is_object()).collect();
    let _controller = ControllerSetup { kubeconfig, config, registers_webhooks: false, ..ControllerSetup::ours()? }
        .start(&cluster)
        .await?;
    space.await_status("js", "/phase", "Pending").await?;
    assert_mentions(
        &call("kubectl", "get jobsets -o wide --field-selector status.phase=Pending")?,
        &["PHASE", "not ready: js-w-0"],
    );

    let issued = system.get("Secret", "jobset-webhook-server-cert").await?["data"].take();
    call("helm", "upgrade jobset deploy/chart -n jobset-system --set controller.replicas=3")?;
    assert!(
        issued["tls.crt"].is_string() && system.get("Secret", "jobset-webhook-server-cert").await?["data"] == issued
    );
    call("helm", "uninstall jobset -n jobset-system")?;
    assert_eq!(space.names("JobSet").await?, ["js"]);
    assert_mentions(
        &call("kubectl", "apply --server-side --force-conflicts -k deploy")?,
        &["deployment.apps/jobset-controller-manager"],
    );
    Ok(())
}
