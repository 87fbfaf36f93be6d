//! The pods' DNS names, such as `train-workers-0-0.train`, which hold the JobSet's name.

use anyhow::{Result, bail, ensure};
use jobset_api::{JobSet, keys};
use jobset_syntax::pod::CONTAINER_LISTS;
use k8s_openapi::api::core::v1::Service;
use regex::{Captures, Regex, escape};
use serde_json::Value;

use super::{edit_pods, warn};
use crate::cluster::{Cluster, unless_forbidden};

pub(super) async fn follow_the_name(new: &mut JobSet, old: &JobSet, cluster: &Cluster) -> Result<()> {
    if old.subdomain() != old.name() {
        ensure_subdomain_is_free(old, cluster).await?;
    } else if let Some(network) = &mut new.spec.network {
        network.subdomain = None;
    }
    let renaming = Renaming::new(old, new)?;
    let mut has_changed = false;
    let mut doubtful = Vec::new();
    edit_pods(new, |stage, pod| {
        let before = pod.clone();
        renaming.of_dns_settings(&mut pod["spec"]);
        for text in texts(pod) {
            *text = renaming.of_hosts(text);
            if renaming.old_name.is_match(text) && !doubtful.contains(&stage.to_owned()) {
                doubtful.push(stage.to_owned());
            }
        }
        has_changed |= *pod != before;
    });
    if has_changed {
        warn(&format!("the host names of {}'s pods now name those of {}", old.name(), new.name()));
    }
    // It may be a folder of checkpoints, which must stay, or a part of a host name, which must not.
    if !doubtful.is_empty() {
        warn(&format!(
            "the commands or variables of {} still mention {}; if they build a host name from it, edit the output of --dry-run -o yaml",
            doubtful.join(", "),
            old.name()
        ));
    }
    Ok(())
}

/// Pods may know a subdomain of the user's choice from anywhere, even their image, so it has to stay.
async fn ensure_subdomain_is_free(old: &JobSet, cluster: &Cluster) -> Result<()> {
    if old.spec.network.as_ref().and_then(|network| network.enable_dns_hostnames) == Some(false) {
        return Ok(());
    }
    let name = old.subdomain();
    let Some(found) = unless_forbidden(cluster.api::<Service>().get_opt(name).await.map_err(Into::into))? else {
        bail!("you may not read the Service {name}, so it is not known whether the new pods would get their names");
    };
    let Some(service) = found else { return Ok(()) };
    ensure!(
        !old.owns(&service.metadata),
        "the subdomain {name} is taken by the ended run's Service; run `kubectl delete service {name}`, then retry"
    );
    let selector = service.spec.and_then(|spec| spec.selector).unwrap_or_default();
    ensure!(
        selector.get(keys::JOBSET_NAME).is_none_or(|chosen| chosen != old.name()),
        "the Service {name} selects only the pods of {}; change its selector, then retry",
        old.name()
    );
    Ok(())
}

/// Whether a pod template addresses the pods of a stage by name.
pub(super) fn addresses(pod: &mut Value, stage: &str, jobset: &JobSet) -> bool {
    let is_address = |text: &str| {
        let has_domain = text.contains(&format!("-{stage}-")) && text.contains(&format!(".{}", jobset.subdomain()));
        has_domain || text.contains(&format!("{}-{stage}-", jobset.name()))
    };
    texts(pod).into_iter().any(|text| is_address(text))
}

/// The annotations of a pod template, and the commands, arguments, variables and probed hosts of its containers.
fn texts(pod: &mut Value) -> Vec<&mut String> {
    const FOLLOWED: [&str; 17] = [
        "metadata",
        "spec",
        CONTAINER_LISTS[0],
        CONTAINER_LISTS[1],
        "command",
        "args",
        "env",
        "value",
        "lifecycle",
        "postStart",
        "preStop",
        "startupProbe",
        "readinessProbe",
        "livenessProbe",
        "exec",
        "tcpSocket",
        "httpGet",
    ];
    let mut found = Vec::new();
    let mut pending = vec![pod];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => found.push(text),
            Value::Array(list) => pending.extend(list),
            Value::Object(fields) => {
                for (key, child) in fields {
                    if key == "annotations" {
                        pending.extend(child.as_object_mut().into_iter().flat_map(serde_json::Map::values_mut));
                    } else if key == "host" || FOLLOWED.contains(&key.as_str()) {
                        pending.push(child);
                    }
                }
            }
            _ => {}
        }
    }
    found
}

