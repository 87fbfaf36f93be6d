//! `render`.

use std::path::PathBuf;

use anyhow::Result;
use jobset_api::Config;
use jobset_reconciler::Settings;

use crate::cli::{Cli, Form};
use crate::exit::Exit;
use crate::output::{self, ListWriter};
use crate::{cluster, lint};

pub(crate) fn run(files: &[PathBuf], config: Config, cli: &Cli) -> Result<Exit> {
    let Some(mut jobsets) = lint::valid_jobsets(files, &config)? else { return Ok(Exit::Error) };
    // The namespace goes into a label, so it is the one that applying would use.
    let chosen = cli.connection.namespace.as_deref();
    let of_context =
        cluster::config(&cli.connection).map_or_else(|_| "default".to_owned(), |config| config.default_namespace);
    for jobset in &mut jobsets {
        let metadata = &mut jobset.metadata;
        cluster::check_namespace(metadata.namespace.as_deref(), chosen)?;
        metadata.namespace.get_or_insert_with(|| chosen.unwrap_or(&of_context).to_owned());
        metadata.name.get_or_insert(format!("{}xxxxx", metadata.generate_name.as_deref().unwrap_or_default()));
    }
    let settings = Settings::from(config);
    let mut children = jobsets.iter().flat_map(|jobset| jobset_reconciler::render::children(jobset, &settings));
    if cli.output == Form::Json {
        let mut list = ListWriter::new(Form::Json);
        children.try_for_each(|child| list.add(&child))?;
        list.finish()?;
        return Ok(Exit::Success);
    }
    for child in children {
        output::begin_document(Form::Yaml)?;
        output::print_data(&child, Form::Yaml)?;
    }
    Ok(Exit::Success)
}
