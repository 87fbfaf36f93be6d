//! What the schedulers' files share.

use std::collections::BTreeMap;

use jobset_api::JobSet;
use jobset_syntax::grouper::GroupSettings;
use jobset_syntax::json::object_at;
use jobset_syntax::pod;
use serde_json::{Value, json};

use crate::child::object;
use crate::model::companion::{Companion, Kind, Wanted, sizes_in};
use crate::model::gang::{Gang, Part, ResolvedGangs};

/// One gang, with all that is needed to spell out its group.
pub(super) struct Sized<'a> {
    pub(super) jobset: &'a JobSet,
    pub(super) resolved: &'a ResolvedGangs,
    pub(super) gang: &'a Gang,
}

impl Sized<'_> {
    pub(super) fn size(&self) -> i64 {
        self.gang.size(self.resolved.layout.scheduler).min(i32::MAX.into())
    }

    pub(super) fn stage_name(&self, part: &Part) -> &str {
        &self.jobset.spec.replicated_jobs[part.stage].name
    }

    pub(super) fn has_sub_groups(&self) -> bool {
        self.gang.parts.iter().any(|part| self.resolved.layout.stages[part.stage].has_sub_groups)
    }

    /// A group with all that its stages ask for, and no size yet.
    pub(super) fn template(&self) -> Value {
        let asked =
            GroupSettings::of_gang(self.gang.parts.iter().map(|part| &self.resolved.needs[part.stage].settings));
        let mut template = json!({"metadata": {"labels": asked.labels}, "spec": asked.spec});
        if !asked.annotations.is_empty() {
            template["metadata"]["annotations"] = json!(asked.annotations);
        }
        template
    }

    /// What the pods that must be placed together ask for in all.
    pub(super) fn resources(&self) -> Value {
        let mut total = BTreeMap::new();
        for part in &self.gang.parts {
            let pods = self.gang.needed_of(part, self.resolved.layout.scheduler).unsigned_abs();
            let requests = &self.resolved.needs[part.stage].requests;
            pod::add(&mut total, requests.iter().map(|(resource, amount)| (resource.clone(), amount.times(pods))));
        }
        total.into_iter().map(|(resource, amount)| (resource, amount.to_string())).collect()
    }
}

/// A scheduler's object, from its labels and spec. Null fields of the spec are left out.
pub(super) fn wanted(jobset: &JobSet, kind: Kind, name: &str, template: Value) -> Wanted {
    let spelling = kind.spelling();
    let mut object = object::from_template(jobset, spelling.api_version, spelling.kind, name, template);
    object_at(&mut object, &["spec"]).retain(|_, value| !value.is_null());
    object::set_name_label(&mut object, jobset);
    object::set_owner(&mut object, jobset);
    Wanted { companion: Companion::new(kind, name), spec_hash: sizes_in(&object["spec"]), object: Some(object.into()) }
}

/// Sets one label or annotation of a pod template.
pub(super) fn set(pod: &mut Value, marks: &str, key: &str, value: &str) {
    object_at(pod, &["metadata", marks]).insert(key.to_owned(), json!(value));
}
