//! Admission, as the API server's clients meet it.

use crate::common::*;

fn fields(error: &kube::Error) -> Vec<&str> {
    let status = status_of(error).unwrap();
    assert_eq!((status.code, status.reason.as_str()), (422, "Invalid"), "{error}");
    status.details.iter().flat_map(|details| &details.causes).map(|cause| cause.field.as_str()).collect()
}

#[tokio::test]
async fn a_refusal_is_invalid_and_lists_every_cause() -> Result<()> {
    let space = space("causes").await?;
    let faulty = jobset("js", [stage("a", 1), stage("b", 1).after(&[("b", "Ready")])])
        .with("/spec/successPolicy", json!({"operator": "All", "targetReplicatedJobs": ["c"]}))
        .annotated(keys::SUSPEND_POLICY, "Drop");
    let error = space.create(&faulty).await.unwrap_err();
    let expected = [
        "metadata.annotations[jobset-rs/suspend-policy]",
        "spec.replicatedJobs[1].dependsOn[0].name",
        "spec.successPolicy.targetReplicatedJobs[0]",
    ];
    assert_eq!(fields(&error), expected);
    assert_mentions(&error.to_string(), &["KeepJobs, DeleteJobs"]);
    Ok(())
}

#[tokio::test]
async fn a_change_names_its_field_and_metadata_alone_always_passes() -> Result<()> {
    let space = space("immutable").await?;
    space.create(&jobset("js", [manual_stage("a", 1), manual_stage("b", 1).after(&[("a", "Ready")])])).await?;
    for (pointer, value, field) in [
        (
            "0/template/spec/template/spec/containers/0/image",
            json!("other"),
            "0].template.spec.template.spec.containers[0].image",
        ),
        (
            "0/template/spec/template/spec/nodeSelector",
            json!({"a": "b"}),
            "0].template.spec.template.spec.nodeSelector[a]",
        ),
        ("1/dependsOn", Value::Null, "1].dependsOn"),
    ] {
        let patch = json!([{"op": "add", "path": format!("/spec/replicatedJobs/{pointer}"), "value": value}]);
        assert_eq!(
            fields(&space.patch("JobSet", "js", &patch).await.unwrap_err()),
            [format!("spec.replicatedJobs[{field}")]
        );
    }
    assert_eq!(space.patch("JobSet", "js", &json!({}).annotated("note", "fine")).await?["metadata"]["generation"], 1);
    Ok(())
}

#[tokio::test]
async fn applying_an_unchanged_file_again_changes_nothing() -> Result<()> {
    let cluster = installed().await.0;
    let pod = json!({"containers": [{"name": "main", "image": "busybox", "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}]});
    let file = jobset("js", [json!({"name": "w", "template": {"spec": {"template": {"spec": pod}}}})])
        .with("/spec/failurePolicy/rules", json!([{"action": "FailJobSet"}]));
    for server_side in [false, true] {
        let space = space(&format!("reapply-{server_side}")).await?;
        // The API server's own apply refuses a bare float before any webhook sees it.
        let file = if server_side { file.to_string().replace("0.5", "\"0.5\"") } else { file.to_string() };
        for _ in 0..2 {
            let mut kubectl = cluster.command("kubectl")?;
            kubectl.args(["apply", "-n", &space.name, &format!("--server-side={server_side}"), "-f", "-"]);
            let ran = run(kubectl, file.clone()).await;
            assert_eq!(ran.code, 0, "{}", ran.text);
        }
        assert_eq!(space.get("JobSet", "js").await?["metadata"]["generation"], 1);
    }
    Ok(())
}

#[tokio::test]
async fn lint_agrees_with_the_api_server() -> Result<()> {
    let space = space("agree").await?;
    let base = read("examples/depends-on.yaml")?.remove(0);
    let mut refused = 0;
    let pointers = "/metadata/name /spec/suspend /spec/managedBy /spec/ttlSecondsAfterFinished /spec/activeDeadlineSeconds /spec/typo \
        /spec/network/subdomain /spec/startupPolicy/startupPolicyOrder /spec/failurePolicy/maxRestarts /spec/coordinator/replicatedJob \
        /spec/replicatedJobs/0/replicas /spec/replicatedJobs/0/groupName /spec/replicatedJobs/1/name /spec/replicatedJobs/2/dependsOn/0/name \
        /spec/replicatedJobs/2/template/spec/completions /spec/replicatedJobs/0/template/spec/template/spec/containers/0/resources/limits/cpu";
    let values =
        json!([true, -1, 0, 99_998, 99_999, 0.5, "worker", "launcher", "InOrder", "a.io/b", "x".repeat(60), [], {}]);
    let gates = jobset_api::FeatureGates::default().with_named("AllAlpha", true)?;
    for (pointer, value) in
        pointers.split_whitespace().flat_map(|pointer| items(&values).iter().map(move |value| (pointer, value)))
    {
        let manifest = base.clone().with(pointer, value.clone());
        let reply = space.api.post(&(space.path("JobSet") + "?dryRun=All&fieldValidation=Strict"), &manifest).await;
        let verdict = jobset_webhook::lint(&mut manifest.clone(), gates);
        refused += i32::from(reply.is_err());
        assert_eq!(verdict.is_accepted(), reply.is_ok(), "{pointer} = {value}: {verdict:?}, {:?}", reply.err());
    }
    assert!((100..190).contains(&refused), "{refused}");
    Ok(())
}

#[tokio::test]
async fn the_webhook_can_run_without_the_reconciler() -> Result<()> {
    let cluster = bare().await;
    let mut setup = ControllerSetup { registers_webhooks: false, ..ControllerSetup::ours()? };
    setup.flags.push("--controllers=false".to_owned());
    let controller = setup.start(cluster).await?;
    let space = cluster.namespace("webhook-only").await?;
    space.create(&jobset("js", [stage("w", 1)])).await?;
    assert!(crate::bad_requests::is_answered(&direct(cluster, controller.webhook_port, None)?).await?);
    pause(1000).await;
    assert!(space.names("Job").await?.is_empty());
    Ok(())
}

/// Trainer applies a JobSet in this way, first with Kueue's labels and then without them.
#[tokio::test]
async fn an_apply_may_take_the_last_entry_out_of_an_object() -> Result<()> {
    let space = space("emptied").await?;
    let apply = async |metadata: Value, suspend: bool| {
        let stage =
            stage("w", 1).with("/template/spec/completionMode", "Indexed").with_pod("/spec/restartPolicy", "Never");
        let object = jobset("js", [stage.with_pod("/metadata", metadata)]).with("/spec/suspend", suspend);
        space.api.apply(&object.with("/metadata/namespace", &*space.name)).await
    };
    apply(json!({}), true).await?;
    apply(json!({"labels": {"queue": "a"}}), false).await?;
    assert_eq!(apply(json!({}), true).await?["spec"]["suspend"], true);
    Ok(())
}
