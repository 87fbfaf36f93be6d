//! A Kubernetes client for many small requests.

use std::time::Duration;

use http::{HeaderValue, Method, Request, Response};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use jobset_syntax::credentials;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use prometheus::{IntCounterVec, Opts, Registry};
use tower::{BoxError, Service, ServiceBuilder, ServiceExt};

/// After a silent network failure, idle connections are dead too. This bounds how long they linger.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// Together, they drop a dead HTTP/2 connection in time for a leader to renew its Lease on another.
const PING_AFTER: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(4);

/// Counts a client's requests, as `jobset_api_requests_total{verb,code}`.
#[derive(Clone, Debug)]
pub struct RequestMetrics(IntCounterVec);

impl RequestMetrics {
    /// Registers the counter.
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let opts =
            Opts::new("jobset_api_requests_total", "Requests to the API server. The code is 0 if no reply came.");
        let requests = IntCounterVec::new(opts, &["verb", "code"])?;
        registry.register(Box::new(requests.clone()))?;
        Ok(Self(requests))
    }
}

/// A client that shares one HTTP/2 connection where it can, notices dead peers, and leaves retries to its caller.
///
/// It sends no credential to a server without TLS, and its errors quote none.
pub fn client(mut config: Config, user_agent: &str, metrics: Option<RequestMetrics>) -> kube::Result<Client> {
    let agent = HeaderValue::from_str(user_agent).map_err(|error| kube::Error::HttpError(error.into()))?;
    config.headers.push((http::header::USER_AGENT, agent));
    config.default_retry = false;
    credentials::withhold_without_tls(&mut config);
    if config.proxy_url.is_some() {
        let namespace = config.default_namespace.clone();
        let proxied = credentials::client(config, None)?;
        let send = move |request| {
            let client = proxied.clone();
            async move { client.send(request).await.map_err(BoxError::from) }
        };
        return Ok(Client::new(counted(tower::service_fn(send), metrics), namespace));
    }
    let single = pool(&config, false)?;
    let shared = pool(&config, true)?;
    let pool =
        tower::service_fn(move |request| if is_long_lived(&request) { &single } else { &shared }.request(request));
    let service = ServiceBuilder::new()
        .map_err(credentials::redact_boxed)
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer().map_err(credentials::redact)?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(counted(service, metrics), config.default_namespace))
}

/// These get an HTTP/1.1 connection each. An API server allows 100 streams on an HTTP/2 connection,
/// so that many watches would leave none for writes.
fn is_long_lived(request: &Request<Body>) -> bool {
    let query = request.uri().query().unwrap_or_default();
    query.contains("watch=true")
        || query.contains("follow=true")
        || request.headers().contains_key(http::header::UPGRADE)
}

fn pool(config: &Config, offers_http2: bool) -> kube::Result<legacy::Client<HttpsConnector<HttpConnector>, Body>> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(Duration::from_secs(10)));
    tcp.set_keepalive(Some(Duration::from_secs(15)));
    let tls = config.rustls_client_config().map_err(credentials::redact)?;
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name.try_into().map_err(|error| kube::Error::Service(Box::new(error)))?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let connector = if offers_http2 {
        https.enable_all_versions().wrap_connector(tcp)
    } else {
        https.enable_http1().wrap_connector(tcp)
    };
    let mut builder = legacy::Builder::new(TokioExecutor::new());
    builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
    builder.http2_keep_alive_interval(PING_AFTER).http2_keep_alive_timeout(PING_TIMEOUT);
    // Each connection keeps its buffer, and there may be many.
    Ok(builder.http1_max_buf_size(32 << 10).build(connector))
}

fn counted<S, B>(
    service: S,
    metrics: Option<RequestMetrics>,
) -> impl Service<Request<Body>, Response = Response<B>, Error = BoxError, Future: Send> + Send
where
    S: Service<Request<Body>, Response = Response<B>, Error = BoxError, Future: Send> + Clone + Send,
{
    tower::service_fn(move |request: Request<Body>| {
        let verb = verb(&request);
        let metrics = metrics.clone();
        let reply = service.clone().oneshot(request);
        async move {
            let reply = reply.await;
            if let Some(RequestMetrics(requests)) = metrics {
                let code = reply.as_ref().map(Response::status);
                requests.with_label_values(&[verb, code.as_ref().map_or("0", http::StatusCode::as_str)]).inc();
            }
            reply
        }
    })
}

fn verb(request: &Request<Body>) -> &'static str {
    let query = request.uri().query().unwrap_or_default();
    match *request.method() {
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        Method::DELETE => "delete",
        _ if query.contains("watch=true") => "watch",
        _ if query.contains("limit=") || query.contains("Selector=") => "list",
        _ => "get",
    }
}
