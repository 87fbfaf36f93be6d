//! A client for the API server that looks its host up as [`crate::dns`] does.

use anyhow::Result;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::rt::TokioExecutor;
use jobset_syntax::credentials;
use kube::client::ConfigExt;
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};

use crate::dns;

pub fn connect(mut config: Config) -> Result<Client> {
    credentials::withhold_without_tls(&mut config);
    let resolver =
        tower::service_fn(|name: Name| async move { dns::addresses(name.as_str(), 0).await.map(Vec::into_iter) });
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_keepalive(Some(std::time::Duration::from_secs(15)));
    let https = config.rustls_https_connector_with_connector(tcp).map_err(credentials::redact)?;
    let service = ServiceBuilder::new()
        .map_err(credentials::redact_boxed)
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer().map_err(credentials::redact)?)
        .map_err(BoxError::from)
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build(https));
    Ok(Client::new(service, config.default_namespace))
}
