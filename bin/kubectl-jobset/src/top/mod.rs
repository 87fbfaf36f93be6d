//! `top`: where accelerators sit idle.

mod holdings;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jobset_api::options::Defaults;
use jobset_api::{JobSet, Phase, Progress, Reason, ReplicatedJobPhase};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ListParams;
use serde::Serialize;
use serde_json::json;

use self::holdings::Holdings;
use crate::cli::{Form, Scope};
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::output::{self, ListWriter};
use crate::table::{Table, or_dash};

const HEADINGS: [&str; 9] =
    ["NAMESPACE", "NAME", "PHASE", "FOR", "IDLE", "ACCELERATORS", "GOODPUT", "AT RISK", "REASON"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    namespace: String,
    name: String,
    phase: Phase,
    seconds_in_phase: Option<i64>,
    accelerators: BTreeMap<String, i64>,
    /// How many of them do no work.
    idle: i64,
    goodput: Option<f64>,
    /// How much work a stop would lose.
    seconds_at_risk: Option<i64>,
    reason: Option<Reason>,
}

pub(crate) async fn run(cluster: &Cluster, options: &Scope, form: &Form) -> Result<Exit> {
    let scope = cluster.widened(options.all_namespaces);
    let mut held = holdings::by_jobset(&scope).await?;
    let row_of = |jobset: JobSet| {
        let mut own = Holdings::default();
        for uid in [jobset.uid().unwrap_or_default(), String::new()] {
            own.merge(held.remove(&(jobset.namespace()?, jobset.name_any(), uid)).unwrap_or_default());
        }
        Row::of(&jobset, own)
    };
    let params = ListParams { label_selector: options.selector.clone(), ..ListParams::default() };
    let mut rows = scope.list(params, row_of).await?;
    rows.sort_by_cached_key(|row| Reverse((row.idle, row.accelerators.values().sum::<i64>())));
    if let Some(field) = &options.sort_by {
        rows = field.sort(rows, |row| json!(row))?;
    }

    if form.is_data() {
        let mut list = ListWriter::new(form);
        rows.iter().try_for_each(|row| list.add(&json!(row)))?;
        list.finish()?;
    } else if rows.is_empty() {
        eprintln!("No JobSet in {} is unfinished or holds an accelerator.", scope.place());
    } else {
        let first_column = usize::from(!options.all_namespaces);
        let mut table = Table::new(&HEADINGS[first_column..], !options.no_headers);
        rows.iter().try_for_each(|row| table.add(&row.cells()[first_column..]))?;
        table.flush()?;
    }
    Ok(Exit::Success)
}

/// The ranks of a run wait for each other, so one missing pod idles them all. Only a quorum works on without it.
fn idle(jobset: &JobSet, progress: &Progress, held: &Holdings) -> i64 {
    let mut has_quorum = false;
    for (stage, step) in jobset.spec.replicated_jobs.iter().zip(&progress.steps) {
        let quorum = Defaults::default().options_of_stage(stage).0.min_replicas;
        has_quorum |= quorum.is_some();
        let lacks_jobs = step.ready.saturating_add(step.succeeded) < quorum.unwrap_or(step.replicas);
        if step.phase == ReplicatedJobPhase::Running && lacks_jobs {
            return held.total();
        }
    }
    let is_working = progress.phase == Phase::Running
        && !crate::training::is_stalled(progress)
        && (has_quorum || !held.has_unready_pod);
    if is_working { held.unready } else { held.total() }
}

impl Row {
    /// `None` for a JobSet that has ended and holds nothing.
    fn of(jobset: &JobSet, held: Holdings) -> Option<Self> {
        let progress = Progress::of(jobset);
        if progress.phase.is_terminal() && held.total() == 0 {
            return None;
        }
        let now = Timestamp::now();
        let status = jobset.status.as_ref();
        let since = status.map_or(&jobset.metadata.creation_timestamp, |status| &status.phase_transition_time);
        Some(Self {
            namespace: jobset.namespace().unwrap_or_default(),
            name: jobset.name().to_owned(),
            phase: progress.phase,
            seconds_in_phase: since.as_ref().map(|since| (now.as_second() - since.0.as_second()).max(0)),
            idle: idle(jobset, &progress, &held),
            accelerators: held.accelerators,
            goodput: status.and_then(|status| status.seconds_spent_at(now).goodput()),
            seconds_at_risk: crate::training::seconds_at_risk(&progress),
            reason: progress.reason,
        })
    }

    fn cells(&self) -> [String; 9] {
        let held: Vec<String> =
            self.accelerators.iter().map(|(resource, count)| format!("{resource}={count}")).collect();
        [
            self.namespace.clone(),
            self.name.clone(),
            self.phase.to_string(),
            or_dash(self.seconds_in_phase.map(output::span)),
            self.idle.to_string(),
            if held.is_empty() { "-".to_owned() } else { held.join(",") },
            or_dash(self.goodput.map(output::percent)),
            or_dash(self.seconds_at_risk.map(output::span)),
            or_dash(self.reason),
        ]
    }
}
