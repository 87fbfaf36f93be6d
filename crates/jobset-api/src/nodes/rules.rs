//! What makes a node unhealthy.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jobset_syntax::names;

/// Each comment names the health agent that sets the marks below it.
const DEFAULT_RULES: [&str; 17] = [
    // node-problem-detector. It also sets `ReadonlyFilesystem` and `XfsShutdown`, but for any tenant's volume, and for good.
    "condition:KernelDeadlock=True",
    "condition:CperHardwareErrorFatal=True",
    // NVIDIA NVSentinel
    "condition:Gpu*Watch=True",
    "condition:SysLogsXIDError=True",
    "condition:SysLogsSXIDError=True",
    "condition:SysLogsGPUFallenOff=True",
    // EKS node monitoring
    "condition:AcceleratedHardwareReady=False",
    "condition:ContainerRuntimeReady=False",
    "condition:KernelReady=False",
    "condition:NetworkingReady=False",
    "condition:StorageReady=False",
    // AKS
    "condition:GPUMissing=True",
    "condition:XIDErrors=True",
    "condition:NVLinkStatusInactive=True",
    "condition:IBLinkFlapping=True",
    // SageMaker HyperPod
    "label:sagemaker.amazonaws.com/node-health-status!=Schedulable",
    // IBM Autopilot
    "label:autopilot.ibm.com/gpuhealth=EVICT",
];

/// The default rules for notices that a node is about to go, from Kubernetes, GKE, AWS and CoreWeave.
const NOTICES: [&str; 4] = [
    "condition:GracefulNodeShutdownInProgress=True",
    "taint:cloud.google.com/impending-node-termination",
    "taint:aws-node-termination-handler/spot-itn",
    "taint:node.coreweave.cloud/evict",
];

/// What a rule looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum NodeMark {
    /// A condition, by its type and its status.
    Condition,
    /// A label, by its key and its value.
    Label,
    /// A taint, by its key and its value.
    Taint,
}

/// One sign of an unhealthy node, written as `KIND:KEY`, `KIND:KEY=VALUE` or `KIND:KEY!=VALUE`.
///
/// The kind is `condition`, `label` or `taint`. The key may have one `*`, which stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthRule {
    mark: NodeMark,
    key: String,
    value: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    Any,
    Is(String),
    IsNot(String),
}

/// A text that is no [`HealthRule`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a rule, such as condition:KernelDeadlock=True, label:health!=ok or taint:example.com/broken")]
pub struct InvalidRule(String);

impl FromStr for HealthRule {
    type Err = InvalidRule;

    fn from_str(text: &str) -> Result<Self, InvalidRule> {
        let wrong = || InvalidRule(text.to_owned());
        let (mark, rest) = text.split_once(':').ok_or_else(wrong)?;
        let mark = mark.parse().map_err(|_| wrong())?;
        let (key, value) = match (rest.split_once("!="), rest.split_once('=')) {
            (Some((key, value)), _) => (key, Test::IsNot(value.to_owned())),
            (None, Some((key, value))) => (key, Test::Is(value.to_owned())),
            (None, None) => (rest, Test::Any),
        };
        // A condition is there whether or not it holds, so a rule for one that took any status would match every node.
        let has_a_status = matches!(&value, Test::Is(status) | Test::IsNot(status) if ["True", "False", "Unknown"].contains(&status.as_str()));
        if key.is_empty()
            || key.matches('*').count() > 1
            || text.contains(char::is_whitespace)
            || (mark == NodeMark::Condition && !has_a_status)
        {
            return Err(wrong());
        }
        Ok(Self { mark, key: key.to_owned(), value })
    }
}

impl fmt::Display for HealthRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.mark, self.key)?;
        match &self.value {
            Test::Any => Ok(()),
            Test::Is(value) => write!(out, "={value}"),
            Test::IsNot(value) => write!(out, "!={value}"),
        }
    }
}

impl HealthRule {
    /// Says so if no node can have the mark that it names.
    pub fn why_it_never_matches(&self) -> Option<String> {
        let Self { mark, key, value } = self;
        let advice = if *mark == NodeMark::Taint { "; leave a taint's effect out" } else { "" };
        match value {
            _ if *mark == NodeMark::Condition => None,
            _ if !names::is_key(&key.replace('*', "a")) => Some(format!("no {mark} can have the key {key:?}{advice}")),
            Test::Is(value) if !names::is_label_value(value) => {
                Some(format!("no {mark} can have the value {value:?}{advice}"))
            }
            _ => None,
        }
    }

