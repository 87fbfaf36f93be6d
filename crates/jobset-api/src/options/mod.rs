//! The `jobset-rs/` annotations, as typed values.
//!
//! They are annotations because queues drop the fields that they do not know.
//!
//! ```
//! use jobset_api::{JobSet, keys, options::Defaults};
//!
//! let mut defaults = Defaults::default();
//! defaults.set(keys::READY_TIMEOUT, "20m")?;
//! let jobset = JobSet::builder("train").annotation(keys::MAX_RESTARTS, "5").build();
//!
//! let (options, wrong) = defaults.options_of(&jobset);
//! assert_eq!((options.max_restarts, options.ready_timeout.unwrap().as_secs()), (Some(5), 1200));
//! assert!(wrong.is_empty());
//! # Ok::<(), jobset_api::options::InvalidOption>(())
//! ```

mod declared;
mod types;
mod values;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use self::declared::DECLARED;
pub use self::types::{Declaration, InvalidOption, Options, Place, StageOptions};
pub use self::values::{Backoff, GangScheduler, GangScope, OnRestart, OnScale};
use crate::{JobSet, ReplicatedJob, keys};

/// What the key of every option begins with.
pub const PREFIX: &str = "jobset-rs/";

/// The status has room for this many restart counters for each ReplicatedJob.
const MAX_REPLICAS_WITH_QUORUM: i32 = 1024;

/// The options that apply where a JobSet has none of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Defaults {
    jobset: Options,
    stage: StageOptions,
}

impl Defaults {
    /// Sets one default, as `--default-annotation KEY=VALUE` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), InvalidOption> {
        let candidates = || DECLARED.iter().filter(|option| option.can_be_default);
        let Some(option) = candidates().find(|option| option.key == key) else {
            let keys: Vec<&str> = candidates().map(|option| option.key).collect();
            return Err(InvalidOption::new(key, &format!("cannot be a default; these can: {}", keys.join(", "))));
        };
        option.read(value, &mut self.jobset, &mut self.stage)
    }

    /// A JobSet's options, and its annotations that have no effect because their values are wrong.
    pub fn options_of(&self, jobset: &JobSet) -> (Options, Vec<InvalidOption>) {
        let mut read = self.clone();
        // A default never outranks what the JobSet says itself.
        if jobset.spec.failure_policy.is_some() {
            read.jobset.max_restarts = None;
        }
        let wrong = read.override_with(Place::JobSet, jobset.metadata.annotations.as_ref());
        (read.jobset, wrong)
    }

    /// As [`options_of`](Self::options_of), for one ReplicatedJob.
    pub fn options_of_stage(&self, stage: &ReplicatedJob) -> (StageOptions, Vec<InvalidOption>) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Template {
            metadata: Metadata,
        }
        #[derive(Default, Deserialize)]
        struct Metadata {
            annotations: Option<BTreeMap<String, String>>,
        }
        // Most templates have no option, and are large.
        if !stage.template.as_str().contains(PREFIX) {
            return (self.stage.clone(), Vec::new());
        }
        let template: Template = stage.template.read().unwrap_or_default();
        let mut read = self.clone();
        let mut wrong = read.override_with(Place::Stage, template.metadata.annotations.as_ref());
        if let Some(problem) = read.stage.min_replicas.and_then(|quorum| problem_of_quorum(quorum, stage.replicas)) {
            read.stage.min_replicas = None;
            wrong.push(InvalidOption::new(keys::MIN_REPLICAS, &problem));
        }
        (read.stage, wrong)
    }

    fn override_with(&mut self, place: Place, annotations: Option<&BTreeMap<String, String>>) -> Vec<InvalidOption> {
        let mut wrong = Vec::new();
        for option in DECLARED.iter().filter(|option| option.place() == place) {
            let Some(text) = annotations.and_then(|annotations| annotations.get(option.key)) else { continue };
            if let Err(invalid) = option.read(text, &mut self.jobset, &mut self.stage) {
                wrong.push(invalid);
            }
        }
        wrong
    }
}

/// Reads the `KEY=VALUE` of `--default-annotation`, and refuses what cannot be a default.
pub fn parse_default(text: &str) -> Result<(String, String), InvalidOption> {
    let (key, value) = text.split_once('=').ok_or_else(|| InvalidOption::new(text, "it must be KEY=VALUE"))?;
    Defaults::default().set(key, value)?;
    Ok((key.to_owned(), value.to_owned()))
}

fn problem_of_quorum(quorum: i32, replicas: i32) -> Option<String> {
    if quorum > replicas {
        Some(format!("the quorum of {quorum} is more than the stage's {replicas} replicas"))
    } else if replicas > MAX_REPLICAS_WITH_QUORUM {
        Some(format!("a stage with a quorum has at most {MAX_REPLICAS_WITH_QUORUM} replicas, and this has {replicas}"))
    } else {
        None
    }
}
