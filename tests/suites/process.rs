//! The controller as a process: start-up, probes, logs and metrics.

use crate::common::*;

async fn scrape(cluster: &Cluster, controller: &Controller, token: Option<&str>) -> Result<(u16, String)> {
    exchange(&direct(cluster, controller.metrics_port, token)?, http::Request::get("/metrics"), "").await
}

#[tokio::test]
async fn metrics_need_an_authorised_token() -> Result<()> {
    let (cluster, controller) = installed().await;
    let stranger = cluster.token("stranger");
    let admin = cluster.token("admin");
    for (token, code) in [(None, 401), (Some("made-up"), 401), (Some(&*stranger), 403), (Some(&*admin), 200)] {
        assert_eq!(scrape(cluster, controller, token).await?.0, code, "{token:?}");
    }
    Ok(())
}

#[tokio::test]
async fn metrics_count_what_happened_and_logs_hold_no_secret() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("metrics").await?;
    let mut setup = scoped("metrics")?;
    setup.flags.push("-zap-log-level=debug".to_owned());
    let controller = setup.start(cluster).await?;
    let admin = cluster.token("admin");
    let with_secret = stage("a", 1).with_pod("/spec/containers/0/env", json!([{"name": "KEY", "value": "hunter2"}]));
    space
        .create(
            &jobset("js", [with_secret.clone(), stage("b", 1).after(&[("a", "Ready")])])
                .with("/spec/failurePolicy/maxRestarts", 1),
        )
        .await?;
    space.set_job("js-a-0", "failed").await?;
    await_attempt(&space, "js-a-0", 1).await?;
    space.set_job("js-a-0", "succeeded").await?;
    space.set_job("js-b-0", "succeeded").await?;
    space.await_status("js", "/phase", "Completed").await?;
    let ended = r#"jobset_completed_total{jobset_name="js",namespace="metrics"} 1"#;
    let series = [
        ended,
        r#"jobset_jobsets{phase="Completed"} 1"#,
        r#"controller_runtime_reconcile_total{controller="jobset",result="success"}"#,
        r#"jobset_api_requests_total{code="201",verb="create"}"#,
        "jobset_dependency_handoff_seconds_count 1",
        "jobset_restart_duration_seconds_count 1",
        "process_resident_memory_bytes",
    ];
    let scraped = async || anyhow::Ok(scrape(cluster, &controller, Some(&admin)).await?.1);
    let has_all = async || {
        scraped().await.and_then(|text| {
            ensure!(series.iter().all(|each| text.contains(each)), "{text}");
            Ok(())
        })
    };
    eventually("every series", has_all).await?;
    space.delete("JobSet", "js").await?;
    eventually("its series to go", async || holds(!scraped().await?.contains(ended))).await?;

    space
        .create(&jobset(
            "bad",
            [with_secret.with_pod("/spec/containers/0/env/0/valueFrom/fieldRef/fieldPath", "metadata.name")],
        ))
        .await?;
    space.await_message("bad", "cannot create Job").await?;
    let log = controller.process.log();
    assert!(["hunter2", &admin, &cluster.token("controller")].iter().all(|secret| !log.contains(secret)), "{log}");
    let lines: Vec<Value> = log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    assert!(lines.iter().any(|line| line["jobset"] == "metrics/js" && line["reason"] == "AllJobsCompleted"));
    Ok(())
}

#[tokio::test]
async fn it_is_not_ready_until_it_can_read_the_cluster() -> Result<()> {
    let cluster = bare().await;
    let kubeconfig = Some(cluster.kubeconfig_for(&cluster.token("stranger"), cluster.port)?);
    let mut controller = ControllerSetup { kubeconfig, ..scoped("unready")? }.spawn(cluster)?;
    eventually("a complaint", async || holds(controller.process.log().contains("is forbidden"))).await?;
    assert_eq!([controller.probe("/healthz").await?, controller.probe("/readyz").await?], [200, 503]);
    controller.process.signal("TERM")?;
    assert!(controller.process.exit().await?.success());
    Ok(())
}

#[tokio::test]
async fn a_wrong_setting_stops_start_up_and_says_where() {
    let file = "apiVersion: config.jobset.x-k8s.io/v1alpha1\nkind: Configuration\nfeatureGates:\n  Teleport: true\n";
    let mut controller = program("jobset-controller");
    controller.args(["-config", "/dev/stdin"]);
    let ran = run(controller, file).await;
    assert_eq!(ran.code, 1);
    assert_mentions(&ran.text, &["/dev/stdin:4:3: featureGates.Teleport", "InPlaceRestart", "RestartJob"]);
}

#[tokio::test]
async fn a_settled_jobset_causes_no_request_and_writes_are_paced() -> Result<()> {
    let cluster = bare().await;
    let space = bare().await.namespace("paced").await?;
    let mut setup = scoped("paced")?;
    setup.flags.extend(["--kube-api-qps=10", "--kube-api-burst=5"].map(String::from));
    let _controller = setup.start(cluster).await?;
    let began = k8s_openapi::jiff::Timestamp::now();
    space.create(&jobset("js", [stage("w", 25)])).await?;
    await_attempt(&space, "js-w-24", 0).await?;
    pause(1000).await;
    let requests = || {
        anyhow::Ok(
            cluster
                .audit("paced")?
                .into_iter()
                .filter(|record| !matches!(&*record.verb, "list" | "watch"))
                .collect::<Vec<_>>(),
        )
    };
    let so_far = requests()?;
    assert_eq!(so_far.len(), 27, "one for each Job, the Service, and one status");
    assert!(so_far[26].at.duration_since(began).as_secs_f64() >= 2.0);
    pause(3000).await;
    assert_eq!(requests()?.len(), 27);
    Ok(())
}
