//! A claim that is on its way out, or that has another JobSet's name.

use crate::common::*;

pub fn mounting(stage: Value, volume: &str) -> Value {
    stage.with_pod("/spec/containers/0/volumeMounts", json!([{"name": volume, "mountPath": "/data"}]))
}

pub fn with_claim(jobset: Value, volume: &str, when_deleted: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
    let templates = json!([{"metadata": {"name": volume}, "spec": spec}]);
    jobset.with(
        "/spec/volumeClaimPolicies",
        json!([{"templates": templates, "retentionPolicy": {"whenDeleted": when_deleted}}]),
    )
}

fn claiming(name: &str, volume: &str, when_deleted: &str) -> Value {
    with_claim(jobset(name, [mounting(manual_stage("w", 1), volume)]), volume, when_deleted)
}

/// Deletes the JobSet `js`, while a finalizer keeps its claim.
async fn leave_a_claim_terminating(space: &Space) -> Result<()> {
    space.patch("PersistentVolumeClaim", "data-js", &json!({"metadata": {"finalizers": ["example.com/hold"]}})).await?;
    space.delete("JobSet", "js").await?;
    Ok(())
}

#[tokio::test]
async fn admission_says_why_a_claim_cannot_be_had() -> Result<()> {
    let space = space("claim-names").await?;
    let refusal = async |object: Value| space.create(&object).await.unwrap_err().to_string();
    space.create(&claiming("js", "data", "Delete")).await?;
    space.create(&claiming("a-b", "data", "Retain")).await?;
    space.await_names("PersistentVolumeClaim", &["data-a-b", "data-js"]).await?;
    assert_mentions(&refusal(claiming("b", "data-a", "Retain")).await, &["was made for the JobSet a-b"]);
    assert_mentions(&refusal(claiming("js", "data", "Delete")).await, &["AlreadyExists"]);

    leave_a_claim_terminating(&space).await?;
    for when_deleted in ["Delete", "Retain"] {
        let said = refusal(claiming("js", "data", when_deleted)).await;
        assert!(said.contains("data-js is still being deleted") && !said.contains("Retain"), "{said}");
    }
    Ok(())
}

#[tokio::test]
async fn with_no_admission_the_jobset_waits_and_says_why() -> Result<()> {
    let cluster = bare().await;
    let _controller = scoped("claim-waits")?.start(cluster).await?;
    let space = cluster.namespace("claim-waits").await?;
    space.create(&claiming("js", "data", "Delete")).await?;
    space.create(&claiming("a-b", "data", "Retain")).await?;
    space.await_names("Job", &["a-b-w-0", "js-w-0"]).await?;
    space.create(&claiming("b", "data-a", "Retain")).await?;
    space.await_message("b", "was made for the JobSet a-b").await?;

    leave_a_claim_terminating(&space).await?;
    space.await_names("Job", &["a-b-w-0"]).await?;
    space.create(&claiming("js", "data", "Delete")).await?;
    space.await_message("js", "data-js is still being deleted").await?;
    assert_eq!(space.names("Job").await?, ["a-b-w-0"]);
    space.patch("PersistentVolumeClaim", "data-js", &json!({"metadata": {"finalizers": null}})).await?;
    space.await_names("Job", &["a-b-w-0", "js-w-0"]).await
}
