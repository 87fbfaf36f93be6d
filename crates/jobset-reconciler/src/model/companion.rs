//! Companions: the children that are not Jobs.

use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Service,
    Claim,
}

impl Kind {
    /// What messages call it.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Service => "Service",
            Self::Claim => "claim",
        }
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
}

impl std::fmt::Display for Companion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind.noun(), self.name)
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
    /// A headless Service's selector.
    Selects(BTreeMap<String, String>),
}

impl ObservedCompanion {
    pub(crate) fn is_owned_by(&self, jobset_uid: &str) -> bool {
        self.owner.as_ref().is_some_and(|(_, uid)| **uid == *jobset_uid)
    }
}

/// A port of the Service: its name, its protocol, its number and its target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Port {
    pub(crate) name: String,
    pub(crate) protocol: String,
    #[serde(rename = "port")]
    pub(crate) number: i64,
    pub(crate) target_port: serde_json::Value,
}
