//! `status`.

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use jobset_api::wait::Waiter;
use jobset_api::{JobSet, Progress};
use serde_json::{Value, json};

use crate::cli::Form;
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::follow;
use crate::output::{self, ListWriter};
use crate::targets::{self, Selection};
use crate::view::{self, Screen};

pub(crate) async fn run(mut selection: Selection, watch: bool, form: Form) -> Result<Exit> {
    if watch && form == Form::Text && selection.targets.len() == 1 {
        let target = selection.targets.remove(0);
        show_until_the_end(&target.home, target.jobset).await?;
    } else if watch {
        return print_changes(&selection, form).await;
    } else if form.is_data() && !selection.is_single {
        let mut list = ListWriter::new(form);
        for target in &selection.targets {
            list.add(&data(&target.jobset, &selection))?;
        }
        list.finish()?;
    } else {
        for (position, target) in selection.targets.iter().enumerate() {
            if position > 0 {
                output::print("")?;
            }
            print(&target.jobset, &selection, form)?;
        }
    }
    Ok(selection.exit)
}

fn data(jobset: &JobSet, selection: &Selection) -> Value {
    let mut data = json!(Progress::of(jobset));
    if !selection.is_single {
        data["name"] = jobset.name().into();
        data["namespace"] = json!(jobset.metadata.namespace);
    }
    data
}

fn print(jobset: &JobSet, selection: &Selection, form: Form) -> Result<()> {
    if form.is_data() {
        output::print_data(&data(jobset, selection), form)
    } else {
        output::print(view::tree(jobset, selection.spans_namespaces).join("\n"))
    }
}

async fn print_changes(selection: &Selection, form: Form) -> Result<Exit> {
    let mut exit = selection.exit;
    let mut shown: HashMap<usize, Option<Progress>> =
        (0..selection.targets.len()).map(|position| (position, None)).collect();
    let mut versions = follow::versions(&selection.targets, Duration::from_secs(2));
    while !shown.is_empty() {
        let Some((position, version)) = versions.next().await else { break };
        let Some(last) = shown.get_mut(&position) else { continue };
        let jobset = match version {
            Ok(jobset) => jobset,
            Err(error) => {
                shown.remove(&position);
                exit = targets::report(anyhow::Error::new(error).context(selection.targets[position].title.clone()))?;
                continue;
            }
        };
        let progress = Some(Progress::of(&jobset));
        if *last != progress {
            *last = progress;
            output::begin_document(form)?;
            print(&jobset, selection, form)?;
        }
        if jobset.terminal_state().is_some() {
            shown.remove(&position);
        }
    }
    Ok(exit)
}

/// Shows the JobSet in place until it ends, and returns it.
pub(crate) async fn show_until_the_end(home: &Cluster, mut jobset: JobSet) -> Result<JobSet> {
    let mut screen = Screen::default();
    let mut versions = pin!(Waiter::new(home.api(), jobset.name()).versions());
    loop {
        screen.show(&jobset)?;
        // Also when nothing changes, for the clocks.
        match tokio::time::timeout(Duration::from_secs(1), versions.next()).await {
            Ok(Some(version)) => jobset = version?,
            Ok(None) => return Ok(jobset),
            Err(_) => {}
        }
    }
}
