//! The JobSet controllers that are deployed, and their settings.

use anyhow::Result;
use jobset_syntax::json::{items, text};
use jobset_syntax::yaml;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::finding::Finding;
use crate::cluster::Cluster;

const HELM_RELEASE: &str = "meta.helm.sh/release-name";

#[derive(Default)]
pub(super) struct Deployments {
    pub(super) controllers: Vec<Controller>,
    /// Where each Kubeflow Trainer was installed from.
    pub(super) trainers: Vec<Origin>,
}

/// A namespace, and a Helm release unless it came from manifests.
#[derive(PartialEq, Eq)]
pub(super) struct Origin {
    pub(super) namespace: String,
    pub(super) release: Option<String>,
}

pub(super) struct Controller {
    pub(super) name: String,
    pub(super) origin: Origin,
    pub(super) is_ours: bool,
    pub(super) account: String,
    image: String,
    words: Vec<String>,
    /// Its configuration file. It is null if there is none.
    pub(super) configuration: Value,
}

impl Deployments {
    pub(super) async fn read(home: &Cluster) -> Result<Self> {
        let is_of_interest = |deployment: Deployment| {
            let pod = json!(deployment.spec.as_ref()?.template.spec);
            let is_controller = |container: &&Value| {
                let is_named = text(&container["image"]).contains("jobset") || deployment.name_any().contains("jobset");
                is_named && container["command"][0] == "/manager"
            };
            let container = items(&pod["containers"]).iter().find(is_controller).cloned();
            (container.is_some() || deployment.name_any().contains("trainer-controller"))
                .then_some((deployment, pod, container))
        };
        let mut all = Self::default();
        for (deployment, pod, container) in home.list(ListParams::default(), is_of_interest).await? {
            let namespace = deployment.namespace().unwrap_or_default();
            let origin = Origin { namespace, release: deployment.annotations().get(HELM_RELEASE).cloned() };
            let Some(container) = container else {
                all.trainers.push(origin);
                continue;
            };
            let words = items(&container["command"]).iter().chain(items(&container["args"]));
            let words: Vec<String> = words.map(|word| text(word).to_owned()).collect();
            let version = deployment.labels().get("app.kubernetes.io/version");
            all.controllers.push(Controller {
                name: format!("{}/{}", origin.namespace, deployment.name_any()),
                is_ours: words.iter().any(|word| word.starts_with("--agent-image"))
                    || version.is_some_and(|it| it.starts_with("rs-")),
                account: pod["serviceAccountName"].as_str().unwrap_or("default").to_owned(),
                image: text(&container["image"]).to_owned(),
                configuration: configuration(&home.at(&origin.namespace), &pod).await,
                words,
                origin,
            });
        }
        Ok(all)
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let of_one = |controller: &Controller| {
            let Controller { name, image, .. } = controller;
            if controller.is_ours {
                Finding::ok(format!("the Deployment {name} is jobset-rs, from {image}"))
            } else {
                Finding::note(format!("the Deployment {name} is upstream's controller, from {image}"))
            }
        };
        let none = self
            .controllers
            .is_empty()
            .then(|| Finding::note("no Deployment of a controller was found, so its role is not checked"));
        self.controllers.iter().map(of_one).chain(none).collect()
    }
}

async fn configuration(home: &Cluster, pod: &Value) -> Value {
    for name in items(&pod["volumes"]).iter().filter_map(|volume| volume["configMap"]["name"].as_str()) {
        let data = home.api::<ConfigMap>().get(name).await.ok().and_then(|found| found.data).unwrap_or_default();
        let mut documents = data.values().filter_map(|file| yaml::values(file).ok()).flatten();
        if let Some(found) = documents.find(|document| document["kind"] == "Configuration") {
            return found;
        }
    }
    Value::Null
}

impl Controller {
    /// Each value of a flag, in either of Go's spellings.
    pub(super) fn flag(&self, name: &str) -> Vec<&str> {
        let value = |(position, word): (usize, &String)| match word.trim_start_matches('-').strip_prefix(name)? {
            "" => self.words.get(position + 1).map(String::as_str),
            _ => Some(self.words[position].split_once('=').filter(|(flag, _)| flag.ends_with(name))?.1),
        };
        self.words.iter().enumerate().filter(|(_, word)| word.starts_with('-')).filter_map(value).collect()
    }

    /// It is empty for a controller of the whole cluster.
    pub(super) fn namespaces(&self) -> Vec<&str> {
        self.flag("namespaces").into_iter().flat_map(|list| list.split(',')).collect()
    }

    pub(super) fn elects_a_leader(&self) -> bool {
        self.flag("leader-elect").last() != Some(&"false")
            && self.configuration["leaderElection"]["leaderElect"] != false
    }
}
