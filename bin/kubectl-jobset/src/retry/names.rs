//! The new name, and what else must follow it.

use anyhow::{Result, bail};
use jobset_api::{FeatureGates, JobSet};
use jobset_syntax::pod::CONTAINER_LISTS;
use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;
use serde_json::Value;

use super::{edit_pods, warn};
use crate::cluster::Cluster;

const MAX_TRIES: u32 = 1000;

/// `train-r1`, then `train-r2`. Where its pods' names have no room to grow, it is as long as the old one.
pub(super) async fn next_free(cluster: &Cluster, old: &JobSet) -> Result<String> {
    let numbered = old.name().rsplit_once("-r").and_then(|(stem, number)| Some((stem, number.parse::<u16>().ok()?)));
    let (stem, last) = numbered.unwrap_or((old.name(), 0));
    let first = u32::from(last) + 1;
    for number in first..first + MAX_TRIES {
        let suffix = format!("-r{number}");
        let mut name = format!("{stem}{suffix}");
        if !fits(old, &name) {
            let room = old.name().len().saturating_sub(suffix.len()).max(1);
            name = format!("{}{suffix}", stem[..stem.floor_char_boundary(room)].trim_end_matches('-'));
        }
        if cluster.api::<JobSet>().get_metadata_opt(&name).await?.is_none() {
            return Ok(name);
        }
    }
    bail!("no free name was found; give one with --name")
}

fn fits(old: &JobSet, name: &str) -> bool {
    let errors = |jobset: &JobSet| jobset_webhook::validate(jobset, None, FeatureGates::default()).errors.len();
    let mut renamed = old.clone();
    renamed.metadata.name = Some(name.to_owned());
    errors(&renamed) <= errors(old)
}

pub(super) async fn rename(new: &mut JobSet, old: &JobSet, name: &str, cluster: &Cluster) {
    new.metadata.name = Some(name.to_owned());
    // The old JobSet's Service stays, and selects only the old pods.
    let service = cluster.api::<Service>().get_metadata_opt(old.subdomain()).await.ok().flatten();
    let is_users_own = service.is_some_and(|found| {
        found.owner_references().iter().all(|owner| Some(&owner.uid) != old.metadata.uid.as_ref())
    });
    if let Some(network) = &mut new.spec.network
        && !is_users_own
    {
        network.subdomain = None;
    }

    let hosts = |jobset: &JobSet, stage: &str| format!("{}-{stage}-", jobset.name());
    let prefixes =
        old.spec.replicated_jobs.iter().map(|stage| (hosts(old, &stage.name), hosts(new, &stage.name))).collect();
    let renaming =
        Renaming { prefixes, old_domain: format!(".{}", old.subdomain()), new_domain: format!(".{}", new.subdomain()) };
    let mut has_changed = false;
    edit_pods(new, |_, pod| {
        for list in CONTAINER_LISTS {
            if let Some(containers) = pod["spec"].get_mut(list) {
                has_changed |= renaming.apply(containers);
            }
        }
    });
    if has_changed {
        warn(&format!("the host names of {}'s pods in commands and variables now name those of {name}", old.name()));
    }
}

/// Host names such as `train-workers-0-0.train`, which would never resolve again.
struct Renaming {
    prefixes: Vec<(String, String)>,
    old_domain: String,
    new_domain: String,
}

impl Renaming {
    /// Says whether anything changed.
    fn apply(&self, value: &mut Value) -> bool {
        let mut has_changed = false;
        match value {
            Value::String(text) => {
                let renamed: String =
                    text.split_inclusive([' ', ',', '\n', ';']).map(|word| self.of_word(word)).collect();
                has_changed = renamed != *text;
                *text = renamed;
            }
            Value::Array(list) => {
                for item in list {
                    has_changed |= self.apply(item);
                }
            }
            Value::Object(fields) => {
                for (_, child) in
                    fields.iter_mut().filter(|(key, _)| matches!(key.as_str(), "command" | "args" | "env" | "value"))
                {
                    has_changed |= self.apply(child);
                }
            }
            _ => {}
        }
        has_changed
    }

    fn of_word(&self, word: &str) -> String {
        let renamed = |(old, new): &(String, String)| {
            let (before, rest) = word.split_once(old)?;
            let (indexes, after) = rest.split_once(&self.old_domain)?;
            let ends_here = !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
            if ends_here && !indexes.contains('/') {
                Some(format!("{before}{new}{indexes}{}{after}", self.new_domain))
            } else {
                None
            }
        };
        self.prefixes.iter().find_map(renamed).unwrap_or_else(|| word.to_owned())
    }
}
