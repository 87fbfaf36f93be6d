//! Reaching the cluster as kubectl would.

use std::fmt::Debug;

use anyhow::{Context, Result, bail, ensure};
use jobset_api::JobSet;
use jobset_syntax::json::{object_at, text};
use kube::api::{DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::{GroupVersion, Request};
use kube::discovery::Scope;
use kube::{Api, Client, Config, Resource};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::cli::Cli;
use crate::output::safe;

const MANAGER: &str = "kubectl-jobset";

#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    pub(crate) namespace: String,
    /// `--namespace` was given.
    is_chosen: bool,
}

pub(crate) async fn config(cli: &Cli) -> Result<Config> {
    let options = KubeConfigOptions { context: cli.context.clone(), ..KubeConfigOptions::default() };
    Ok(match (&cli.kubeconfig, &cli.context) {
        (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
        (None, Some(_)) => Config::from_kubeconfig(&options).await?,
        (None, None) => Config::infer().await?,
    })
}

pub(crate) fn check_namespace(of_manifest: Option<&str>, of_flag: Option<&str>) -> Result<()> {
    match of_manifest.zip(of_flag) {
        Some((manifest, flag)) if manifest != flag => {
            bail!("metadata.namespace is {manifest}, but --namespace is {flag}")
        }
        _ => Ok(()),
    }
}

impl Cluster {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { client, namespace: namespace.to_owned(), is_chosen: false }
    }

    pub(crate) async fn connect(cli: &Cli) -> Result<Self> {
        let config = config(cli).await.context("cannot find a cluster")?;
        let namespace = cli.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        Ok(Self { client: Client::try_from(config)?, namespace, is_chosen: cli.namespace.is_some() })
    }

    pub fn api<K: Resource<DynamicType = (), Scope = kube::core::NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub async fn get(&self, name: &str) -> Result<JobSet> {
        let found = self.api().get_opt(name).await?;
        found.with_context(|| format!("there is no JobSet {name} in the namespace {}", self.namespace))
    }

    /// Creates the objects, or applies them where they exist. Returns each JobSet's cluster and name.
    pub async fn apply(&self, objects: Vec<Value>) -> Result<Vec<(Self, String)>> {
        ensure!(objects.iter().any(crate::files::is_jobset), "there is no JobSet in the input");
        for object in &objects {
            check_namespace(
                object["metadata"]["namespace"].as_str(),
                Some(&*self.namespace).filter(|_| self.is_chosen),
            )?;
        }
        let mut jobsets = Vec::new();
        for object in objects {
            let what = format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"]));
            let stored = self.apply_one(object).await.with_context(|| format!("cannot apply {}", what.trim()))?;
            if crate::files::is_jobset(&stored) {
                let home = Self::new(self.client.clone(), text(&stored["metadata"]["namespace"]));
                jobsets.push((home, text(&stored["metadata"]["name"]).to_owned()));
            }
        }
        Ok(jobsets)
    }

    async fn apply_one(&self, mut object: Value) -> Result<Value> {
        let version: GroupVersion = text(&object["apiVersion"]).parse()?;
        let kind = GroupVersionKind::gvk(&version.group, &version.version, text(&object["kind"]));
        let (resource, abilities) =
            kube::discovery::pinned_kind(&self.client, &kind).await.context("the cluster does not serve that kind")?;
        // What `kubectl get -o yaml` adds.
        object_at(&mut object, &[]).remove("status");
        let stamps = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation"];
        object_at(&mut object, &["metadata"]).retain(|key, _| !stamps.contains(&key.as_str()));
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&self.namespace);
        let requests = Request::new(DynamicObject::url_path(
            &resource,
            Some(namespace).filter(|_| abilities.scope == Scope::Namespaced),
        ));

        let params = PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() };
        let mut create = requests.create(&params, object.to_string().into_bytes())?;
        *create.uri_mut() = format!("{}&fieldValidation=Strict", create.uri()).parse()?;
        let (mut code, mut reply) = self.send(create).await?;
        if code == 409 {
            let apply = requests.patch(
                text(&object["metadata"]["name"]),
                &PatchParams::apply(MANAGER).force(),
                &Patch::Apply(&object),
            )?;
            (code, reply) = self.send(apply).await?;
        }
        ensure!(code.is_success(), "{}", text(&reply["message"]));
        Ok(reply)
    }

    /// Passes the API server's warnings on, which kube's typed calls drop.
    async fn send(&self, request: http::Request<Vec<u8>>) -> Result<(http::StatusCode, Value)> {
        let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
        for warning in head.headers.get_all(http::header::WARNING).iter().filter(|_| head.status != 409) {
            let warning = String::from_utf8_lossy(warning.as_bytes());
            eprintln!("warning: {}", safe(warning.trim_start_matches("299 - ").trim_matches('"')));
        }
        Ok((head.status, serde_json::from_slice(&body.collect_bytes().await?).context("the reply is not JSON")?))
    }
}

/// Lists in pages, and keeps what `keep` makes of each object.
pub(crate) async fn list<K: Clone + Debug + DeserializeOwned + Resource, T>(
    api: &Api<K>,
    params: ListParams,
    mut keep: impl FnMut(K) -> Option<T>,
) -> kube::Result<Vec<T>> {
    let (mut params, mut kept) = (params.limit(500), Vec::new());
    loop {
        let page = api.list(&params).await?;
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        kept.extend(page.items.into_iter().filter_map(&mut keep));
        if params.continue_token.is_none() {
            return Ok(kept);
        }
    }
}
