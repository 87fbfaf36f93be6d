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

use jobset_syntax::gang;
use serde::Deserialize;

pub use self::declared::DECLARED;
pub use self::types::{Declaration, InvalidOption, Options, Place, StageOptions};
pub use self::values::{Backoff, GangScheduler, GangScope, OnDisruption, OnEdit, OnRestart, OnScale, Profile};
use crate::{FailurePolicy, JobSet, MAX_JOB_COUNTERS, ReplicatedJob, keys};

/// What the key of every option begins with.
pub const PREFIX: &str = "jobset-rs/";

/// The options that apply where a JobSet has none of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Defaults {
    /// As they were written, by key.
    jobset: BTreeMap<&'static str, String>,
    stage: StageOptions,
}

/// Where the value of an option came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The JobSet's own annotation.
    JobSet,
    /// The profile that the JobSet names.
    Profile,
    /// The controller's defaults, or the profile that they name.
    Controller,
}

impl Defaults {
    /// Sets one default, as `--default-annotation KEY=VALUE` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), InvalidOption> {
        let candidates = || DECLARED.iter().filter(|option| option.can_be_default);
        let Some(option) = candidates().find(|option| option.key == key) else {
            let keys: Vec<&str> = candidates().map(|option| option.key).collect();
            return Err(InvalidOption::new(key, &format!("cannot be a default; these can: {}", keys.join(", "))));
        };
        option.read(value, &mut Options::default(), &mut self.stage)?;
        if option.place() == Place::JobSet {
            self.jobset.insert(option.key, value.to_owned());
        }
        Ok(())
    }

    /// A JobSet's options, and its annotations that have no effect because their values are wrong.
    pub fn options_of(&self, jobset: &JobSet) -> (Options, Vec<InvalidOption>) {
        let mut options = Options::default();
        let mut wrong = Vec::new();
        for option in of_jobsets() {
            wrong.extend(jobset.annotation(option.key).and_then(|text| option.check(text).err()));
            if let Some((text, _)) = self.value_of(option, jobset) {
                wrong.extend(option.read(text, &mut options, &mut StageOptions::default()).err());
            }
        }
        (options, wrong)
    }

    /// The key, the value and the origin of each option that is in force for a JobSet.
    pub fn in_force<'a>(&'a self, jobset: &'a JobSet) -> impl Iterator<Item = (&'static str, &'a str, Origin)> {
        of_jobsets().filter_map(|option| self.value_of(option, jobset).map(|(text, origin)| (option.key, text, origin)))
    }

    fn value_of<'a>(&'a self, option: &Declaration, jobset: &'a JobSet) -> Option<(&'a str, Origin)> {
        if let Some(own) = jobset.annotation(option.key).filter(|text| option.check(text).is_ok()) {
            return Some((own, Origin::JobSet));
        }
        let policy = jobset.spec.failure_policy.as_ref().filter(|_| option.key == keys::MAX_RESTARTS);
        if policy.is_some_and(FailurePolicy::writes_max_restarts) {
            return None;
        }
        let of_profile = |name: Option<&str>| {
            let profile: Profile = values::word("profile", name?).ok()?;
            profile.options().iter().find(|(key, _)| *key == option.key).map(|(_, text)| *text)
        };
        let own_profile = jobset.annotation(keys::PROFILE);
        if let Some(text) = of_profile(own_profile) {
            return Some((text, Origin::Profile));
        }
        // A typed client drops a `maxRestarts` of 0, so a default that the JobSet never asked for yields to any policy.
        if policy.is_some() {
            return None;
        }
        let names_a_group = |stage: &ReplicatedJob| gang::named_group(stage.template.as_str()).is_some();
        if option.key == keys::GANG_SCHEDULER && jobset.spec.replicated_jobs.iter().any(names_a_group) {
            return None;
        }
        let default = |key| self.jobset.get(key).map(String::as_str);
        let default_profile = default(keys::PROFILE).filter(|_| own_profile.is_none());
        Some((default(option.key).or_else(|| of_profile(default_profile))?, Origin::Controller))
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
        let annotations = template.metadata.annotations.unwrap_or_default();
        let mut options = self.stage.clone();
        let mut wrong = Vec::new();
        for option in DECLARED.iter().filter(|option| option.place() == Place::Stage) {
            let Some(text) = annotations.get(option.key) else { continue };
            wrong.extend(option.read(text, &mut Options::default(), &mut options).err());
        }
        if let Some(problem) = options.min_replicas.and_then(|quorum| problem_of_quorum(quorum, stage.replicas)) {
            options.min_replicas = None;
            wrong.push(InvalidOption::new(keys::MIN_REPLICAS, &problem));
        }
        (options, wrong)
    }
}

fn of_jobsets() -> impl Iterator<Item = &'static Declaration> {
    DECLARED.iter().filter(|option| option.place() == Place::JobSet)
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
    } else if usize::try_from(replicas).is_ok_and(|replicas| replicas > MAX_JOB_COUNTERS) {
        Some(format!("a stage with a quorum has at most {MAX_JOB_COUNTERS} replicas, and this has {replicas}"))
    } else {
        None
    }
}
