//! What release 0.1.0 stored carries on under this controller.
//!
//! `tests/stored/0.1.0.json` has that release's JobSets and Jobs as the API server returned them, without `managedFields`.

use k8s_openapi::jiff::Timestamp;

use crate::common::*;

/// Creates the objects with their statuses, under the UIDs that this cluster gives, and as if they were stored just now.
async fn restore(space: &Space) -> Result<()> {
    let mut stored = std::fs::read_to_string(tools::root().join("tests/stored/0.1.0.json"))?;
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
    restore(&space).await?;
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
