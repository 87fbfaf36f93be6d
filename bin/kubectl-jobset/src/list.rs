//! `list`.

use anyhow::Result;
use jobset_api::{JobSet, Progress};
use kube::api::ListParams;
use kube::core::DeserializeGuard;
use kube::{Api, ResourceExt};
use serde_json::json;

use crate::cli::{Form, ListOptions};
use crate::cluster::{self, Cluster};
use crate::output::{self, Colour, safe};

const PHASE_COLUMN: usize = 2;

pub(crate) async fn run(cluster: &Cluster, options: &ListOptions, form: Form) -> Result<()> {
    let api: Api<DeserializeGuard<JobSet>> =
        if options.all_namespaces { Api::all(cluster.client.clone()) } else { cluster.api() };
    let params = ListParams { label_selector: options.selector.clone(), ..ListParams::default() };
    let jobsets = cluster::list(&api, params, |guard| {
        let name = guard.name_any();
        guard.0.inspect_err(|invalid| eprintln!("warning: cannot read {}: {}", safe(&name), safe(&invalid.error))).ok()
    })
    .await?;
    match form {
        Form::Name => jobsets
            .iter()
            .try_for_each(|jobset| output::print(format!("jobset.jobset.x-k8s.io/{}", safe(jobset.name())))),
        Form::Json | Form::Yaml => {
            output::print_data(&json!({"apiVersion": "v1", "kind": "List", "items": jobsets}), form).map(drop)
        }
        _ if jobsets.is_empty() => {
            let place = if options.all_namespaces {
                "any namespace".to_owned()
            } else {
                format!("the namespace {}", cluster.namespace)
            };
            eprintln!("There is no JobSet in {}.", safe(&place));
            Ok(())
        }
        _ => table(&jobsets, usize::from(!options.all_namespaces)..if form == Form::Wide { 8 } else { 7 }),
    }
}

fn table(jobsets: &[JobSet], columns: std::ops::Range<usize>) -> Result<()> {
    let heading = ["NAMESPACE", "NAME", "PHASE", "READY", "SUCCEEDED", "RESTARTS", "AGE", "MESSAGE"].map(String::from);
    let rows: Vec<_> = std::iter::once(heading).chain(jobsets.iter().map(row)).collect();
    let widths: Vec<usize> = (0..8).map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0)).collect();
    for (number, row) in rows.iter().enumerate() {
        let cell = |column: usize| {
            let padded = format!("{:width$}", row[column], width = widths[column]);
            if column == PHASE_COLUMN && number > 0 { Colour::of(&padded).paint(&padded) } else { padded }
        };
        output::print(columns.clone().map(cell).collect::<Vec<_>>().join("   ").trim_end())?;
    }
    Ok(())
}

fn row(jobset: &JobSet) -> [String; 8] {
    let progress = Progress::of(jobset);
    let share = |count: fn(&jobset_api::Step) -> i32| {
        format!("{}/{}", progress.steps.iter().map(count).map(i64::from).sum::<i64>(), jobset.spec.total_jobs())
    };
    [
        safe(&jobset.namespace().unwrap_or_default()),
        safe(jobset.name()),
        progress.phase.to_string(),
        share(|step| step.ready),
        share(|step| step.succeeded),
        progress.restarts.to_string(),
        output::age(jobset.metadata.creation_timestamp.as_ref()),
        safe(progress.message.as_deref().unwrap_or_default()),
    ]
}
