//! `cargo xtask alerts`: the chart's alert rules and dashboard, under `promtool`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use jobset_syntax::json::items;
use jobset_syntax::yaml;
use jobset_testkit::{generated, tools};
use serde_json::{Value, json};

pub fn run(promtool: &Path) -> Result<()> {
    let objects = yaml::values(&generated::chart(&["--set=prometheus.alerts=true"])?)?;
    let alerts = objects.iter().find(|object| object["kind"] == "PrometheusRule").context("the chart has no alerts")?;
    let folder = tempfile::tempdir()?;
    let file = |name: &str| folder.path().join(name);

    fs::write(file("rules.yaml"), alerts["spec"].to_string())?;
    fs::copy(tools::root().join("tests/alerts.yaml"), file("tests.yaml"))?;
    tools::run(Command::new(promtool).args(["test", "rules"]).arg(file("tests.yaml")))?;

    fs::write(file("dashboard.yaml"), dashboard_as_rules()?.to_string())?;
    tools::run(Command::new(promtool).args(["check", "rules"]).arg(file("dashboard.yaml")))
}

/// `promtool` checks a query only as part of a rule.
fn dashboard_as_rules() -> Result<Value> {
    let dashboard: Value = serde_json::from_slice(&fs::read(tools::root().join("deploy/chart/dashboard.json"))?)?;
    let queries = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"]));
    let rule = |(index, query): (usize, &Value)| json!({"record": format!("query_{index}"), "expr": query["expr"]});
    Ok(json!({"groups": [{"name": "dashboard", "rules": queries.enumerate().map(rule).collect::<Value>()}]}))
}
