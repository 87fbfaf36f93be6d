//! What a scheduler's own grouper would read from a JobSet. Our groups take the grouper's place, so they carry all of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::go;
use crate::json::{fields, text};

const VOLCANO_PREFIX: &str = "volcano.sh/";
const VOLCANO_QUEUES: [&str; 2] = ["scheduling.volcano.sh/queue-name", "volcano.sh/queue-name"];
const VOLCANO_LABELS: [&str; 2] = ["volcano.sh/preemptable", "volcano.sh/cooldown-time"];
const VOLCANO_TOPOLOGY_MODE: &str = "volcano.sh/network-topology-mode";
const VOLCANO_TOPOLOGY_TIER: &str = "volcano.sh/network-topology-highest-tier";

const KAI_PREFIX: &str = "kai.scheduler/";
/// The label that names a KAI queue.
pub const KAI_QUEUE: &str = "kai.scheduler/queue";
const KAI_NODE_POOL: &str = "kai.scheduler/node-pool";
const KAI_PREEMPTIBILITY: &str = "kai.scheduler/preemptibility";
const KAI_PREEMPTION_DELAY: &str = "kai.scheduler/preemption-delay";
const KAI_STALENESS: &str = "kai.scheduler/staleness-grace-period";
const KAI_MIN_MEMBER: &str = "kai.scheduler/batch-min-member";
const KAI_PRIORITY: &str = "priorityClassName";
const KAI_PROJECT: &str = "project";
const KAI_USER: &str = "user";

/// Whether a scheduler reads this label or annotation of a JobSet.
pub fn is_read(key: &str) -> bool {
    key.contains(VOLCANO_PREFIX) || key.starts_with(KAI_PREFIX) || [KAI_PRIORITY, KAI_PROJECT, KAI_USER].contains(&key)
}

/// What one stage asks of its group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupSettings {
    /// By the field of the group's spec.
    pub spec: BTreeMap<&'static str, Value>,
    /// The group's labels.
    pub labels: BTreeMap<String, String>,
    /// The group's annotations.
    pub annotations: BTreeMap<String, String>,
    /// KAI's constraint on where the pods of each Job go.
    pub job_topology: Option<Value>,
    /// What was asked for and cannot be carried, in words.
    pub ignored: Vec<String>,
}

/// The labels and annotations that bear on one stage's group.
pub struct Marks<'a> {
    /// The JobSet's `metadata`.
    pub jobset: &'a Value,
    /// The stage's Job template.
    pub template: &'a Value,
}

impl Marks<'_> {
    /// The JobSet's, the Job's and the pod's.
    fn outermost_first(&self, kind: &str) -> [&Value; 3] {
        [&self.jobset[kind], &self.template["metadata"][kind], &self.template["spec"]["template"]["metadata"][kind]]
    }

    fn outermost(&self, kind: &str, key: &str) -> Option<&str> {
        self.outermost_first(kind).into_iter().find_map(|marks| marks[key].as_str())
    }

    fn priority_class(&self) -> Option<&str> {
        self.template["spec"]["template"]["spec"]["priorityClassName"].as_str().filter(|name| !name.is_empty())
    }

    /// Under Volcano, a pod's own marks outrank its owners'.
    pub fn for_volcano(&self) -> GroupSettings {
        let gather = |kind: &str, is_wanted: fn(&str) -> bool| -> BTreeMap<String, String> {
            let all = self.outermost_first(kind).into_iter().flat_map(fields);
            all.filter(|(key, _)| is_wanted(key)).map(|(key, value)| (key.clone(), text(value).to_owned())).collect()
        };
        let mut settings = GroupSettings {
            labels: gather("labels", |key| VOLCANO_LABELS.contains(&key)),
            annotations: gather("annotations", |key| key.starts_with(VOLCANO_PREFIX) && !VOLCANO_QUEUES.contains(&key)),
            ..self.for_native()
        };
        let queue_under = |key| self.outermost("annotations", key).or_else(|| self.outermost("labels", key));
        settings.set("queue", VOLCANO_QUEUES.into_iter().find_map(queue_under));

        let mode = settings.annotations.get(VOLCANO_TOPOLOGY_MODE).cloned();
        let tier = settings.annotations.get(VOLCANO_TOPOLOGY_TIER).cloned();
        if mode.is_some() || tier.is_some() {
            let is_soft = mode.is_some_and(|mode| mode.eq_ignore_ascii_case("soft"));
            let mut topology = json!({"mode": if is_soft { "soft" } else { "hard" }});
            if let Some(tier) =
                settings.checked(VOLCANO_TOPOLOGY_TIER, tier.as_deref(), |tier| tier.parse::<u16>().is_ok())
            {
                topology["highestTierAllowed"] = json!(tier.parse::<u16>().ok());
            }
            settings.set("networkTopology", Some(topology));
        }
        settings
    }

    /// Under KAI, the JobSet's marks outrank its pods'.
    pub fn for_kai(&self) -> GroupSettings {
        let label = |key| self.outermost("labels", key);
        let annotation = |key| self.outermost("annotations", key);
        let mut settings = GroupSettings::default();
        for key in [KAI_NODE_POOL, KAI_PROJECT, KAI_USER] {
            settings.labels.extend(label(key).map(|value| (key.to_owned(), value.to_owned())));
        }
        let own = fields(&self.jobset["annotations"]).filter(|(key, _)| key.starts_with(KAI_PREFIX));
        settings.annotations.extend(own.map(|(key, value)| (key.clone(), text(value).to_owned())));

        let pool_of_pod = self.outermost_first("labels")[2][KAI_NODE_POOL].as_str();
        let of_project =
            |project: &str| pool_of_pod.map_or_else(|| project.to_owned(), |pool| format!("{project}-{pool}"));
        settings.set("queue", label(KAI_QUEUE).map(str::to_owned).or_else(|| label(KAI_PROJECT).map(of_project)));
        settings.set("priorityClassName", label(KAI_PRIORITY).or(self.priority_class()));

        let is_preemptibility = |word: &str| matches!(word, "preemptible" | "non-preemptible");
        let preemptibility = settings.checked(KAI_PREEMPTIBILITY, label(KAI_PREEMPTIBILITY), is_preemptibility);
        settings.set("preemptibility", preemptibility);
        let is_duration = |text: &str| go::duration(text).is_ok();
        let delay = settings.checked(KAI_PREEMPTION_DELAY, annotation(KAI_PREEMPTION_DELAY), is_duration);
        settings.set("preemptionDelay", delay);
        let is_signed_duration = |text: &str| is_duration(text.strip_prefix('-').unwrap_or(text));
        let grace = settings.checked(KAI_STALENESS, annotation(KAI_STALENESS), is_signed_duration);
        settings.set("stalenessGracePeriod", grace);

        settings.set("topologyConstraint", kai_topology(&self.jobset["annotations"]));
        settings.job_topology = kai_topology(&self.template["metadata"]["annotations"]);
        if annotation(KAI_MIN_MEMBER).is_some() {
            settings
                .ignored
                .push(format!("{KAI_MIN_MEMBER} has no effect, because jobset-rs/min-replicas sizes a gang"));
        }
        settings
    }

    /// Kubernetes' own groups have only a priority.
    pub fn for_native(&self) -> GroupSettings {
        let mut settings = GroupSettings::default();
        settings.set("priorityClassName", self.priority_class());
        settings
    }
}

