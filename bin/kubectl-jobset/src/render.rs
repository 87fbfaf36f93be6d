//! `render`.

use std::path::PathBuf;

use anyhow::Result;
use jobset_planner::Settings;

use crate::cli::{Cli, Form};
use crate::exit::Exit;
use crate::output::{self, ListWriter};
use crate::{cluster, lint};

pub(crate) fn run(files: &[PathBuf], settings: &Settings, cli: &Cli) -> Result<Exit> {
    let Some(mut jobsets) = lint::valid_jobsets(files, &settings.config)? else { return Ok(Exit::Error) };
    // The namespace goes into a label, so it is the one that applying would use.
    let chosen = cli.connection.namespace.as_deref();
    for jobset in &mut jobsets {
        let metadata = &mut jobset.metadata;
        cluster::check_namespace(metadata.namespace.as_deref(), chosen)?;
        if metadata.namespace.is_none() {
            metadata.namespace = Some(cluster::default_namespace(&cli.connection)?);
        }
        metadata.name.get_or_insert(format!("{}xxxxx", metadata.generate_name.as_deref().unwrap_or_default()));
    }
    let mut children = jobsets.iter().flat_map(|jobset| jobset_planner::render::children(jobset, settings));
    if matches!(cli.output, Form::Json | Form::JsonPath(_)) {
        let mut list = ListWriter::new(&cli.output);
        children.try_for_each(|child| list.add(&child))?;
        list.finish()?;
        return Ok(Exit::Success);
    }
    for child in children {
        output::begin_document(&Form::Yaml)?;
        output::print_data(&child, &Form::Yaml)?;
    }
    Ok(Exit::Success)
}
