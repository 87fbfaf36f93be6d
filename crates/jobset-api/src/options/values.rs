//! The values that options take.

use std::time::Duration;

use strum::{Display, VariantArray};

use crate::features::variant_named;
use crate::keys;

/// What a restart does to a stage's succeeded Jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum OnRestart {
    /// They run again.
    #[default]
    Rerun,
    /// They stay succeeded.
    KeepSucceeded,
}

/// What a change of `replicas` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum OnScale {
    /// One uncharged restart, so that every Job has the new indexes and totals.
    Restart,
    /// Jobs of the last stage are added or deleted, and the others are not touched.
    InPlace,
}

/// What a drain, a preemption or an unhealthy node does to a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum OnDisruption {
    /// Nothing until a Job fails, and that failure is judged like any other.
    #[default]
    Charge,
    /// The run restarts at once, uncharged.
    Restart,
}

/// What a change to a stage's template does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum OnEdit {
    /// One uncharged restart, so that every Job has the new template.
    Restart,
}

/// A name for the values of several options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum Profile {
    /// What a run of days or weeks needs.
    LongRun,
}

impl Profile {
    /// The options that it stands for.
    pub fn options(self) -> &'static [(&'static str, &'static str)] {
        match self {
            // `force-delete-after` is left out, because it can run a pod twice.
            Self::LongRun => &[
                (keys::MAX_RESTARTS, "10"),
                (keys::HEALTHY_AFTER, "1h"),
                (keys::RESTART_BACKOFF, "5s..5m"),
                (keys::READY_TIMEOUT, "30m"),
                (keys::AVOID_FAILED_NODES, "2"),
                (keys::ON_DISRUPTION, "Restart"),
                (keys::KEEP_FAILED_PODS, "3"),
            ],
        }
    }
}

/// Whose PodGroups to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum GangScheduler {
    /// Volcano's.
    Volcano,
    /// Those of the Coscheduling plugin in scheduler-plugins.
    Coscheduling,
    /// KAI Scheduler's.
    KAI,
    /// Kubernetes' own, from 1.37.
    Native,
}

/// Which pods are one gang.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, VariantArray)]
#[non_exhaustive]
pub enum GangScope {
    /// Those of the stages that are released together.
    #[default]
    Auto,
    /// All of them.
    JobSet,
    /// Those of one stage.
    ReplicatedJob,
    /// Those of one Job.
    Job,
}

/// The wait before the Jobs of a restart are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backoff {
    /// The wait of the second restart in a row.
    pub first: Duration,
    /// The longest wait.
    pub longest: Duration,
}

impl Backoff {
    /// The wait of the restart that is this far into a row, counting from 1.
    pub fn wait(self, in_a_row: i32) -> Duration {
        let Ok(doublings) = u32::try_from(in_a_row.saturating_sub(2)) else { return Duration::ZERO };
        self.first.saturating_mul(2u32.saturating_pow(doublings)).min(self.longest)
    }

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (first, longest) = text.split_once("..").unwrap_or((text, text));
        let backoff = Self { first: duration(first)?, longest: duration(longest)? };
        if backoff.first > backoff.longest {
            return Err(format!("the first wait of {text:?} is longer than the last"));
        }
        Ok(backoff)
    }
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    jobset_syntax::go::duration(text)
}

/// For a limit, which at zero would be met before anything could happen.
pub(super) fn positive_duration(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        Duration::ZERO => Err("it must be longer than 0s".to_owned()),
        duration => Ok(duration),
    }
}

pub(super) fn at_least(least: i32, text: &str) -> Result<i32, String> {
    between(least, i32::MAX, text)
}

pub(super) fn stage_names(text: &str) -> Result<Vec<String>, String> {
    let names: Vec<String> = text.split(',').map(|name| name.trim().to_owned()).collect();
    if names.iter().any(String::is_empty) {
        return Err(format!("{text:?} is not a list of stage names, such as leader,workers"));
    }
    Ok(names)
}

/// It is tried on single lines, so the newline that a YAML block ends with is dropped.
pub(super) fn pattern(text: &str) -> Result<String, String> {
    let text = text.trim_end_matches(['\n', '\r']);
    let text = text.strip_suffix("\\n").filter(|rest| !rest.ends_with('\\')).unwrap_or(text);
    if text.trim().is_empty() {
        return Err("it is empty; write a regex, or leave the annotation out".to_owned());
    }
    if text.contains('\n') {
        return Err("it has several lines, and is tried on one line at a time; write it on one".to_owned());
    }
    let not_a_regex = |problem| format!("it is not a regex in Go's syntax: {problem}");
    let pattern = jobset_syntax::go_regex::Pattern::parse(text).map_err(not_a_regex)?;
    if pattern.is_costly() {
        return Err("it is too costly to try on every line; use + or * in place of large counts".to_owned());
    }
    pattern.compile().map_err(not_a_regex)?;
    Ok(text.to_owned())
}

pub(super) fn between(least: i32, most: i32, text: &str) -> Result<i32, String> {
    match text.parse() {
        Ok(number) if (least..=most).contains(&number) => Ok(number),
        _ => Err(format!("{text:?} is not a whole number from {least} to {most}")),
    }
}

pub(super) fn word<T: VariantArray + ToString + Copy>(kind: &'static str, text: &str) -> Result<T, String> {
    variant_named(kind, text).map_err(|unknown| unknown.to_string())
}

/// An end cannot be undone, so what a template writes for a setting that is off must not cause one.
pub(super) fn reason_to_end(text: &str) -> Result<String, String> {
    const OFF: [&str; 11] = ["", "false", "f", "0", "no", "n", "off", "none", "null", "<nil>", "<no value>"];
    if OFF.iter().any(|word| text.trim().eq_ignore_ascii_case(word)) {
        return Err(format!("{text:?} is no reason to end the JobSet; give one, or leave the annotation out"));
    }
    Ok(text.to_owned())
}
