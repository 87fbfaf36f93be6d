//! What is known of an option, and the options once read.

use std::time::Duration;

use super::values::{Backoff, GangScheduler, GangScope, OnDisruption, OnEdit, OnRestart, OnScale, Profile};
use crate::SuspendPolicy;

/// The options of a JobSet. Each is `None` unless it is set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the annotation of the same name, which `DECLARED` explains")]
pub struct Options {
    pub suspend_policy: Option<SuspendPolicy>,
    pub terminate: Option<String>,
    pub restart: Option<String>,
    pub max_restarts: Option<i32>,
    pub healthy_after: Option<Duration>,
    pub restart_backoff: Option<Backoff>,
    pub ready_timeout: Option<Duration>,
    pub force_delete_after: Option<Duration>,
    pub avoid_failed_nodes: Option<i32>,
    pub on_scale: Option<OnScale>,
    pub gang_scheduler: Option<GangScheduler>,
    pub gang: Option<GangScope>,
    pub on_disruption: Option<OnDisruption>,
    pub keep_failed_pods: Option<i32>,
    pub on_edit: Option<OnEdit>,
    pub profile: Option<Profile>,
    pub supervise: Option<Vec<String>>,
    pub progress_pattern: Option<String>,
    pub stall_timeout: Option<Duration>,
    pub nan_timeout: Option<Duration>,
    pub checkpoint_pattern: Option<String>,
    pub checkpoint_wait: Option<Duration>,
}

/// The options of one ReplicatedJob. Each is `None` unless it is set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the annotation of the same name, which `DECLARED` explains")]
pub struct StageOptions {
    pub max_restarts: Option<i32>,
    pub on_restart: Option<OnRestart>,
    pub min_replicas: Option<i32>,
}

/// Where an option is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// In the JobSet's `metadata.annotations`.
    JobSet,
    /// In a ReplicatedJob's `template.metadata.annotations`.
    Stage,
}

/// One option.
#[derive(Debug)]
#[non_exhaustive]
pub struct Declaration {
    /// The annotation's key.
    pub key: &'static str,
    /// What it takes, in Markdown.
    pub values: &'static str,
    /// What it does, in Markdown.
    pub meaning: &'static str,
    /// Whether a controller can give it to the JobSets that lack it.
    pub can_be_default: bool,
    pub(super) parser: Parser,
}

#[derive(Debug)]
pub(super) enum Parser {
    JobSet(fn(&mut Options, &str) -> Result<(), String>),
    Stage(fn(&mut StageOptions, &str) -> Result<(), String>),
}

impl Declaration {
    /// Where it is written.
    pub fn place(&self) -> Place {
        match self.parser {
            Parser::JobSet(_) => Place::JobSet,
            Parser::Stage(_) => Place::Stage,
        }
    }

    /// Refuses a value that this option does not take.
    pub fn check(&self, value: &str) -> Result<(), InvalidOption> {
        self.read(value, &mut Options::default(), &mut StageOptions::default())
    }

    pub(super) fn read(&self, text: &str, jobset: &mut Options, stage: &mut StageOptions) -> Result<(), InvalidOption> {
        let parsed = match self.parser {
            Parser::JobSet(parse) => parse(jobset, text),
            Parser::Stage(parse) => parse(stage, text),
        };
        parsed.map_err(|problem| InvalidOption::new(self.key, &problem))
    }
}

/// An annotation that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {problem}")]
#[non_exhaustive]
pub struct InvalidOption {
    /// The annotation's key.
    pub key: String,
    /// What is wrong with it.
    pub problem: String,
}

impl InvalidOption {
    pub(super) fn new(key: &str, problem: &str) -> Self {
        Self { key: jobset_syntax::one_line(key, 128), problem: jobset_syntax::one_line(problem, 512) }
    }
}
