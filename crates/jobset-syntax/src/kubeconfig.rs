//! Finding a cluster as kubectl does.
//!
//! kube's own loader differs from it in three ways that people meet: it fails on a missing file in
//! `KUBECONFIG` and on an empty entry in `NO_PROXY`, and it sends loopback through a proxy.

use std::io::IsTerminal;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use kube::Config;
use kube::config::{Cluster, Context, ExecAuthCluster, ExecInteractiveMode, Kubeconfig, KubeconfigError};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use crate::credentials;

/// Why no cluster was found. It quotes nothing from a kubeconfig.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing names a cluster.
    #[error("no kubeconfig chooses one, and this is not a pod")]
    NothingChosen,
    /// A file or a flag is wrong.
    #[error("{0}")]
    Invalid(String),
}

impl From<KubeconfigError> for Error {
    fn from(error: KubeconfigError) -> Self {
        Self::Invalid(credentials::of_kubeconfig(&error))
    }
}

fn invalid(problem: &str) -> Error {
    Error::Invalid(problem.to_owned())
}

/// `of_flag` is the name, if it came from the command line and so may be repeated.
fn missing(kind: &str, of_flag: Option<&str>) -> Error {
    Error::Invalid(match of_flag {
        Some(name) => format!("the kubeconfig has no {kind} {name:?}"),
        None => format!("the kubeconfig chooses a {kind} that it does not define"),
    })
}

/// kubectl's flags that choose a cluster.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "each is the flag of the same name")]
pub struct Choice<'a> {
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
    pub cluster: Option<&'a str>,
    pub user: Option<&'a str>,
    pub server: Option<&'a str>,
    pub certificate_authority: Option<&'a Path>,
}

/// From the kubeconfig files or, where those choose nothing, from the pod's ServiceAccount.
pub fn load(choice: Choice<'_>) -> Result<Config, Error> {
    let file = merged(choice.kubeconfig)?;
    let mut context = Context::default();
    if let Some(name) = choice.context.or(file.current_context.as_deref()).filter(|name| !name.is_empty()) {
        let found = file.contexts.iter().find(|each| each.name == name).and_then(|each| each.context.clone());
        context = found.ok_or_else(|| missing("context", choice.context))?;
    }
    let mut cluster = Cluster::default();
    match choice.cluster.unwrap_or(&context.cluster) {
        "" if choice.server.is_some() => {}
        "" => return Config::incluster().map_err(|_| Error::NothingChosen),
        name => {
            let found = file.clusters.iter().find(|each| each.name == name).and_then(|each| each.cluster.clone());
            cluster = found.ok_or_else(|| missing("cluster", choice.cluster))?;
        }
    }
    if let Some(path) = choice.certificate_authority {
        cluster.certificate_authority = Some(path.display().to_string());
        cluster.certificate_authority_data = None;
    }
    let mut config = of_cluster(&cluster, choice.server)?;
    config.default_namespace = context.namespace.unwrap_or(config.default_namespace);
    let user = choice.user.or(context.user.as_deref());
    match file.auth_infos.into_iter().find(|each| Some(&*each.name) == user) {
        Some(found) => config.auth_info = found.auth_info.unwrap_or_default(),
        None if choice.user.is_some() => return Err(missing("user", choice.user)),
        None => {}
    }
    if let Some(exec) = &mut config.auth_info.exec {
        if exec.provide_cluster_info {
            exec.cluster = Some(ExecAuthCluster::try_from(&cluster)?);
        }
        // A helper may prompt a person. What it prints must not end up in a log.
        if !std::io::stderr().is_terminal() {
            exec.interactive_mode = Some(ExecInteractiveMode::Never);
        }
    }
    Ok(config)
}

/// The name of the context that [`load`] uses, if it uses one.
pub fn context_name(choice: Choice<'_>) -> Option<String> {
    choice.context.map(str::to_owned).or_else(|| merged(choice.kubeconfig).ok()?.current_context)
}

fn merged(chosen: Option<&Path>) -> Result<Kubeconfig, Error> {
    if let Some(path) = chosen {
        return read(path);
    }
    let paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    let mut all = Kubeconfig::default();
    for path in paths.iter().filter(|path| path.exists()) {
        all = all.merge(read(path)?)?;
    }
    Ok(all)
}

fn read(path: &Path) -> Result<Kubeconfig, Error> {
    let unreadable = |error| format!("cannot read {}: {}", path.display(), credentials::of_kubeconfig(&error));
    Kubeconfig::read_from(path).map_err(|error| Error::Invalid(unreadable(error)))
}

/// Without any `user:password@`, which would otherwise be logged with it.
fn server_url(server: &str) -> Option<Uri> {
    let url = if server.contains("://") { server.to_owned() } else { format!("https://{server}") };
    let mut parts = url.parse::<Uri>().ok()?.into_parts();
    parts.authority = Some(parts.authority?.as_str().rsplit('@').next()?.parse().ok()?);
    Uri::from_parts(parts).ok()
}

fn proxy_url(proxy: &str) -> Result<Uri, Error> {
    proxy.parse().map_err(|_| invalid("the proxy is not a URL"))
}

fn of_cluster(cluster: &Cluster, server: Option<&str>) -> Result<Config, Error> {
    let server =
        server.or(cluster.server.as_deref()).ok_or_else(|| invalid("the kubeconfig's cluster has no server"))?;
    let mut config = Config::new(server_url(server).ok_or_else(|| invalid("the server is not a URL"))?);
    if let Some(pem) = ExecAuthCluster::try_from(cluster)?.certificate_authority_data {
        let certificates = CertificateDer::pem_slice_iter(&pem).map(|each| each.map(|der| der.to_vec()));
        config.root_cert =
            Some(certificates.collect::<Result<_, _>>().map_err(|_| invalid("the certificate authority is not PEM"))?);
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.disable_compression = cluster.disable_compression.unwrap_or(false);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = match cluster.proxy_url.as_deref() {
        None | Some("") => proxy_for(&config.cluster_url)?,
        Some(url) => Some(proxy_url(url)?),
    };
    Ok(config)
}

fn proxy_for(server: &Uri) -> Result<Option<Uri>, Error> {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        return Ok(None);
    }
    let variable = |name: &str| {
        let spellings = [name.to_owned(), name.to_lowercase()];
        spellings
            .into_iter()
            .filter_map(|name| std::env::var(name).ok())
            .find(|value| !value.is_empty())
            .unwrap_or_default()
    };
    let proxy = variable(if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" });
    let matcher = Matcher::builder().all(proxy.as_str()).no(variable("NO_PROXY")).build();
    if matcher.intercept(server).is_none() {
        return Ok(None);
    }
    // As it was written, since the matcher's copy lacks the credentials.
    let url = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    proxy_url(&url).map(Some)
}
