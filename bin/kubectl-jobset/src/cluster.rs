//! Reaching the cluster as kubectl would.

use anyhow::{Context, Result, bail, ensure};
use jobset_api::{JobSet, keys};
use jobset_syntax::credentials;
use jobset_syntax::kubeconfig::{self, Choice};
use k8s_openapi::api::batch::v1::Job;
use kube::api::ListParams;
use kube::core::{ListMeta, NamespaceResourceScope, PartialObjectMeta, Request};
use kube::runtime::watcher;
use kube::{Api, Client, Config, Resource, ResourceExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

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

fn choice(flags: &Connection) -> Choice<'_> {
    Choice {
        kubeconfig: flags.kubeconfig.as_deref(),
        context: flags.context.as_deref(),
        cluster: flags.cluster.as_deref(),
        user: flags.user.as_deref(),
        server: flags.server.as_deref(),
        certificate_authority: flags.certificate_authority.as_deref(),
    }
}

fn has_no_answer(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| matches!(cause.downcast_ref(), Some(kube::Error::Service(_) | kube::Error::HyperError(_))))
}

/// Whether no connection could be made, so that no other request would fare better.
pub(crate) fn is_unreachable(error: &anyhow::Error) -> bool {
    has_no_answer(error) && error.chain().any(<dyn std::error::Error>::is::<std::io::Error>)
}

/// Adds the server and the context to an error that came with no answer.
pub(crate) fn with_the_server(error: anyhow::Error, flags: &Connection) -> anyhow::Error {
    let Some(Config { cluster_url: url, .. }) = config(flags).ok().filter(|_| has_no_answer(&error)) else {
        return error;
    };
    // The rest of a URL can hold a password.
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let context = kubeconfig::context_name(choice(flags)).map(|name| format!(", of the context {name}"));
    error.context(format!(
        "cannot reach the API server at {}{port}{}",
        url.host().unwrap_or_default(),
        context.unwrap_or_default()
    ))
}

pub(crate) fn config(flags: &Connection) -> Result<Config> {
    let mut config = kubeconfig::load(choice(flags))?;
    if let Some(skips) = flags.insecure_skip_tls_verify {
        config.accept_invalid_certs = skips;
    }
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

/// The namespace that applying a manifest would use. With no kubeconfig at all, that is `default`.
pub(crate) fn default_namespace(flags: &Connection) -> Result<String> {
    if let Some(chosen) = flags.namespace.clone().filter(|namespace| !namespace.is_empty()) {
        return Ok(chosen);
    }
    match config(flags) {
        Err(error) if matches!(error.downcast_ref(), Some(kubeconfig::Error::NothingChosen)) => {
            Ok("default".to_owned())
        }
        other => Ok(other.context("cannot find the context's namespace")?.default_namespace),
    }
}

/// The status code, if the API server refused a request.
pub(crate) fn refusal_code(error: &anyhow::Error) -> Option<u16> {
    if let Some(kube::Error::Api(status)) = error.downcast_ref() { Some(status.code) } else { None }
}

/// `None` if the user lacks the permission.
pub(crate) fn unless_forbidden<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if refusal_code(&error) == Some(403) => Ok(None),
        other => other.map(Some),
    }
}

/// Whether a watch has failed in a way that trying again will not mend.
pub(crate) fn is_refusal(error: &watcher::Error) -> bool {
    matches!(
        error,
        watcher::Error::InitialListFailed(kube::Error::Api(status))
            | watcher::Error::WatchStartFailed(kube::Error::Api(status))
            | watcher::Error::WatchError(status)
            if matches!(status.code, 400 | 401 | 403)
    )
}

/// Selects the Jobs and pods that carry a JobSet's name.
pub(crate) fn children_of(jobset: &JobSet) -> ListParams {
    ListParams::default().labels(&format!("{}={}", keys::JOBSET_NAME, jobset.name()))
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
        let client = credentials::client(config, flags.request_timeout.filter(|limit| !limit.is_zero()))?;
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

    /// `None` for all of them.
    pub(crate) fn one_namespace(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|namespace| !namespace.is_empty())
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

    /// The JobSet's own Jobs, without their pod templates.
    pub(crate) async fn jobs_of(&self, jobset: &JobSet) -> Result<Vec<Job>> {
        let slimmed = |mut job: Job| {
            job.metadata.managed_fields = None;
            job.spec.as_mut()?.template.spec = None;
            Some(job).filter(|job| jobset.owns(&job.metadata))
        };
        self.list(children_of(jobset), slimmed).await
    }

    /// Lists the kind `K` in pages, and hands over each object as a `T`. One that cannot be read is a warning.
    pub(crate) async fn each<K, T>(&self, params: ListParams, take: impl FnMut(T) -> Result<()>) -> Result<()>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        T: DeserializeOwned,
    {
        self.each_at(&self.requests::<K>(), params, take).await
    }

    /// As [`each`](Self::each), for a kind that has no type here.
    pub(crate) async fn each_at<T: DeserializeOwned>(
        &self,
        requests: &Request,
        params: ListParams,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut params = params.limit(PAGE_SIZE);
        loop {
            let page: Page = self.client.request(requests.list(&params)?).await?;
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

    /// As [`object`](Self::object), for a Secret. The API server's own words can repeat its values.
    pub(crate) fn secret(self) -> Result<Value> {
        let quotes_nothing = matches!(self.code.as_u16(), 200..300 | 401 | 404);
        if quotes_nothing {
            return self.object();
        }
        let causes = jobset_syntax::json::items(&self.body["details"]["causes"]);
        let fields: Vec<&str> = causes.iter().filter_map(|cause| cause["field"].as_str()).collect();
        let hint = match self.code.as_u16() {
            _ if !fields.is_empty() => format!("; check {}", fields.join(", ")),
            400 => "; check its field names, and that data is base64 and each value is text".to_owned(),
            _ => String::new(),
        };
        bail!("the API server answered {}{hint}", self.code)
    }

    /// The object, or the API server's own words.
    pub(crate) fn object(self) -> Result<Value> {
        ensure!(self.code.is_success(), "{}", jobset_syntax::json::text(&self.body["message"]));
        Ok(self.body)
    }
}
