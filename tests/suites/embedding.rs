//! The reconciler as a library.

use jobset_reconciler::{Agents, BuildError, Reconciler, WriteBudget};
use jobset_runtime::{Certificate, Tls};

use crate::common::*;

#[tokio::test]
async fn reconcilers_in_one_process_and_the_clusters_own_keep_to_their_jobsets() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("embedded").await?;
    let token = grant(&space, "operator", json!(jobset_reconciler::namespaced_rules())).await?;
    let client = cluster.api_as(&token).await?.client;
    let registries = [prometheus::Registry::new(), prometheus::Registry::new()];
    let builder = |name: &str, registry| {
        Reconciler::builder(client.clone()).namespaces(["embedded"]).managed_by(name).metrics(registry)
    };
    let one = builder("example.com/one", &registries[0]).build()?;
    let two = builder("example.com/two", &registries[1]).label_selector("team=vision").build()?;
    let readiness = one.readiness();
    assert!(!readiness.is_ready());

    let (testing, ended) = tokio::sync::watch::channel(());
    let shutdown = async || ended.clone().changed().await;
    let test = async {
        let _testing = testing;
        let managed = |name, manager: &str| jobset(name, [stage("w", 1)]).with("/spec/managedBy", manager);
        space.create(&managed("unselected", "example.com/two")).await?;
        for object in [
            managed("one", "example.com/one"),
            managed("two", "example.com/two").with("/metadata/labels/team", "vision"),
            managed("own", keys::CONTROLLER_NAME),
        ] {
            space.create(&object).await?;
        }
        for name in ["one", "two", "own"] {
            space.await_status(name, "/phase", "Completed").await?;
        }
        pause(500).await;
        holds(readiness.is_ready())
    };
    tokio::join!(test, one.run(shutdown()), two.run(shutdown())).0?;
    assert_eq!(space.names("Job").await?, ["one-w-0", "own-w-0", "two-w-0"]);
    assert!(
        cluster
            .audit("embedded")?
            .iter()
            .all(|record| record.code != 403 && (record.verb != "create" || record.code == 201))
    );
    for (registry, name) in registries.iter().zip(["one", "two"]) {
        let scraped = prometheus::TextEncoder::new().encode_to_string(&registry.gather())?;
        let ended: Vec<&str> = scraped.lines().filter(|line| line.starts_with("jobset_completed_total")).collect();
        assert_eq!(ended, [format!(r#"jobset_completed_total{{jobset_name="{name}",namespace="embedded"}} 1"#)]);
    }
    Ok(())
}

#[tokio::test]
async fn an_operator_supervises_a_run_through_the_route_that_it_serves() -> Result<()> {
    const MANAGER: &str = "example.com/supervisor";
    let cluster = installed().await.0;
    let space = space("embedded-supervision").await?;
    let client = space.api.client.clone();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let certificate = Certificate::default();
    certificate.set(&std::fs::read(cluster.file("tls.crt"))?, &std::fs::read(cluster.file("tls.key"))?)?;

    let agents = Agents::new("example.com/agent:1", format!("https://{}", listener.local_addr()?));
    agents.set_authority(&std::fs::read_to_string(cluster.file("ca.crt"))?);
    let builder = Reconciler::builder(client.clone()).namespaces([&space.name]).managed_by(MANAGER);
    let reconciler = builder.agents(&agents).build()?;
    let routes = jobset_webhook::routes(client.clone(), jobset_api::Config::default()).merge(agents.routes(client));

    let trainers = stage("w", 2).simulating(simulate::FAULTS, "crash").simulating(simulate::STEPS, "30");
    let run = supervised("js", [trainers]).annotated(keys::MAX_RESTARTS, "1").with("/spec/managedBy", MANAGER);
    space.create(&run).await?;
    let never = std::future::pending::<()>;
    let status = tokio::select! {
        status = space.await_status("js", "/phase", "Completed") => status?,
        served = jobset_runtime::serve(listener, Some(Tls::new(certificate)), routes, never()) => panic!("{served:?}"),
        () = reconciler.run(never()) => panic!("the reconciler stopped"),
    };
    assert_eq!([&status["restarts"], &status["progress"]["step"]], [1, 30]);
    assert_mentions(text(&status["attempts"][0]["message"]), &["ValueError: corrupt sample"]);
    assert_eq!(space.names("Pod").await?.len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_wrong_setting_is_named() -> Result<()> {
    let client = bare().await.api().await?.client;
    let mut budget = WriteBudget::default();
    budget.per_second = f64::NAN;
    let builder = || Reconciler::builder(client.clone());
    for (builder, name) in [
        (builder().namespaces([""; 0]), "namespaces"),
        (builder().namespaces(["a/b"]), "namespaces"),
        (builder().managed_by("mine"), "managed_by"),
        (builder().write_budget(budget), "write_budget"),
    ] {
        assert!(matches!(builder.build(), Err(BuildError::Invalid { setting, .. }) if setting == name), "{name}");
    }
    let registry = prometheus::Registry::new();
    builder().metrics(&registry).build()?;
    assert!(matches!(builder().metrics(&registry).build(), Err(BuildError::Metrics(_))));
    Ok(())
}

#[test]
fn the_api_crate_needs_no_client_or_runtime() -> Result<()> {
    let tree = tools::output(tools::cargo().args(["tree", "--package=jobset-api", "--edges=normal", "--prefix=none"]))?;
    assert!(
        tree.contains("k8s-openapi") && !["tokio", "hyper", "rustls", "kube "].iter().any(|name| tree.contains(name)),
        "{tree}"
    );
    Ok(())
}
