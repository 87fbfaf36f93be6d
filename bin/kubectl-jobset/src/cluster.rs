//! Reaching the cluster as kubectl would.

use anyhow::{Context, Result, anyhow, bail, ensure};
use jobset_api::JobSet;
use jobset_syntax::kubeconfig::{self, Choice};
use kube::api::ListParams;
use kube::client::ClientBuilder;
use kube::core::{ListMeta, NamespaceResourceScope, PartialObjectMeta, Request};
use kube::{Api, Client, Config, Resource, ResourceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tower::timeout::TimeoutLayer;

use crate::cli::Connection;
use crate::output::safe;

pub(crate) const MANAGER: &str = "kubectl-jobset";
/// A page is held whole, so this bounds the memory of a list.
const PAGE_SIZE: u32 = 500;

#[derive(Clone)]
pub struct Cluster {
    pub(crate) client: Client,
    /// Empty for all.
    pub(crate) namespace: String,
    /// `--namespace` was given.
    is_chosen: bool,
}

pub(crate) fn config(flags: &Connection) -> Result<Config> {
    let choice = Choice {
        kubeconfig: flags.kubeconfig.as_deref(),
        context: flags.context.as_deref(),
        cluster: flags.cluster.as_deref(),
        user: flags.user.as_deref(),
        server: flags.server.as_deref(),
        certificate_authority: flags.certificate_authority.as_deref(),
    };
    let mut config = kubeconfig::load(choice).map_err(|error| anyhow!(error))?;
    let user = &mut config.auth_info;
    if let Some(token) = &flags.token {
        user.token = Some(token.clone().into());
        user.auth_provider = None;
        user.username = None;
        user.exec = None;
    }
    if flags.as_user.is_some() {
        user.impersonate.clone_from(&flags.as_user);
    }
    if !flags.as_group.is_empty() {
        ensure!(user.impersonate.is_some(), "--as-group needs --as");
        user.impersonate_groups = Some(flags.as_group.clone());
    }
    Ok(config)
}

pub(crate) fn check_namespace(of_manifest: Option<&str>, of_flag: Option<&str>) -> Result<()> {
    match of_manifest.zip(of_flag) {
        Some((manifest, flag)) if manifest != flag => {
            bail!("metadata.namespace is {manifest}, but --namespace is {flag}")
        }
        _ => Ok(()),
    }
}

#[derive(Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Option<Vec<Box<RawValue>>>,
}

impl Cluster {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self { client, namespace: namespace.to_owned(), is_chosen: false }
    }

    pub(crate) fn connect(flags: &Connection) -> Result<Self> {
        let config = config(flags).context("cannot find a cluster")?;
        let chosen = flags.namespace.clone().filter(|namespace| !namespace.is_empty());
        let namespace = chosen.clone().unwrap_or_else(|| config.default_namespace.clone());
        let builder = ClientBuilder::try_from(config)?;
        let client = match flags.request_timeout {
            Some(limit) if !limit.is_zero() => builder.with_layer(&TimeoutLayer::new(limit)).build(),
            _ => builder.build(),
        };
        Ok(Self { client, namespace, is_chosen: chosen.is_some() })
    }

    pub(crate) fn at(&self, namespace: &str) -> Self {
        Self::new(self.client.clone(), namespace)
    }

    pub(crate) fn widened(&self, all_namespaces: bool) -> Self {
        if all_namespaces { self.at("") } else { self.clone() }
    }

    /// Where a manifest belongs. It must not contradict `--namespace`.
    pub(crate) fn home_of(&self, object: &Value) -> Result<Self> {
        let own = object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        if self.is_chosen {
            check_namespace(own, Some(&self.namespace))?;
        }
        Ok(self.at(own.unwrap_or(&self.namespace)))
    }

    /// As in "There is no JobSet in ...".
    pub(crate) fn place(&self) -> String {
        if self.namespace.is_empty() {
            "any namespace".to_owned()
        } else {
            format!("the namespace {}", safe(&self.namespace))
        }
    }

    pub fn api<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Api<K> {
        let client = self.client.clone();
        if self.namespace.is_empty() { Api::all(client) } else { Api::namespaced(client, &self.namespace) }
    }

    pub(crate) fn requests<K: Resource<DynamicType = (), Scope = NamespaceResourceScope>>(&self) -> Request {
        Request::new(self.api::<K>().resource_url())
    }

    pub async fn get(&self, name: &str) -> Result<JobSet> {
        let found = self.api().get_opt(name).await?;
        found.with_context(|| format!("there is no JobSet {name} in {}", self.place()))
    }

    /// Lists the kind `K` in pages, and hands over each object as a `T`. One that cannot be read is a warning.
    pub(crate) async fn each<K, T>(&self, params: ListParams, mut take: impl FnMut(T) -> Result<()>) -> Result<()>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        T: DeserializeOwned,
    {
        let mut params = params.limit(PAGE_SIZE);
        loop {
            let page: Page = self.client.request(self.requests::<K>().list(&params)?).await?;
            for item in page.items.into_iter().flatten() {
                match serde_json::from_str(item.get()) {
                    Ok(object) => take(object)?,
                    Err(error) => {
                        let name = serde_json::from_str::<PartialObjectMeta<JobSet>>(item.get())?.name_any();
                        eprintln!("warning: cannot read {}: {}", safe(&name), safe(&error.to_string()));
                    }
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }

    /// Keeps what `keep` makes of each object.
    pub(crate) async fn list<K, T>(&self, params: ListParams, mut keep: impl FnMut(K) -> Option<T>) -> Result<Vec<T>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + DeserializeOwned,
    {
        let mut kept = Vec::new();
        let take = |object| {
            kept.extend(keep(object));
            Ok(())
        };
        self.each::<K, K>(params, take).await?;
        Ok(kept)
    }

    /// Passes the API server's warnings on, which kube's typed calls drop.
    pub(crate) async fn send(&self, request: http::Request<Vec<u8>>) -> Result<Answer> {
        let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
        if head.status != http::StatusCode::CONFLICT {
            for warning in head.headers.get_all(http::header::WARNING) {
                let warning = String::from_utf8_lossy(warning.as_bytes());
                eprintln!("warning: {}", safe(warning.trim_start_matches("299 - ").trim_matches('"')));
            }
        }
        let body = serde_json::from_slice(&body.collect_bytes().await?).context("the reply is not JSON")?;
        Ok(Answer { code: head.status, body })
    }
}

pub(crate) struct Answer {
    code: http::StatusCode,
    body: Value,
}

impl Answer {
    pub(crate) fn already_exists(&self) -> bool {
        self.code == http::StatusCode::CONFLICT && self.body["reason"] == "AlreadyExists"
    }

    /// The object, or the API server's own words.
    pub(crate) fn object(self) -> Result<Value> {
        ensure!(self.code.is_success(), "{}", jobset_syntax::json::text(&self.body["message"]));
        Ok(self.body)
    }
}
