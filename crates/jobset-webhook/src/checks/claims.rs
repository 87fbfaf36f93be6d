//! Volume claim policies.

use std::collections::HashSet;

use jobset_syntax::json::{items, text};
use jobset_syntax::pod::CONTAINER_LISTS;
use serde_json::Value;

use super::names;
use super::subject::Subject;
use crate::Verdict;
use jobset_syntax::names::{self as syntax, MAX_LABEL_LENGTH};

/// One claim template of a spec.
pub(crate) struct Claim<'a> {
    pub(crate) name: &'a str,
    pub(crate) template: &'a Value,
    pub(crate) path: String,
    pub(crate) policy_index: usize,
}

pub(crate) fn claims(spec: &Value) -> impl Iterator<Item = Claim<'_>> {
    items(&spec["volumeClaimPolicies"]).iter().enumerate().flat_map(|(policy_index, policy)| {
        items(&policy["templates"]).iter().enumerate().map(move |(index, template)| Claim {
            name: text(&template["metadata"]["name"]),
            template,
            path: format!("spec.volumeClaimPolicies[{policy_index}].templates[{index}]"),
            policy_index,
        })
    })
}

pub(super) fn check(subject: &Subject<'_>, verdict: &mut Verdict) {
    let named = names::named(subject.jobset);
    let mounted: HashSet<&str> = (subject.stages())
        .flat_map(|stage| CONTAINER_LISTS.map(|list| items(&stage.job_spec["template"]["spec"][list])))
        .flatten()
        .flat_map(|container| items(&container["volumeMounts"]))
        .map(|mount| text(&mount["name"]))
        .collect();
    let mut seen = HashSet::new();
    for Claim { name, path, .. } in claims(subject.spec) {
        let path = format!("{path}.metadata.name");
        let claim_name = named.claim_name(name);
        let is_new = seen.insert(name);
        if !is_new {
            verdict.refuse(&path, format!("{name:?} is used twice"));
        }
        if !syntax::is_subdomain(name) {
            verdict.refuse(&path, format!("{name:?} {}", syntax::SUBDOMAIN));
        }
        if claim_name.len() > MAX_LABEL_LENGTH {
            verdict
                .refuse(&path, format!("the claim name {claim_name:?} is longer than {MAX_LABEL_LENGTH} characters"));
        }
        if !mounted.contains(name) {
            verdict.refuse(&path, format!("no container has a volumeMount called {name:?}"));
        }
    }
    for stage in subject.stages() {
        let volumes = items(&stage.pod_spec()["volumes"]).iter().map(|volume| text(&volume["name"]));
        for (index, name) in volumes.enumerate().filter(|(_, name)| seen.contains(name)) {
            let path = format!("{}.template.spec.template.spec.volumes[{index}].name", stage.path);
            verdict.refuse(path, format!("{name:?} is also a volume claim template, whose volume is added for you"));
        }
    }
}
