//! The recipes' conditions, against statuses that the controller wrote.

use crate::common::*;

/// Argo Workflows reads its conditions as label selectors, so the API server can judge them.
async fn argo_matches(space: &Space, status: &Value, selector: &Value) -> Result<bool> {
    let fields = ["phase", "totalJobs", "readyJobs", "succeededJobs", "failedJobs"];
    let labels: Value = fields
        .into_iter()
        .map(|field| (format!("status.{field}"), status[field].to_string().replace('"', "")))
        .collect();
    space.api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "status", "namespace": space.name, "labels": labels}})).await?;
    let maps = kube::Api::<k8s_openapi::api::core::v1::ConfigMap>::namespaced(space.api.client.clone(), &space.name);
    Ok(!maps.list(&kube::api::ListParams::default().labels(text(selector))).await?.items.is_empty())
}

fn argocd_health(object: &Value) -> Result<String> {
    let lua = mlua::Lua::new();
    let script =
        read("examples/recipes/argocd-health.yaml")?[0]["data"].as_object().unwrap().values().next().cloned().unwrap();
    let health = || {
        lua.globals().set("obj", mlua::LuaSerdeExt::to_value(&lua, object)?)?;
        lua.load(text(&script)).eval::<mlua::Table>()?.get::<String>("status")
    };
    health().map_err(|error| anyhow::anyhow!("{error}"))
}

fn flux_holds(object: &Value, name: &str) -> Result<bool> {
    let expression = read("examples/recipes/flux-health.yaml")?[0]["spec"]["healthCheckExprs"][0][name].take();
    let mut context = cel::Context::default();
    for (field, value) in jobset_syntax::json::fields(object) {
        context.add_variable(field.as_str(), value)?;
    }
    Ok(cel::Program::compile(text(&expression)).unwrap().execute(&context)? == cel::Value::Bool(true))
}

#[tokio::test]
async fn each_tool_reads_each_phase_rightly() -> Result<()> {
    let space = space("recipes").await?;
    let step = read("examples/recipes/argo-workflow.yaml")?[0]["spec"]["templates"][0]["resource"].take();
    let check = async |name: &str, phase: &str, health: &str| {
        let object = space.await_field("JobSet", name, "/status/phase", phase).await?;
        let status = &object["status"];
        let ends = [phase == "Completed", phase == "Failed"];
        assert_eq!(
            [
                argo_matches(&space, status, &step["successCondition"]).await?,
                argo_matches(&space, status, &step["failureCondition"]).await?
            ],
            ends
        );
        assert!(!flux_holds(&object, "inProgress")?);
        assert_eq!([flux_holds(&object, "current")?, flux_holds(&object, "failed")?], ends);
        assert_eq!(argocd_health(&object)?, health, "{phase}");
        anyhow::Ok(())
    };
    let new = space
        .create(
            &jobset("js", [manual_stage("w", 1)])
                .with("/spec/failurePolicy/maxRestarts", 1)
                .with("/spec/suspend", true),
        )
        .await?;
    assert_eq!(argocd_health(&new)?, "Progressing");
    assert!(flux_holds(&new, "inProgress")?);
    check("js", "Suspended", "Suspended").await?;
    space.suspend("js", false).await?;
    space.await_field("Job", "js-w-0", "/spec/suspend", false).await?;
    check("js", "Pending", "Progressing").await?;
    for (attempt, state, phase, health) in [
        (0, "ready", "Running", "Progressing"),
        (0, "failed", "Restarting", "Progressing"),
        (1, "failed", "Failed", "Degraded"),
    ] {
        await_attempt(&space, "js-w-0", attempt).await?;
        space.set_job("js-w-0", state).await?;
        check("js", phase, health).await?;
    }
    let embedded = space.create(&yaml::values(text(&step["manifest"]))?[0]).await?;
    check(text(&embedded["metadata"]["name"]), "Completed", "Healthy").await
}
