//! The JobSets that a command is about. One that fails does not stop the rest.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use futures::StreamExt;
use jobset_api::JobSet;
use jobset_syntax::json::text;
use kube::ResourceExt;
use kube::api::ListParams;

use crate::cli::Targets;
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::{files, output};

/// How many JobSets are read or changed at a time.
pub(crate) const AT_ONCE: usize = 16;

pub(crate) struct Target {
    pub(crate) home: Cluster,
    pub(crate) jobset: JobSet,
    /// `jobset/NAME`, and its namespace where the others' may differ.
    pub(crate) title: String,
}

pub(crate) struct Selection {
    pub(crate) targets: Vec<Target>,
    /// One name was given, so the output is about one JobSet rather than a list.
    pub(crate) is_single: bool,
    /// By a selector or `--all`.
    pub(crate) is_sweep: bool,
    pub(crate) spans_namespaces: bool,
    /// The worst outcome so far.
    pub(crate) exit: Exit,
}

pub(crate) async fn select(cluster: &Cluster, which: &Targets) -> Result<Selection> {
    let is_sweep = which.all || which.selector.is_some();
    let mut exit = Exit::Success;
    let mut jobsets = Vec::new();
    if is_sweep {
        let scope = cluster.widened(which.all_namespaces);
        let params = ListParams { label_selector: which.selector.clone(), ..ListParams::default() };
        jobsets = scope.list(params, |jobset| Some(slimmed(jobset))).await?;
        if jobsets.is_empty() {
            eprintln!("No JobSet in {} matches.", scope.place());
        }
    } else {
        let reads = futures::stream::iter(named(cluster, which)?).map(async |(home, name)| home.get(&name).await);
        for read in reads.buffered(AT_ONCE).collect::<Vec<_>>().await {
            match read {
                Ok(jobset) => jobsets.push(slimmed(jobset)),
                Err(error) => exit = report(error)?,
            }
        }
    }
    let spans_namespaces =
        which.all_namespaces || jobsets.iter().any(|each| each.metadata.namespace != jobsets[0].metadata.namespace);
    let target = |jobset: JobSet| {
        let namespace = jobset.namespace().unwrap_or_default();
        let place = if spans_namespaces { format!(" in {namespace}") } else { String::new() };
        Target { home: cluster.at(&namespace), title: format!("jobset/{}{place}", jobset.name()), jobset }
    };
    let targets = jobsets.into_iter().map(target).collect();
    Ok(Selection { targets, is_single: which.names.len() == 1, is_sweep, spans_namespaces, exit })
}

/// Each name once, in the order given.
fn named(cluster: &Cluster, which: &Targets) -> Result<Vec<(Cluster, String)>> {
    let mut all: Vec<_> = which.names.iter().map(|name| (cluster.clone(), name.clone())).collect();
    for object in
        files::objects(&files::expand(&which.files, which.recursive)?)?.iter().filter(|each| files::is_jobset(each))
    {
        let name = text(&object["metadata"]["name"]);
        ensure!(
            jobset_syntax::names::is_subdomain(name),
            "metadata.name of a JobSet in the input is missing or invalid"
        );
        all.push((cluster.home_of(object)?, name.to_owned()));
    }
    ensure!(!all.is_empty(), "there is no JobSet in the input");
    let mut seen = HashSet::new();
    all.retain(|(home, name)| seen.insert((home.namespace.clone(), name.clone())));
    Ok(all)
}

fn slimmed(mut jobset: JobSet) -> JobSet {
    jobset.metadata.managed_fields = None;
    jobset
}

/// Prints one JobSet's error. Only a closed output ends the command.
pub(crate) fn report(error: anyhow::Error) -> Result<Exit> {
    if output::is_closed(&error) || crate::cluster::is_unreachable(&error) {
        return Err(error);
    }
    eprintln!("error: {}", output::describe(&error));
    Ok(Exit::Error)
}
