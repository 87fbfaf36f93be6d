//! `top`: where accelerators sit idle.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jobset_api::{JobSet, Phase, Reason, keys};
use jobset_syntax::pod;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ListParams;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli::{Form, Scope};
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::output::{self, ListWriter};
use crate::table::{Table, or_dash};

const HEADINGS: [&str; 7] = ["NAMESPACE", "NAME", "PHASE", "FOR", "ACCELERATORS", "GOODPUT", "REASON"];
const PLACED: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
const NANOS: i128 = 1_000_000_000;

/// How many of each extended resource.
type Held = BTreeMap<String, i64>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    namespace: String,
    name: String,
    phase: Phase,
    seconds_in_phase: Option<i64>,
    accelerators: Held,
    goodput: Option<f64>,
    reason: Option<Reason>,
    #[serde(skip)]
    uid: String,
}

/// What a pod holds, and whose it is. There are many, so nothing else is decoded.
#[derive(Deserialize)]
struct Holder {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    namespace: String,
    labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Labels {
    #[serde(rename = "jobset.sigs.k8s.io/jobset-name")]
    name: String,
    #[serde(rename = "jobset.sigs.k8s.io/jobset-uid")]
    uid: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    init_containers: Vec<Container>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    resources: Value,
    restart_policy: Option<String>,
}

pub(crate) async fn run(cluster: &Cluster, options: &Scope, form: Form) -> Result<Exit> {
    let scope = cluster.widened(options.all_namespaces);
    let params = ListParams { label_selector: options.selector.clone(), ..ListParams::default() };
    let (mut rows, held) = tokio::try_join!(scope.list(params, |jobset| row(&jobset)), holdings(&scope))?;
    for row in &mut rows {
        // A pod from before the label of the UID has only the name.
        let of = |uid: &str| held.get(&(row.namespace.clone(), row.name.clone(), uid.to_owned()));
        for (resource, count) in of(&row.uid).into_iter().chain(of("")).flatten() {
            *row.accelerators.entry(resource.clone()).or_default() += count;
        }
    }
    rows.sort_by_cached_key(|row| {
        let total: i64 = row.accelerators.values().sum();
        Reverse((if row.phase == Phase::Running { 0 } else { total }, total))
    });

    if form.is_data() {
        let mut list = ListWriter::new(form);
        rows.iter().try_for_each(|row| list.add(&json!(row)))?;
        list.finish()?;
    } else if rows.is_empty() {
        eprintln!("There is no unfinished JobSet in {}.", scope.place());
    } else {
        let first_column = usize::from(!options.all_namespaces);
        let mut table = Table::new(&HEADINGS[first_column..], !options.no_headers);
        rows.iter().try_for_each(|row| table.add(&row.cells()[first_column..]))?;
        table.flush()?;
    }
    Ok(Exit::Success)
}

/// By the JobSet's namespace, name and UID.
async fn holdings(scope: &Cluster) -> Result<HashMap<(String, String, String), Held>> {
    let mut all: HashMap<_, Held> = HashMap::new();
    let add = |Holder { metadata, spec }| {
        let owner = (metadata.namespace, metadata.labels.name, metadata.labels.uid);
        let requests = pod::requests(&json!(spec)).into_iter();
        for (resource, amount) in requests.filter(|(resource, amount)| pod::is_extended(resource) && amount.nanos() > 0)
        {
            let sum = all.entry(owner.clone()).or_default().entry(resource).or_default();
            *sum = sum.saturating_add(i64::from(i32::try_from(amount.nanos() / NANOS).unwrap_or(i32::MAX)));
        }
        Ok(())
    };
    scope.each::<Pod, Holder>(ListParams::default().labels(keys::JOBSET_NAME).fields(PLACED), add).await?;
    Ok(all)
}

fn row(jobset: &JobSet) -> Option<Row> {
    let phase = jobset.phase();
    if phase.is_terminal() {
        return None;
    }
    let now = Timestamp::now();
    let status = jobset.status.as_ref();
    let since = status.map_or(&jobset.metadata.creation_timestamp, |status| &status.phase_transition_time);
    Some(Row {
        namespace: jobset.namespace().unwrap_or_default(),
        name: jobset.name().to_owned(),
        uid: jobset.uid().unwrap_or_default(),
        phase,
        seconds_in_phase: since.as_ref().map(|since| (now.as_second() - since.0.as_second()).max(0)),
        accelerators: Held::new(),
        goodput: status.and_then(|status| status.seconds_spent_at(now).goodput()),
        reason: status.and_then(|status| status.reason),
    })
}

impl Row {
    fn cells(&self) -> [String; 7] {
        let held: Vec<String> =
            self.accelerators.iter().map(|(resource, count)| format!("{resource}={count}")).collect();
        [
            self.namespace.clone(),
            self.name.clone(),
            self.phase.to_string(),
            or_dash(self.seconds_in_phase.map(output::span)),
            if held.is_empty() { "-".to_owned() } else { held.join(",") },
            or_dash(self.goodput.map(output::percent)),
            or_dash(self.reason),
        ]
    }
}
