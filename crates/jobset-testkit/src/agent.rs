//! Speaking to a controller as an agent does, for tests of its route and for benchmarks.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::{SinkExt, StreamExt};
use jobset_agent_core::dialing::TIME_TO_ACCEPT;
use jobset_agent_core::protocol::{AUDIENCE, Order, PATH, Report, VERSION};
use jobset_syntax::json::text;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::codec::{Framed, LinesCodec};

use crate::{Api, Cluster};

/// The token that a kubelet would give the agent of this pod.
pub async fn agent_token(api: &Api, pod: &Value) -> Result<String> {
    token_for(api, pod, AUDIENCE).await
}

/// A token that is bound to this pod, for any audience.
pub async fn token_for(api: &Api, pod: &Value, audience: &str) -> Result<String> {
    let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", text(&pod["metadata"]["namespace"]));
    let account = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default");
    let bound =
        json!({"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    let request = json!({"spec": {"audiences": [audience], "boundObjectRef": bound}});
    let ask = async || api.post(&format!("{accounts}/{account}/token"), &request).await;
    let reply = if let Ok(reply) = ask().await {
        reply
    } else {
        // No controller makes each namespace's ServiceAccount here.
        let _ = api.post(&accounts, &json!({"metadata": {"name": account}})).await;
        ask().await?
    };
    Ok(text(&reply["status"]["token"]).to_owned())
}

/// The same token with another expiry, in Unix seconds. The API server itself issues none for under ten minutes.
pub fn with_expiry(cluster: &Cluster, token: &str, expiry: i64) -> Result<String> {
    let [header, claims, _] = token.split('.').collect::<Vec<_>>()[..] else { bail!("the token is not a JWT") };
    let mut claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(claims)?)?;
    claims["exp"] = json!(expiry);
    let signed = format!("{header}.{}", URL_SAFE_NO_PAD.encode(claims.to_string()));

    let key = PrivatePkcs8KeyDer::from_pem_slice(&std::fs::read(cluster.file("accounts.key"))?)?;
    let random = SystemRandom::new();
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_pkcs8_der(), &random);
    let signature =
        key.ok().and_then(|key| key.sign(&random, signed.as_bytes()).ok()).context("cannot sign a token")?;
    Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

/// Makes connections to one controller.
#[derive(Clone)]
pub struct Dialer {
    tls: TlsConnector,
    port: u16,
}

/// An agent's end of a connection.
pub struct AgentConnection(pub Framed<TlsStream<TcpStream>, LinesCodec>);

impl Dialer {
    /// For the controller on this port, which has the cluster's certificate.
    #[allow(deprecated, reason = "kube uses ring, and a second provider would make rustls refuse to choose")]
    pub fn new(cluster: &Cluster, port: u16) -> Result<Self> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(&std::fs::read(cluster.file("ca.crt"))?)?)?;
        let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let mut config =
            builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
        // Real agents share no sessions.
        config.resumption = rustls::client::Resumption::disabled();
        Ok(Self { tls: Arc::new(config).into(), port })
    }

    /// A refusal's error is its status line.
    pub async fn connect(&self, token: &str) -> Result<AgentConnection> {
        let stream = timeout(TIME_TO_ACCEPT, TcpStream::connect(("127.0.0.1", self.port))).await??;
        stream.set_nodelay(true)?;
        let mut lines = Framed::new(self.tls.connect("127.0.0.1".try_into()?, stream).await?, LinesCodec::new());
        let headers =
            format!("Host: controller\r\nConnection: upgrade\r\nUpgrade: {VERSION}\r\nAuthorization: Bearer {token}");
        lines.send(format!("GET {PATH} HTTP/1.1\r\n{headers}\r\n\r")).await?;
        let status = lines.next().await.context("it hung up")??;
        ensure!(status.contains(" 101 "), "{status}");
        while !lines.next().await.context("it hung up")??.is_empty() {}
        Ok(AgentConnection(lines))
    }
}

impl AgentConnection {
    /// Sends a report.
    pub async fn report(&mut self, report: &Report) -> Result<()> {
        Ok(self.0.send(serde_json::to_string(report)?).await?)
    }

    /// The next order, or `None` once the controller has hung up.
    pub async fn order(&mut self) -> Option<Order> {
        loop {
            if let Ok(order) = serde_json::from_str(&self.0.next().await?.ok()?) {
                return Some(order);
            }
        }
    }
}