fn kai_topology(annotations: &Value) -> Option<Value> {
    let mut constraint = json!({"topology": annotations["kai.scheduler/topology"].as_str()?});
    for (field, key) in [
        ("requiredTopologyLevel", "kai.scheduler/topology-required-placement"),
        ("preferredTopologyLevel", "kai.scheduler/topology-preferred-placement"),
    ] {
        if let Some(level) = annotations[key].as_str() {
            constraint[field] = level.into();
        }
    }
    Some(constraint)
}

impl GroupSettings {
    fn set(&mut self, field: &'static str, value: Option<impl Into<Value>>) {
        self.spec.extend(value.map(|value| (field, value.into())));
    }

    /// A wrong value is left out, as the grouper would do. In a group it could stop the scheduler from reading any.
    fn checked<'v>(&mut self, key: &str, value: Option<&'v str>, is_right: impl Fn(&str) -> bool) -> Option<&'v str> {
        if let Some(wrong) = value.filter(|value| !is_right(value)) {
            self.ignored.push(format!("{key} has no effect, because the scheduler does not take {wrong:?}"));
            return None;
        }
        value
    }

    /// The settings of a gang. Where its stages disagree, the first that has a value decides.
    pub fn of_gang<'a>(stages: impl DoubleEndedIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for stage in stages.rev() {
            all.spec.extend(stage.spec.clone());
            all.labels.extend(stage.labels.clone());
            all.annotations.extend(stage.annotations.clone());
        }
        all
    }

    /// What `gang` has that this stage did not ask for: the name of each setting, and the gang's value.
    pub fn overruled_by(&self, gang: &Self) -> Vec<(String, String)> {
        let of_spec = gang.spec.iter().filter(|(field, value)| self.spec.get(*field) != Some(value));
        let mut differences: Vec<_> = of_spec.map(|(field, value)| ((*field).to_owned(), value.to_string())).collect();
        for (own, theirs) in [(&self.labels, &gang.labels), (&self.annotations, &gang.annotations)] {
            let differing = theirs.iter().filter(|(key, value)| own.get(*key) != Some(value));
            differences.extend(differing.map(|(key, value)| (key.clone(), format!("{value:?}"))));
        }
        differences
    }
}

/// The field in which these pod specs differ, if that keeps Kubernetes' own scheduler from placing them as one group.
pub fn native_mismatch<'a>(pod_specs: impl IntoIterator<Item = &'a Value>) -> Option<&'static str> {
    let pod_specs = Vec::from_iter(pod_specs);
    let differs = |field: &&str| {
        let usual = if *field == "schedulerName" { DEFAULT_SCHEDULER } else { "" };
        let mut values =
            pod_specs.iter().map(|pod| pod[*field].as_str().filter(|name| !name.is_empty()).unwrap_or(usual));
        let first = values.next();
        values.any(|value| Some(value) != first)
    };
    ["priorityClassName", "schedulerName"].into_iter().find(differs)
}

/// The name of Kubernetes' own scheduler.
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";
/// The name that KAI usually has.
pub const KAI_SCHEDULER: &str = "kai-scheduler";
