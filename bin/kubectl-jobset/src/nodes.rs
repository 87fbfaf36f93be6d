//! `nodes`: the unreachable, the unhealthy and the suspect nodes, with the evidence.

use anyhow::{Context, Result, ensure};
use jobset_api::nodes::{HealthRules, NodeFailure, NodeRecord};
use jobset_planner::model::nodes::NodeHealth;
use k8s_openapi::api::core::v1::{ConfigMap, Node};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ListParams, PostParams};
use kube::core::Request;
use kube::{Api, ResourceExt};
use serde::Serialize;
use serde_json::json;

use crate::cli::{Form, NodeOptions};
use crate::cluster::{Cluster, unless_forbidden};
use crate::exit::Exit;
use crate::output::{self, ListWriter};
use crate::table::Table;

const HEADINGS: [&str; 4] = ["NODE", "STATE", "SINCE", "EVIDENCE"];
const JOBSETS_SHOWN: usize = 5;

#[derive(Serialize)]
struct Row {
    node: String,
    /// `Unreachable`, `Unhealthy` or `Suspect`.
    state: &'static str,
    since: Option<Time>,
    evidence: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<NodeFailure>,
}

pub(crate) async fn run(cluster: &Cluster, options: &NodeOptions, form: &Form) -> Result<Exit> {
    // Without a namespace, the record is looked for wherever the controller may be installed.
    let home = cluster.at(options.controller_namespace.as_deref().unwrap_or_default());
    let params = ListParams::default().fields(&format!("metadata.name={}", NodeRecord::NAME));
    let records = home.list(params, Some::<ConfigMap>).await;
    if let Some(node) = &options.clear {
        return clear(cluster, records.context("cannot read the record; try --controller-namespace")?, node).await;
    }

    let records = unless_forbidden(records)?;
    let rules = health_rules(records.as_deref().unwrap_or_default(), options);
    let nodes = unless_forbidden(bad_nodes(cluster, &rules).await)?;
    ensure!(records.is_some() || nodes.is_some(), "you may list neither nodes nor the controller's ConfigMaps");
    if records.is_none() {
        output::warn("you may not list ConfigMaps there, so no suspect is shown; try --controller-namespace");
    } else if nodes.is_none() {
        output::warn("you may not list nodes, so no unhealthy one is shown");
    }
    let (mut rows, node_count) = nodes.unwrap_or_default();
    for stored in records.iter().flatten() {
        rows.extend(suspects(stored, node_count));
    }
    print(&rows, form)?;
    Ok(Exit::Success)
}

/// The controller's own, as its record has them, and those of the command line.
fn health_rules(records: &[ConfigMap], options: &NodeOptions) -> HealthRules {
    let mut rules = options.unhealthy_node.clone();
    if options.default_health_rules {
        rules.extend(records.iter().flat_map(|stored| NodeRecord::read(stored).keeper.health_rules()));
    }
    HealthRules::of(&rules, options.default_health_rules && records.is_empty())
}

/// With the number of all nodes.
async fn bad_nodes(cluster: &Cluster, rules: &HealthRules) -> Result<(Vec<Row>, usize)> {
    let mut rows = Vec::new();
    let mut count = 0;
    let add = |node: Node| {
        count += 1;
        let NodeHealth { unhealthy, unreachable } = NodeHealth::of(&node, rules);
        let row = |state, since: Option<Timestamp>, evidence| Row {
            node: node.name_any(),
            state,
            since: since.map(Time),
            evidence,
            failures: Vec::new(),
        };
        let silence = "its kubelet has stopped answering";
        rows.extend(unreachable.map(|node| row("Unreachable", Some(node.since), silence.to_owned())));
        rows.extend(unhealthy.map(|node| row("Unhealthy", node.since, node.signal)));
        Ok(())
    };
    cluster.each_at(&Request::new("/api/v1/nodes"), ListParams::default(), add).await?;
    Ok((rows, count))
}

/// Each row says where its record is, because anyone can make a ConfigMap of that name in their own namespace.
fn suspects(stored: &ConfigMap, node_count: usize) -> Vec<Row> {
    let record = NodeRecord::read(stored);
    let namespace = stored.namespace().unwrap_or_default();
    let mut rows = Vec::new();
    for suspect in record.suspects(node_count, Timestamp::now()) {
        let latest: Vec<&str> =
            suspect.failures.iter().rev().take(JOBSETS_SHOWN).map(|failure| failure.jobset.as_str()).collect();
        rows.push(Row {
            node: suspect.node.to_owned(),
            state: "Suspect",
            since: suspect.failures.first().map(|first| first.time.clone()),
            evidence: format!(
                "the record in {namespace} has failures of {} JobSets: {}",
                suspect.failures.len(),
                latest.join(", ")
            ),
            failures: suspect.failures.into_iter().cloned().collect(),
        });
    }
    rows
}

fn print(rows: &[Row], form: &Form) -> Result<()> {
    if form.is_data() {
        let mut list = ListWriter::new(form);
        rows.iter().try_for_each(|row| list.add(&json!(row)))?;
        return list.finish();
    }
    if rows.is_empty() {
        eprintln!("No node is unreachable, unhealthy or a suspect.");
    }
    let mut table = Table::new(&HEADINGS, true);
    for row in rows {
        table.add(&[row.node.clone(), row.state.to_owned(), output::age(row.since.as_ref()), row.evidence.clone()])?;
    }
    table.flush()
}

async fn clear(cluster: &Cluster, records: Vec<ConfigMap>, node: &str) -> Result<Exit> {
    let mut was_on_record = false;
    for mut stored in records {
        let mut record = NodeRecord::read(&stored);
        let had_failures = record.clear(node);
        if had_failures {
            record.write(&mut stored);
            let api: Api<ConfigMap> = cluster.at(&stored.namespace().unwrap_or_default()).api();
            api.replace(NodeRecord::NAME, &PostParams::default(), &stored).await.context("cannot change the record")?;
            was_on_record = true;
        }
    }
    ensure!(was_on_record, "no failure is on record for {node}; an unhealthy node is cleared by its health agent");
    output::print(format!("node/{} cleared", output::safe(node)))?;
    Ok(Exit::Success)
}