    fn matches(&self, mark: NodeMark, key: &str, value: &str) -> bool {
        let has_key = || match self.key.split_once('*') {
            Some((start, end)) => key.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => key == self.key,
        };
        self.mark == mark
            && has_key()
            && match &self.value {
                Test::Any => true,
                Test::Is(wanted) => value == wanted,
                Test::IsNot(unwanted) => value != unwanted,
            }
    }
}

/// A node is unhealthy when it matches any of these. The default knows the usual health agents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthRules(Arc<[HealthRule]>);

impl Default for HealthRules {
    fn default() -> Self {
        Self::of(&[], true)
    }
}

impl HealthRules {
    /// These rules, and the default ones too if `with_defaults` says so.
    pub fn of(rules: &[HealthRule], with_defaults: bool) -> Self {
        let defaults =
            DEFAULT_RULES.iter().chain(&NOTICES).filter(|_| with_defaults).filter_map(|rule| rule.parse().ok());
        Self(defaults.chain(rules.iter().cloned()).collect())
    }

    /// Each rule.
    pub fn iter(&self) -> impl Iterator<Item = &HealthRule> {
        self.0.iter()
    }

    /// Whether a mark says that its node is about to go. Clouds give such notices to many nodes at once.
    pub fn is_a_notice(mark: NodeMark, key: &str, value: &str) -> bool {
        NOTICES.iter().any(|rule| rule.parse::<HealthRule>().is_ok_and(|rule| rule.matches(mark, key, value)))
    }

    /// If one of a node's marks makes it unhealthy, that mark in words.
    pub fn signal(&self, mark: NodeMark, key: &str, value: &str) -> Option<String> {
        self.0.iter().find(|rule| rule.matches(mark, key, value))?;
        let words = if mark == NodeMark::Taint {
            format!("it has the taint {key}")
        } else {
            format!("its {mark} {key} is {value}")
        };
        Some(jobset_syntax::one_line(&words, 200))
    }
}

#[cfg(test)]
mod tests {
    use super::NodeMark::{Condition, Label, Taint};
    use super::*;

    #[test]
    fn the_default_rules_know_the_health_agents() {
        let written: Vec<String> = HealthRules::default().iter().map(ToString::to_string).collect();
        assert_eq!(written, [&DEFAULT_RULES[..], &NOTICES].concat());
        let table = [
            (Condition, "GpuMemWatch", "True", true),
            (Condition, "GpuMemWatch", "False", false),
            (Condition, "KernelReady", "False", true),
            (Condition, "KernelReady", "Unknown", false),
            (Condition, "ReadonlyFilesystem", "True", false),
            (Condition, "GracefulNodeShutdownInProgress", "True", true),
            (Label, "KernelDeadlock", "True", false),
            (Label, "sagemaker.amazonaws.com/node-health-status", "UnschedulablePendingReboot", true),
            (Label, "sagemaker.amazonaws.com/node-health-status", "Schedulable", false),
            (Taint, "aws-node-termination-handler/spot-itn", "anything", true),
            (Taint, "node.kubernetes.io/unschedulable", "", false),
        ];
        for (mark, key, value, is_unhealthy) in table {
            assert_eq!(HealthRules::default().signal(mark, key, value).is_some(), is_unhealthy, "{key}={value}");
        }
    }

    #[test]
    fn a_rule_for_a_mark_that_no_node_can_have_says_so() {
        let never_matches = |text: &str| text.parse::<HealthRule>().unwrap().why_it_never_matches().is_some();
        assert!(
            ["taint:broken:NoSchedule", "taint:a=b:NoExecute", "label:a==b", "label:a=Bad*"]
                .into_iter()
                .all(never_matches)
        );
        assert!(!DEFAULT_RULES.into_iter().chain(["label:example.com/gpu*=bad"]).any(never_matches));
    }

    #[test]
    fn a_rule_that_cannot_mean_what_was_meant_is_refused() {
        for text in
            ["", "KernelDeadlock=True", "condition:Ready", "condition:Ready=false", "label:", "label:a*b*", "taint: a"]
        {
            assert!(text.parse::<HealthRule>().is_err(), "{text}");
        }
    }
}
