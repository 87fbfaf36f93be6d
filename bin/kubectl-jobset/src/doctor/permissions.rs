//! Whether the controller's role covers what it always does, and the options that are in use.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use jobset_api::options::{GangScheduler, Options};
use jobset_api::{JobSet, queue, rbac};
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use k8s_openapi::api::rbac::v1::PolicyRule;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::finding::{Finding, some_of};
use super::installation::Controller;
use crate::cluster::Cluster;
use crate::explain::options::defaults_of;
use crate::targets::AT_ONCE;

pub(super) async fn check(cluster: &Cluster, controller: &Controller, jobsets: &[JobSet]) -> Result<Vec<Finding>> {
    let home = &controller.origin.namespace;
    let user = format!("system:serviceaccount:{home}:{}", controller.account);
    let groups = [
        "system:authenticated".to_owned(),
        "system:serviceaccounts".to_owned(),
        format!("system:serviceaccounts:{home}"),
    ];
    let reviews = Api::<SubjectAccessReview>::all(cluster.client.clone());
    let if_refused = async |request: Value| {
        let review =
            serde_json::from_value(json!({"spec": {"user": user, "groups": groups, "resourceAttributes": request}}))?;
        let status = reviews.create(&PostParams::default(), &review).await?.status;
        anyhow::Ok(status.is_none_or(|status| !status.allowed).then(|| in_words(&request)))
    };
    let answers = stream::iter(requests(controller, jobsets)).map(if_refused).buffered(AT_ONCE);
    let refused: Vec<String> = answers.try_collect::<Vec<_>>().await?.into_iter().flatten().collect();
    Ok(vec![if refused.is_empty() {
        Finding::ok(format!("{user} may do all that the options in use need"))
    } else {
        Finding::fault(
            format!("{user} may not {}", some_of(&refused)),
            "add that to its role, or upgrade the chart or deploy/; gangs need the chart's gangs.schedulers",
        )
    }])
}

/// The `resourceAttributes` of everything that it must be allowed.
fn requests(controller: &Controller, jobsets: &[JobSet]) -> Vec<Value> {
    let namespaces = controller.namespaces();
    let is_its_own =
        |jobset: &&JobSet| namespaces.is_empty() || namespaces.contains(&&*jobset.namespace().unwrap_or_default());
    let jobsets: Vec<&JobSet> = jobsets.iter().filter(is_its_own).collect();
    let options: Vec<Options> = jobsets.iter().map(|jobset| defaults_of(jobset).options_of(jobset).0).collect();

    let is_needed = |rule: &PolicyRule| match rule.resources.iter().flatten().next().map(String::as_str) {
        Some("workloads") => jobsets.iter().any(|jobset| queue::is_queued(jobset)),
        Some("poddisruptionbudgets") => options.iter().any(|options| options.checkpoint_wait.is_some()),
        _ => true,
    };
    let mut rules: Vec<PolicyRule> = rbac::namespaced_rules().into_iter().filter(is_needed).collect();
    let native = jobsets.iter().any(|jobset| jobset.spec.scheduling.is_some()).then_some(GangScheduler::Native);
    for rule in options.iter().filter_map(|options| options.gang_scheduler).chain(native).flat_map(rbac::gang_rules) {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    let scopes = if namespaces.is_empty() { vec![""] } else { namespaces.clone() };
    let mut all: Vec<Value> = scopes.iter().flat_map(|namespace| of_rules(&rules, namespace)).collect();
    all.extend(of_rules(&rbac::home_rules(), &controller.origin.namespace));
    if controller.flag("watch-nodes").last() != Some(&"false") {
        all.extend(of_rules(&rbac::cluster_rules(), ""));
    }
    if options.iter().any(|options| options.supervise.is_some()) {
        all.push(json!({"verb": "create", "group": "authentication.k8s.io", "resource": "tokenreviews"}));
    }
    all
}

fn of_rules(rules: &[PolicyRule], namespace: &str) -> Vec<Value> {
    let mut all = Vec::new();
    for rule in rules {
        let [group, name] = [&rule.api_groups, &rule.resource_names].map(|list| list.iter().flatten().next());
        for resource in rule.resources.iter().flatten() {
            let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            all.extend(rule.verbs.iter().map(|verb| {
                json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name, "namespace": namespace})
            }));
        }
    }
    all
}

/// Such as `patch jobs.batch/status in team-a`.
fn in_words(request: &Value) -> String {
    let parts = [("", "verb"), (" ", "resource"), (".", "group"), ("/", "subresource"), (" in ", "namespace")];
    let given = parts
        .into_iter()
        .filter_map(|(before, key)| Some([before, request[key].as_str().filter(|it| !it.is_empty())?]));
    given.flatten().collect()
}