struct Renaming {
    /// A word that is, or may be, the name of a pod, with what comes before it and its domain.
    host: Regex,
    old_name: Regex,
    names: [String; 2],
    domains: [String; 2],
}

impl Renaming {
    fn new(old: &JobSet, new: &JobSet) -> Result<Self> {
        // An index, or a variable or a command that gives one.
        const INDEX: &str = r"(?:\d+|\$\(\(.*?\)\)|\$\([^)]*\)|\$?\{[^}]*\}|\$\w+|%\w)";
        let stages: Vec<String> = old.spec.replicated_jobs.iter().map(|stage| escape(&stage.name)).collect();
        let host = format!(
            r"(?<before>/*)(?<jobset>[a-zA-Z0-9][a-z0-9-]*)?(?<pod>-(?:{})-{INDEX}(?:-{INDEX})?)(?:\.(?<domain>[a-z0-9-]+))?",
            stages.join("|")
        );
        Ok(Self {
            host: Regex::new(&host)?,
            old_name: Regex::new(&format!(r"(?:^|[^\w-]){}(?:$|[^\w-]|-[$%{{])", escape(old.name())))?,
            names: [old.name(), new.name()].map(str::to_owned),
            domains: [old.subdomain(), new.subdomain()].map(str::to_owned),
        })
    }

    fn of_hosts(&self, text: &str) -> String {
        let ([old_name, new_name], [old_domain, new_domain]) = (&self.names, &self.domains);
        let rename = |found: &Captures<'_>| {
            let [before, jobset, pod] =
                ["before", "jobset", "pod"].map(|part| found.name(part).map_or("", |each| each.as_str()));
            let domain = found.name("domain").map(|domain| domain.as_str());
            // With no name before the stage's, a variable gives it.
            let is_ours = jobset == old_name || jobset.is_empty();
            let jobset = if jobset.is_empty() { "" } else { new_name };
            match domain {
                Some(domain) if is_ours && domain == old_domain => format!("{before}{jobset}{pod}.{new_domain}"),
                // After one slash it is a folder, which may hold a checkpoint.
                None if is_ours && before != "/" && pod.matches('-').count() > 2 => format!("{before}{jobset}{pod}"),
                _ => found[0].to_owned(),
            }
        };
        self.host.replace_all(text, rename).into_owned()
    }

    fn of_dns_settings(&self, pod_spec: &mut Value) {
        let [old, new] = &self.domains;
        if pod_spec["subdomain"] == *old {
            pod_spec["subdomain"] = new.as_str().into();
        }
        for search in pod_spec.pointer_mut("/dnsConfig/searches").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(rest) = search.as_str().and_then(|domain| domain.strip_prefix(old)?.strip_prefix('.')) {
                *search = format!("{new}.{rest}").into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use jobset_api::{JobTemplate, ReplicatedJob};

    use super::*;

    #[test]
    fn host_names_follow_the_jobset_and_folders_do_not() {
        let named = |name| {
            JobSet::builder(name).replicated_job(ReplicatedJob::new("w", JobTemplate::from_json(&Value::Null))).build()
        };
        let renaming = Renaming::new(&named("js"), &named("js-r1")).unwrap();
        for (text, renamed) in [
            ("--rdzv=js-w-0-0.js:29500", "--rdzv=js-r1-w-0-0.js-r1:29500"),
            ("js-w-0-0.js,js-w-1-$i.js.ml.svc", "js-r1-w-0-0.js-r1,js-r1-w-1-$i.js-r1.ml.svc"),
            ("tcp://$(JOBSET)-w-0-${RANK}.js", "tcp://$(JOBSET)-w-0-${RANK}.js-r1"),
            ("ssh js-w-0-3", "ssh js-r1-w-0-3"),
            ("/ckpt/js-w-0-0 js-w-0-0.json other-js-w-0-0.js2", "/ckpt/js-w-0-0 js-w-0-0.json other-js-w-0-0.js2"),
        ] {
            assert_eq!(renaming.of_hosts(text), renamed);
        }
    }
}
