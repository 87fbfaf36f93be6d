//! The node has no kube-proxy, so this carries connections for the one Service that pods use.

use std::process::Command;

use anyhow::{Context, Result};
use jobset_syntax::json::{items, text};
use jobset_testkit::{Space, tools};
use tokio::net::{TcpListener, TcpStream};

/// Sends each connection to the next of the Service's ready pods, for as long as the run lasts.
///
/// It listens on the pods' own port, because the API server has port 443 on every address here.
pub async fn start(space: &Space, name: &str) -> Result<()> {
    let service = space.get("Service", name).await?;
    let address = text(&service["spec"]["clusterIP"]);
    tools::run(Command::new("ip").args(["address", "add", &format!("{address}/32"), "dev", "lo"]))?;
    let port = &service["spec"]["ports"][0];
    let listener = TcpListener::bind(format!("{address}:{}", port["targetPort"])).await?;

    let slices = format!("/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices", space.name);
    let slices = space.api.get(&format!("{slices}?labelSelector=kubernetes.io/service-name%3D{name}")).await?;
    let endpoints =
        items(&slices["items"]).first().map(|slice| items(&slice["endpoints"])).context("it has no pods")?;
    let pods: Vec<String> =
        endpoints.iter().map(|each| format!("{}:{}", text(&each["addresses"][0]), port["targetPort"])).collect();
    tokio::spawn(async move {
        for pod in pods.into_iter().cycle() {
            let Ok((mut client, _)) = listener.accept().await else { return };
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(pod).await?).await
            });
        }
    });
    Ok(())
}
