//! Completion for `kubectl jobset`, in the form that kubectl asks for: a candidate on each line, then a directive.

use std::time::Duration;

use anyhow::Result;
use clap::{Arg, Command, CommandFactory, Parser};
use jobset_api::JobSet;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::cli::{Cli, Connection, PHASES, forms_of};
use crate::cluster::Cluster;
use crate::exit::Exit;
use crate::output::{self, safe};

const OFFER_FILES: &str = ":0";
const OFFER_NO_FILES: &str = ":4";
/// A shell is waiting.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// The words before the one that is being typed.
struct Typed<'a> {
    command: &'a Command,
    positionals: Vec<&'a str>,
    /// The flags that choose the cluster, as `--flag=value`.
    connection: Vec<String>,
    /// The flag whose value comes next.
    open_flag: Option<&'a Arg>,
}

pub(crate) async fn run(words: &[String]) -> Result<Exit> {
    let (partial, before) = words.split_last().map_or(("", words), |(last, before)| (last.as_str(), before));
    let mut root = Cli::definition();
    root.build();
    let mut typed = Typed::read(&root, before);
    let partial = match partial.split_once('=') {
        Some((flag, value)) if flag.starts_with('-') => {
            typed.open_flag = find_flag(typed.command, flag);
            value
        }
        _ => partial,
    };
    if typed.open_flag.and_then(Arg::get_value_names).is_some_and(|names| names == ["FILE"]) {
        output::print(OFFER_FILES)?;
        return Ok(Exit::Success);
    }
    // With no cluster to ask there is nothing to offer, and no place for an error.
    let candidates = tokio::time::timeout(TIME_LIMIT, typed.candidates(partial)).await.ok().and_then(Result::ok);
    for candidate in candidates.iter().flatten().filter(|each| each.starts_with(partial)) {
        output::print(safe(candidate))?;
    }
    output::print(OFFER_NO_FILES)?;
    Ok(Exit::Success)
}

fn find_flag<'a>(command: &'a Command, word: &str) -> Option<&'a Arg> {
    let is_it = |flag: &&Arg| match word.strip_prefix("--") {
        Some(long) => flag.get_long() == Some(long),
        None => flag.get_short().is_some_and(|short| word == format!("-{short}")),
    };
    command.get_arguments().find(is_it)
}

impl<'a> Typed<'a> {
    fn read(root: &'a Command, words: &'a [String]) -> Self {
        let mut typed = Self { command: root, positionals: Vec::new(), connection: Vec::new(), open_flag: None };
        for word in words {
            if let Some(flag) = typed.open_flag.take() {
                typed.note(flag, word);
            } else if word.starts_with('-')
                && let Some((flag, value)) = word.split_once('=')
            {
                if let Some(flag) = find_flag(typed.command, flag) {
                    typed.note(flag, value);
                }
            } else if word.starts_with('-') {
                let flag = find_flag(typed.command, word);
                typed.open_flag = flag.filter(|flag| flag.get_action().takes_values() && !flag.is_require_equals_set());
            } else if let Some(command) = typed.command.find_subcommand(word) {
                typed.command = command;
            } else {
                typed.positionals.push(word);
            }
        }
        typed
    }

    fn note(&mut self, flag: &Arg, value: &str) {
        if Connection::command().get_arguments().any(|each| each.get_id() == flag.get_id()) {
            self.connection.push(format!("--{}={value}", flag.get_long().unwrap_or_default()));
        }
    }

    async fn candidates(&self, partial: &str) -> Result<Vec<String>> {
        if let Some(flag) = self.open_flag {
            return self.values_of(flag).await;
        }
        if partial.starts_with('-') {
            return Ok(self
                .command
                .get_arguments()
                .filter_map(Arg::get_long)
                .map(|long| format!("--{long}"))
                .collect());
        }
        if self.command.has_subcommands() {
            return Ok(self.command.get_subcommands().map(|each| each.get_name().to_owned()).collect());
        }
        let takes_many = self.command.get_positionals().find(|each| each.get_id() == "names");
        match takes_many.or(self.command.get_positionals().nth(self.positionals.len())) {
            Some(positional) => self.values_of(positional).await,
            None => Ok(Vec::new()),
        }
    }

    async fn values_of(&self, argument: &Arg) -> Result<Vec<String>> {
        let flags = std::iter::once("kubectl-jobset").chain(self.connection.iter().map(String::as_str));
        let flags = Connection::try_parse_from(flags)?;
        let everything = ListParams::default();
        Ok(match argument.get_id().as_str() {
            "name" | "names" => {
                let all = Cluster::connect(&flags)?.api::<JobSet>().list_metadata(&everything).await?;
                all.iter()
                    .map(ResourceExt::name_any)
                    .filter(|name| !self.positionals.contains(&name.as_str()))
                    .collect()
            }
            "stage" | "replicated_job" => {
                let jobset = Cluster::connect(&flags)?.get(self.positionals.first().unwrap_or(&"")).await?;
                jobset.spec.replicated_jobs.into_iter().map(|stage| stage.name).collect()
            }
            "namespace" => {
                let all = Api::<Namespace>::all(Cluster::connect(&flags)?.client).list_metadata(&everything).await?;
                all.iter().map(ResourceExt::name_any).collect()
            }
            "output" => forms_of(self.command.get_name()).iter().map(|form| form.replace("TEMPLATE", "")).collect(),
            "phases" => PHASES.iter().map(ToString::to_string).collect(),
            _ => argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect(),
        })
    }
}
