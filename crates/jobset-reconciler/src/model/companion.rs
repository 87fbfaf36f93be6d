//! Companions: the children that are not Jobs.

use std::sync::Arc;

use jobset_syntax::json::items;
use serde_json::Value;

use crate::model::key::fingerprint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Service,
    Claim,
    Workload,
    NativeGroup,
    VolcanoGroup,
    CoschedulingGroup,
    KaiGroup,
}

/// How the API server and our messages spell a kind.
pub(crate) struct Spelling {
    pub(crate) api_version: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) plural: &'static str,
    pub(crate) noun: &'static str,
}

impl Kind {
    pub(crate) fn spelling(self) -> Spelling {
        const NATIVE: &str = "scheduling.k8s.io/v1beta1";
        let spelt = |api_version, kind, plural, noun| Spelling { api_version, kind, plural, noun };
        let group = |api_version, noun| spelt(api_version, "PodGroup", "podgroups", noun);
        match self {
            Self::Service => spelt("v1", "Service", "services", "Service"),
            Self::Claim => spelt("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "claim"),
            Self::Workload => spelt(NATIVE, "Workload", "workloads", "Workload"),
            Self::NativeGroup => group(NATIVE, "PodGroup"),
            Self::VolcanoGroup => group("scheduling.volcano.sh/v1beta1", "Volcano PodGroup"),
            Self::CoschedulingGroup => group("scheduling.x-k8s.io/v1alpha1", "Coscheduling PodGroup"),
            Self::KaiGroup => group("scheduling.run.ai/v2alpha2", "KAI PodGroup"),
        }
    }

    /// Whether it is a scheduler's, and so exists only while pods should run.
    pub(crate) fn is_for_gangs(self) -> bool {
        !matches!(self, Self::Service | Self::Claim)
    }
}

/// A child that is not a Job, such as the Service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Companion {
    pub(crate) kind: Kind,
    pub(crate) name: Arc<str>,
}

impl Companion {
    pub(crate) fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    /// The key of its deletion among the expectations.
    pub(crate) fn deletion(&self) -> String {
        format!("the old {self}")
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
    pub(crate) companion: Companion,
    /// What its observed `upkeep` should be.
    pub(crate) upkeep: u64,
    /// A scheduler's object, whole. The others follow from the JobSet alone, and are rendered when they are sent.
    pub(crate) object: Option<Arc<Value>>,
}

impl Wanted {
    pub(crate) fn lasting(kind: Kind, name: &str, upkeep: u64) -> Self {
        Self { companion: Companion::new(kind, name), upkeep, object: None }
    }

    /// Which one it is.
    pub fn companion(&self) -> &Companion {
        &self.companion
    }
}

/// The default is one of which nothing is known but that it exists.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ObservedCompanion {
    pub(crate) uid: Arc<str>,
    pub(crate) version: u64,
    /// The name and UID of the JobSet that controls it.
    pub(crate) owner: Option<(Box<str>, Box<str>)>,
    pub(crate) deleting: bool,
    /// A fingerprint of the fields that we keep up to date.
    pub(crate) upkeep: u64,
    pub(crate) detail: Detail,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Detail {
    #[default]
    None,
    /// A Service with an address of its own, which gives pods no names.
    NotHeadless,
    /// A headless Service's selector. Every JobSet has one, and the smallest map takes 500 bytes.
    Selects(Box<[(String, String)]>),
    /// The name of the JobSet that a claim was made for. A retained claim has no owner to say so.
    MadeFor(Box<str>),
    /// A scheduler's object: why it cannot be placed, and for Kubernetes' own its spec.
    Scheduled { complaint: Option<String>, spec: Value },
}

impl ObservedCompanion {
    pub(crate) fn is_owned_by(&self, jobset_uid: &str) -> bool {
        self.owner.as_ref().is_some_and(|(_, uid)| **uid == *jobset_uid)
    }
}

/// The `upkeep` of a scheduler's object: every size in its spec.
pub(crate) fn sizes_in(spec: &Value) -> u64 {
    let holders = std::iter::once(spec).chain(items(&spec["podGroupTemplates"])).chain(items(&spec["subGroups"]));
    let sizes = holders
        .flat_map(|each| [&each["minMember"], &each["minSubGroup"], &each["schedulingPolicy"]["gang"]["minCount"]]);
    fingerprint(&sizes.filter_map(Value::as_i64).collect::<Vec<_>>())
}

/// A port of the Service: its name, its protocol, its number and its target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Port {
    pub(crate) name: String,
    pub(crate) protocol: String,
    #[serde(rename = "port")]
    pub(crate) number: i64,
    #[serde(rename = "targetPort")]
    pub(crate) target: Value,
}
