//! The real agent and the controller's barrier. The test restarts the agents, as a kubelet would.

use jobset_testkit::{Process, free_port};

use crate::common::*;

#[tokio::test]
async fn a_wrapper_and_a_sidecar_start_together_and_restart_together() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("agents").await?;
    let mut objects = read("examples/in-place-restart.yaml")?;
    let endless = endless(objects[3]["spec"]["replicatedJobs"][0].take());
    objects[3]["spec"]["replicatedJobs"][0] = endless;
    for object in &objects {
        space.create(object).await?;
    }
    let pods = await_pods(&space, "Running", 2).await?;
    let kubeconfig = cluster.kubeconfig_for(&account_token(&space, "in-place").await?, cluster.port)?;
    let config: Value = serde_json::from_slice(&std::fs::read(&kubeconfig)?)?;
    std::fs::write(&kubeconfig, config.with("/contexts/0/context/namespace", "agents").to_string())?;
    let agent = |index: usize, variable: &str, value: &str| {
        let mut command = program("jobset-agent");
        command
            .env("KUBECONFIG", &kubeconfig)
            .env("JOBSET_NAME", "in-place")
            .env("POD_NAME", text(&pods[index]["metadata"]["name"]));
        cluster.spawn(
            &format!("agent-{}", fastrand::u32(..)),
            command.env("IN_PLACE_RESTART_EXIT_CODE", "42").env(variable, value),
        )
    };
    let port = free_port();
    let is_down = async || {
        let client =
            jobset_runtime::client(kube::Config::new(format!("http://127.0.0.1:{port}").parse()?), "test", None)?;
        holds(exchange(&client, http::Request::get("/barrier-is-down"), "").await?.0 == 200)
    };
    let printed =
        async |process: &Process, part: &str| eventually(part, async || holds(process.log().contains(part))).await;

    let mut sidecar = agent(0, "STARTUP_PROBE_PORT", &port.to_string())?;
    space.await_message("in-place", "waiting for all 2 pods to reach in-place attempt 0").await?;
    assert!(is_down().await.is_err());
    assert_eq!(agent(1, "WORKER_COMMAND", "exit 7")?.exit().await?.code(), Some(7));
    eventually("the probe to pass", is_down).await?;

    let mut wrapper = agent(1, "WORKER_COMMAND", "trap 'echo saving; exit 5' TERM; echo working; sleep 600 & wait")?;
    assert_eq!(sidecar.exit().await?.code(), Some(42));
    assert!(!wrapper.log().contains("working"));
    let _sidecar = agent(0, "STARTUP_PROBE_PORT", &port.to_string())?;
    printed(&wrapper, "working").await?;
    assert_eq!(space.await_status("in-place", "/currentInPlaceRestartAttempt", 1).await?["restarts"], 0);
    wrapper.signal("TERM")?;
    assert_eq!((wrapper.exit().await?.code(), wrapper.log().contains("saving")), (Some(5), true));
    Ok(())
}

#[tokio::test]
async fn a_missing_variable_is_named() {
    let ran = run(program("jobset-agent"), "").await;
    assert_eq!((ran.code, ran.text.contains("JOBSET_NAME must be set")), (1, true), "{ran:?}");
}
