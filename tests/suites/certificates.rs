//! The webhook's certificate: self-managed and rotated, or supplied and reloaded.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jobset_runtime::{Certificate, ManagedCertificates, Tls};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::common::*;

const SECRET: &str = "jobset-webhook-server-cert";

pub async fn handshake(
    port: u16,
    ca: &[u8],
    versions: &[&'static rustls::SupportedProtocolVersion],
) -> Result<TlsStream<TcpStream>> {
    #[allow(deprecated, reason = "it is the provider that kube uses")]
    let provider = rustls::crypto::ring::default_provider();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(ca)?)?;
    let config = rustls::ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(versions)?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(TlsConnector::from(Arc::new(config))
        .connect("localhost".try_into()?, TcpStream::connect(("127.0.0.1", port)).await?)
        .await?)
}

/// Applies the install file, with the webhooks' Service leading to a port on this machine.
async fn install_towards(cluster: &Cluster, port: u16) -> Result<()> {
    for mut object in read("deploy/install.yaml")? {
        if object["metadata"]["name"] == "jobset-webhook-service" {
            object["spec"] = json!({"type": "ExternalName", "externalName": "localhost"});
        }
        for hook in object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten() {
            hook["clientConfig"]["service"]["port"] = port.into();
        }
        cluster.api().await?.apply(&object).await?;
    }
    Ok(())
}

#[tokio::test]
async fn replicas_agree_on_one_ca_and_rotation_refuses_no_request() -> Result<()> {
    let cluster = ClusterSetup { collects_garbage: false, ..ClusterSetup::without_pods() }.start().await?;
    let system = cluster.namespace(SYSTEM).await?;
    install_towards(&cluster, 1).await?;
    let space = cluster.namespace("default").await?;
    let mut setup = as_installed(&cluster).await?;
    setup.config["internalCertManagement"] = json!({"enable": true});
    let mut replicas = [setup.spawn(&cluster)?, setup.spawn(&cluster)?, setup.spawn(&cluster)?];
    for replica in &mut replicas {
        replica.ready().await?;
        install_towards(&cluster, replica.webhook_port).await?;
        space.await_admission().await?;
    }
    assert_eq!(
        cluster
            .audit(SYSTEM)?
            .iter()
            .filter(|record| record.resource == "secrets" && record.is_write() && record.code == 200)
            .count(),
        1
    );
    assert!(replicas.iter().all(|replica| !replica.process.log().contains("PRIVATE KEY")));
    drop(replicas);

    // The same parts in this process, with a short life, and no connection kept so that each request checks the certificate.
    system.patch("Secret", SECRET, &json!({"data": null})).await?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let serving = Certificate::default();
    install_towards(&cluster, listener.local_addr()?.port()).await?;
    let managed = ManagedCertificates::new(space.api.client.clone(), SYSTEM, "jobset-webhook-service", SECRET)
        .inject_into("jobset-mutating-webhook-configuration", "jobset-validating-webhook-configuration")
        .lifetime(Duration::from_secs(18));
    let close = async |mut reply: axum::response::Response| {
        reply.headers_mut().insert("connection", http::HeaderValue::from_static("close"));
        reply
    };
    let routes = jobset_webhook::routes(space.api.client.clone(), jobset_api::FeatureGates::default())
        .layer(axum::middleware::map_response(close));
    let requests = async {
        space.await_admission().await?;
        let mut served = BTreeSet::new();
        for _ in 0..600 {
            space.api.post(&(space.path("JobSet") + "?dryRun=All"), &jobset("js", [])).await?;
            served.insert(system.get("Secret", SECRET).await?["data"]["tls.crt"].to_string());
            if served.len() == 3 {
                return Ok(());
            }
            pause(100).await;
        }
        anyhow::bail!("it was not renewed twice")
    };
    let other = Certificate::default();
    tokio::select! {
        outcome = requests => outcome,
        _ = async { tokio::join!(managed.run(&serving), managed.run(&other)) } => unreachable!(),
        _ = jobset_runtime::serve(listener, Some(Tls::new(serving.clone())), routes, std::future::pending::<()>()) => unreachable!(),
    }
}

#[tokio::test]
async fn a_supplied_certificate_is_awaited_and_reloaded_and_the_tls_floor_holds() -> Result<()> {
    let cluster = bare().await;
    let folder = tempfile::tempdir()?;
    let mut setup = ControllerSetup {
        config: json!({"webhook": {"certDir": folder.path()}, "tls": {"minVersion": "VersionTLS13"}}),
        ..ControllerSetup::ours()?
    };
    setup.flags.push("--controllers=false".to_owned());
    let mut controller = setup.spawn(cluster)?;
    assert_eq!(eventually("the probes", async || controller.probe("/healthz").await).await?, 200);
    assert_eq!(controller.probe("/readyz").await?, 503);
    for _ in 0..2 {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
        std::fs::write(folder.path().join("tls.crt"), made.cert.pem())?;
        std::fs::write(folder.path().join("tls.key"), made.signing_key.serialize_pem())?;
        controller.ready().await?;
        let connect = async |version| handshake(controller.webhook_port, made.cert.pem().as_bytes(), &[version]).await;
        eventually("the new certificate", async || connect(&rustls::version::TLS13).await).await?;
        assert!(connect(&rustls::version::TLS12).await.is_err());
    }
    Ok(())
}
