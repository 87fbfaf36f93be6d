//! Swapping controllers under JobSets in every state.
//!
//! `JOBSET_PEER` names another controller's binary. Without it, ours plays both parts, and a CRD
//! without our fields makes it store what upstream would.

use std::collections::BTreeMap;

use crate::common::*;

async fn uids(space: &Space) -> Result<BTreeMap<String, Value>> {
    Ok(space
        .list("Job")
        .await?
        .into_iter()
        .map(|mut job| (text(&job["metadata"]["name"]).to_owned(), job["metadata"]["uid"].take()))
        .collect())
}

async fn set_up(space: &Space) -> Result<()> {
    let chain = [stage("a", 1), stage("b", 1).after(&[("a", "Complete")])];
    for object in [
        jobset("running", [stage("a", 1)]),
        jobset("waiting", chain),
        jobset("suspended", [stage("a", 1)]).with("/spec/suspend", true),
        jobset("restarting", [stage("a", 2)]).with("/spec/failurePolicy/maxRestarts", 3),
        jobset("finished", [stage("a", 1)]),
    ] {
        space.create(&object).await?;
    }
    for (job, state) in
        [("running-a-0", "ready"), ("waiting-a-0", "ready"), ("finished-a-0", "succeeded"), ("restarting-a-1", "ready")]
    {
        space.set_job(job, state).await?;
    }
    // The finalizer holds the restart half way.
    space.patch("Job", "restarting-a-1", &json!({"metadata": {"finalizers": ["example.com/hold"]}})).await?;
    space.set_job("restarting-a-0", "failed").await?;
    space.await_status("restarting", "/restarts", 1).await?;
    let deleting =
        async || holds(space.get("Job", "restarting-a-1").await?["metadata"]["deletionTimestamp"].is_string());
    eventually("the old Job's deletion", deleting).await?;
    space.await_status("suspended", "/replicatedJobsStatus/0/suspended", 1).await?;
    space.await_status("finished", "/terminalState", "Completed").await.map(drop)
}

async fn carry_on(space: &Space, mut before: BTreeMap<String, Value>) -> Result<()> {
    space.patch("Job", "restarting-a-1", &json!({"metadata": {"finalizers": null}})).await?;
    space.suspend("suspended", false).await?;
    space.await_field("Job", "suspended-a-0", "/spec/suspend", false).await?;
    assert!(space.get("Job", "waiting-b-0").await.is_err());
    for job in ["restarting-a-0", "restarting-a-1"] {
        let attempt = await_attempt(space, job, 1).await?;
        // Only the old attempt's Jobs may have been replaced.
        before.entry(job.to_owned()).or_insert(attempt["metadata"]["uid"].clone());
    }
    for job in ["running-a-0", "waiting-a-0", "waiting-b-0", "suspended-a-0", "restarting-a-0", "restarting-a-1"] {
        space.set_job(job, "succeeded").await?;
    }
    for name in ["running", "waiting", "suspended", "restarting", "finished"] {
        assert_eq!(
            space.await_status(name, "/terminalState", "Completed").await?["restarts"],
            i32::from(name == "restarting")
        );
    }
    let mut after = uids(space).await?;
    after.remove("waiting-b-0");
    assert_eq!(after, before);
    Ok(())
}

#[tokio::test]
async fn every_state_carries_on_through_a_takeover_and_a_rollback() -> Result<()> {
    let peer = std::env::var_os("JOBSET_PEER");
    let theirs = (
        peer.clone().map_or_else(ControllerSetup::ours, |binary| Ok(ControllerSetup::of(binary)))?,
        crd_without_our_status(),
    );
    let ours = (ControllerSetup::ours()?, jobset_api::crd());
    let cluster = ClusterSetup { crds: vec![theirs.1.clone()], ..ClusterSetup::without_pods() }.start().await?;
    let mut controller = theirs.0.start(&cluster).await?;
    for (namespace, (next, crd)) in [("takeover", &ours), ("rollback", &theirs)] {
        let space = cluster.namespace(namespace).await?;
        set_up(&space).await?;
        drop(controller);
        let mut before = BTreeMap::new();
        for job in space.list("Job").await?.iter().filter(|job| job["metadata"]["deletionTimestamp"].is_null()) {
            let name = text(&job["metadata"]["name"]);
            let attempt = &job["metadata"]["labels"][keys::RESTART_ATTEMPT];
            before.extend(
                (!name.starts_with("restarting") || attempt == "1")
                    .then(|| (name.to_owned(), job["metadata"]["uid"].clone())),
            );
            if peer.is_none() && namespace == "takeover" {
                space
                    .patch("Job", name, &json!({"metadata": {"annotations": {"jobset-rs/from-template": null}}}))
                    .await?;
            }
        }
        cluster.install_crd(crd).await?;
        let probe = async || {
            Ok(space.patch("JobSet", "running/status?dryRun=All", &json!({"status": {"phase": "Running"}})).await?)
        };
        let in_force = async || {
            probe().await.and_then(|reply| holds(reply["status"]["phase"].is_string() == (namespace == "takeover")))
        };
        eventually("the new schema", in_force).await?;
        controller = next.start(&cluster).await?;
        if namespace == "takeover" {
            for (name, phase) in [
                ("running", "Running"),
                ("suspended", "Suspended"),
                ("restarting", "Restarting"),
                ("finished", "Completed"),
            ] {
                space.await_status(name, "/phase", phase).await?;
            }
        }
        carry_on(&space, before).await?;
    }
    if peer.is_none() {
        pause(1000).await;
        let written = cluster.audit("rollback")?.iter().filter(|record| record.is_write()).count();
        pause(2000).await;
        assert_eq!(
            cluster.audit("rollback")?.iter().filter(|record| record.is_write()).count(),
            written,
            "dropped fields are written again"
        );
        assert_eq!(controller.process.log().matches("the installed CRD drops status fields").count(), 1);
    }
    Ok(())
}
