//! `render`.

use std::path::PathBuf;

use anyhow::Result;
use jobset_api::FeatureGates;
use jobset_reconciler::Settings;
use serde_json::{Value, json};

use crate::cli::{Cli, Form};
use crate::{Exit, cluster, lint, output};

pub(crate) async fn run(paths: &[PathBuf], gates: FeatureGates, cli: &Cli) -> Result<Exit> {
    let Some(mut jobsets) = lint::valid_jobsets(paths, gates)? else { return Ok(Exit::Error) };
    // The namespace goes into a label, so it is the one that applying would use.
    let of_context =
        cluster::config(cli).await.map_or_else(|_| "default".to_owned(), |config| config.default_namespace);
    for jobset in &mut jobsets {
        let metadata = &mut jobset.metadata;
        cluster::check_namespace(metadata.namespace.as_deref(), cli.namespace.as_deref())?;
        metadata.namespace.get_or_insert_with(|| cli.namespace.clone().unwrap_or(of_context.clone()));
        metadata.name.get_or_insert(format!("{}xxxxx", metadata.generate_name.as_deref().unwrap_or_default()));
    }
    let mut settings = Settings::default();
    settings.gates = gates;
    let children = jobsets.iter().flat_map(|jobset| jobset_reconciler::render::children(jobset, &settings));
    if cli.output == Form::Json {
        output::print_data(
            &json!({"apiVersion": "v1", "kind": "List", "items": children.collect::<Value>()}),
            Form::Json,
        )?;
        return Ok(Exit::Success);
    }
    for child in children {
        output::print("---")?;
        output::print_data(&child, Form::Yaml)?;
    }
    Ok(Exit::Success)
}
