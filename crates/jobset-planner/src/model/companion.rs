//! Companions: the children that are not Jobs.

use std::sync::Arc;

use jobset_syntax::json::items;
use serde_json::Value;

use crate::model::key::fingerprint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::VariantArray)]
pub enum Kind {
    Service,
    Claim,
    Budget,
    Workload,
    NativeGroup,
    VolcanoGroup,
    CoschedulingGroup,
    KaiGroup,
}

/// How the API server and our messages spell a kind.
pub struct Spelling {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub noun: &'static str,
}

impl Kind {
    pub fn spelling(self) -> Spelling {
        const NATIVE: &str = "scheduling.k8s.io/v1beta1";
        let spelt = |api_version, kind, plural, noun| Spelling { api_version, kind, plural, noun };
        let group = |api_version, noun| spelt(api_version, "PodGroup", "podgroups", noun);
        match self {
            Self::Service => spelt("v1", "Service", "services", "Service"),
            Self::Claim => spelt("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "claim"),
            Self::Budget => spelt("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", "PodDisruptionBudget"),
            Self::Workload => spelt(NATIVE, "Workload", "workloads", "Workload"),
            Self::NativeGroup => group(NATIVE, "PodGroup"),
            Self::VolcanoGroup => group("scheduling.volcano.sh/v1beta1", "Volcano PodGroup"),
            Self::CoschedulingGroup => group("scheduling.x-k8s.io/v1alpha1", "Coscheduling PodGroup"),
            Self::KaiGroup => group("scheduling.run.ai/v2alpha2", "KAI PodGroup"),
        }
    }

    /// What to do about a cluster that does not serve it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Workload | Self::NativeGroup => "it needs Kubernetes 1.37 or later, with that API turned on",
            _ => "is the scheduler's CRD installed?",
        }
    }

    /// Whether it is a scheduler's, and so exists only while pods should run.
    pub fn is_for_gangs(self) -> bool {
        !matches!(self, Self::Service | Self::Claim | Self::Budget)
    }
}

/// A child that is not a Job, such as the Service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Companion {
    pub kind: Kind,
    pub name: Arc<str>,
}

impl Companion {
    pub fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }
}

impl std::fmt::Display for Companion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.spelling().noun, self.name)
    }
}

/// A companion as it should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub companion: Companion,
    /// What its observed `spec_hash` should be.
    pub spec_hash: u64,
    /// A scheduler's object or a budget, whole. Unset for one that is up to date. The other kinds are rendered when they are sent.
    pub object: Option<Arc<Value>>,
}

impl Wanted {
    pub fn lasting(kind: Kind, name: &str, spec_hash: u64) -> Self {
        Self { companion: Companion::new(kind, name), spec_hash, object: None }
    }

    /// Which one it is.
    pub fn companion(&self) -> &Companion {
        &self.companion
    }
}

/// A PodGroup, a Workload, a Service or a claim as it exists. Deserialise it from the object's JSON.
#[derive(Clone, Debug)]
pub struct NamedCompanion(pub(crate) Companion, pub(crate) Arc<ObservedCompanion>);

/// The default is one of which nothing is known but that it exists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObservedCompanion {
    pub uid: Arc<str>,
    pub version: u64,
    /// The name and UID of the JobSet that controls it.
    pub owner: Option<(Box<str>, Box<str>)>,
    pub deleting: bool,
    /// A fingerprint of the fields that we keep up to date.
    pub spec_hash: u64,
    pub detail: Detail,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Detail {
    #[default]
    None,
    /// A Service with an address of its own, which gives pods no names.
    NotHeadless,
    /// A headless Service's selector. Every JobSet has one, and the smallest map takes 500 bytes.
    Selects(Box<[(String, String)]>),
    /// The name of the JobSet that a claim was made for. A retained claim has no owner to say so.
    MadeFor(Box<str>),
    /// A PodDisruptionBudget's selector.
    Guards(Box<Value>),
    /// A scheduler's object: why it cannot be placed, and for Kubernetes' own its spec.
    Scheduled { complaint: Option<String>, spec: Value },
}

impl ObservedCompanion {
    pub fn is_owned_by(&self, jobset_uid: &str) -> bool {
        self.owner.as_ref().is_some_and(|(_, uid)| **uid == *jobset_uid)
    }
}

/// The `spec_hash` of a scheduler's object: every size in its spec.
pub fn sizes_in(spec: &Value) -> u64 {
    let holders = std::iter::once(spec).chain(items(&spec["podGroupTemplates"])).chain(items(&spec["subGroups"]));
    let sizes = holders
        .flat_map(|each| [&each["minMember"], &each["minSubGroup"], &each["schedulingPolicy"]["gang"]["minCount"]]);
    hash_of_sizes(&sizes.filter_map(Value::as_i64).collect::<Vec<_>>())
}

pub(crate) fn hash_of_sizes(sizes: &[i64]) -> u64 {
    fingerprint(sizes)
}

/// A port of the Service: its name, its protocol, its number and its target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub name: String,
    pub protocol: String,
    #[serde(rename = "port")]
    pub number: i64,
    #[serde(rename = "targetPort")]
    pub target: Value,
}
