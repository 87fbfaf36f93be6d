//! What earlier releases stored carries on under this controller.
//!
//! Each file in `tests/stored/` has one release's objects as the API server returned them, without `managedFields`.

use futures::SinkExt;
use jobset_agent_core::protocol::{Command, Launch};
use jobset_testkit::{AgentConnection, Dialer, agent_token};
use k8s_openapi::jiff::Timestamp;

use crate::common::*;

/// Creates the objects with their statuses, under the UIDs that this cluster gives, and as if they were stored just now.
async fn restore(space: &Space, release: &str) -> Result<()> {
    let mut stored = std::fs::read_to_string(tools::root().join(format!("tests/stored/{release}.json")))?;
    let field = |stored: &str, pointer: &str| serde_json::from_str::<Value>(stored).unwrap().pointer(pointer).cloned();
    let backing_off_since = field(&stored, "/0/status/recovery/backoffSince").unwrap();
    stored = stored.replace(text(&backing_off_since), &format!("{:.6}", Timestamp::now()));
    for position in 0.. {
        let Some(mut object) = field(&stored, &format!("/{position}")) else { break };
        let uid = object["metadata"]["uid"].take();
        object = object.with("/metadata/namespace", &*space.name).with("/metadata/resourceVersion", Value::Null);
        let was_deleted = !object["metadata"]["deletionTimestamp"].take().is_null();
        if object["kind"] == "Job" {
            object["spec"]["manualSelector"] = true.into();
        }
        let created = space.create(&object).await?;
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        space.patch(kind, &format!("{name}/status"), &json!({"status": object["status"]})).await?;
        if was_deleted {
            space.delete(kind, name).await?;
        }
        stored = stored.replace(text(&uid), text(&created["metadata"]["uid"]));
    }
    Ok(())
}

#[tokio::test]
async fn jobsets_of_the_first_release_carry_on_from_a_restart_a_back_off_and_a_suspension() -> Result<()> {
    let cluster = bare().await;
    let space = cluster.namespace("stored").await?;
    restore(&space, "0.1.0").await?;
    let suspended_job = space.get("Job", "suspended-a-0").await?["metadata"]["uid"].take();
    let _controller = scoped(&space.name)?.start(cluster).await?;

    space.suspend("suspended", false).await?;
    space.await_field("Job", "suspended-a-0", "/spec/suspend", false).await?;
    assert_eq!(space.get("Job", "suspended-a-0").await?["metadata"]["uid"], suspended_job);
    space.patch("Job", "restarting-a-1", &json!({"metadata": {"finalizers": null}})).await?;
    await_attempt(&space, "restarting-a-1", 1).await?;

    let status = space.await_status("backing-off", "/reason", "BackingOff").await?;
    assert!(space.get("Job", "backing-off-a-0").await.is_err(), "{status}");
    space.patch("JobSet", "backing-off", &json!({}).annotated(keys::RESTART_BACKOFF, "1s")).await?;
    await_attempt(&space, "backing-off-a-0", 2).await?;

    for job in ["suspended-a-0", "restarting-a-0", "restarting-a-1", "backing-off-a-0"] {
        space.set_job(job, "succeeded").await?;
    }
    for (name, restarts) in [("suspended", 0), ("restarting", 1), ("backing-off", 2)] {
        let status = space.await_status(name, "/phase", "Completed").await?;
        assert_eq!([&status["restarts"], &json!(items(&status["attempts"]).len() - 1)], [restarts; 2], "{status}");
    }
    Ok(())
}

/// Sends a report in the words of 6e39fcd's agent, which has heard of attempt 1.
async fn report(agent: &mut AgentConnection, state: &str) -> Result<()> {
    let round = r#"{"attempt":1,"of_job":0}"#;
    Ok(agent.0.send(format!(r#"{{"round":{round},"state":{state},"leaving":null,"earlier_step":[0,5]}}"#)).await?)
}

async fn await_launch(agent: &mut AgentConnection) -> Result<Launch> {
    loop {
        if let Command::Run(launch) = agent.order().await.context("the controller hung up")?.command {
            return Ok(launch);
        }
    }
}

/// Rank 1 had crashed, and rank 0 was still saving, when these objects were read.
#[tokio::test]
async fn a_supervised_restart_of_6e39fcd_ends_in_the_same_pods_with_their_old_agents() -> Result<()> {
    let cluster = bare().await;
    let space = cluster.namespace("stored-supervised").await?;
    restore(&space, "6e39fcd").await?;
    let (jobs, pods) = (space.list("Job").await?, space.list("Pod").await?);
    let mut setup = ControllerSetup { registers_webhooks: false, ..ControllerSetup::ours()? };
    setup.flags.push(format!("--namespaces={}", space.name));
    let controller = setup.start(cluster).await?;
    let dialer = Dialer::new(cluster, controller.webhook_port)?;
    let mut agents = Vec::new();
    for pod in &pods {
        let token = agent_token(&space.api, pod).await?;
        agents.push(eventually("a connection", async || dialer.connect(&token).await).await?);
    }

    report(&mut agents[0], r#"{"Stopping":{"attempt":0,"is_stuck":false}}"#).await?;
    report(&mut agents[1], r#""Waiting""#).await?;
    let too_soon = tokio::time::timeout(std::time::Duration::from_secs(2), await_launch(&mut agents[1])).await;
    assert!(too_soon.is_err(), "rank 1 started beside the old worker of rank 0");

    report(&mut agents[0], r#""Waiting""#).await?;
    for (rank, agent) in (0..).zip(&mut agents) {
        let launch = await_launch(agent).await?;
        assert_eq!((launch.rank, launch.membership.world_size), (rank, 2));
        let cast = json!({"world_size": 2, "newest_pod": launch.membership.newest_pod});
        let progress = json!({"at": 0, "step": 6, "total": null, "first": [6, 0], "metrics": {}});
        let work = json!({"cast": cast, "started": 1, "last_output": 0, "progress": progress, "has_stopped_process": false, "exit": null});
        report(agent, &json!({"Started": work}).to_string()).await?;
    }
    let status = space.await_status("js", "/phase", "Running").await?;
    let counts = [&status["restarts"], &status["restartsCountTowardsMax"], &status["attempts"][0]["exitCode"]];
    assert_eq!(counts, [1, 1, 1], "{status}");
    for job in &jobs {
        let label = "/metadata/labels/jobset.sigs.k8s.io~1restart-attempt";
        let current = space.await_field("Job", text(&job["metadata"]["name"]), label, "1").await?;
        assert_eq!(current["metadata"]["uid"], job["metadata"]["uid"]);
    }
    assert_eq!(space.names("Pod").await?.len(), pods.len());
    Ok(())
}
