//! The kubelet's log endpoint. A simulated container prints one line as it starts and one as it exits.

use std::convert::Infallible;

use anyhow::Result;
use axum::Router;
use axum::body::Body;
use axum::http::Uri;
use futures::{StreamExt, stream};
use jobset_api::keys;
use jobset_runtime::{Certificate, Tls};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::runtime::reflector::{ObjectRef, Store};

pub(super) async fn serve(port: u16, pods: Store<Pod>) -> Result<()> {
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    let routes = Router::new().fallback(move |uri: Uri| std::future::ready(log(&uri, pods.clone())));
    Ok(jobset_runtime::serve(
        listener,
        Some(Tls::new(Certificate::self_signed()?)),
        routes,
        std::future::pending::<()>(),
    )
    .await?)
}

/// The path is `/containerLogs/<namespace>/<pod>/<container>`.
fn log(uri: &Uri, pods: Store<Pod>) -> Body {
    let mut parts = uri.path().split('/').skip(2);
    let (namespace, name) = parts.next().zip(parts.next()).unwrap_or_default();
    let reference = ObjectRef::new(name).within(namespace);
    let follows = uri.query().is_some_and(|query| query.contains("follow=true"));
    let attempt = pods.get(&reference).and_then(|pod| pod.annotations().get(keys::RESTART_ATTEMPT).cloned());
    let first = format!("simulated start of attempt {}\n", attempt.unwrap_or_default());
    let last = async move {
        loop {
            let statuses = pods.get(&reference)?.status.clone().and_then(|status| status.container_statuses);
            match statuses.into_iter().flatten().find_map(|status| status.state?.terminated) {
                Some(end) => return Some(format!("simulated exit with code {}\n", end.exit_code)),
                None if follows => tokio::time::sleep(std::time::Duration::from_millis(40)).await,
                None => return None,
            }
        }
    };
    let lines = stream::iter([Some(first)]).chain(stream::once(last)).filter_map(std::future::ready);
    Body::from_stream(lines.map(Ok::<_, Infallible>))
}
