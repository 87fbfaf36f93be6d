//! A sidecar's startup probe, which passes once the barrier has lifted.

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{StatusCode, Uri};
use tokio::net::TcpListener;

pub async fn serve(path: String, port: u16) -> Result<()> {
    let everywhere: [std::net::SocketAddr; 2] = [([0; 16], port).into(), ([0; 4], port).into()];
    let listener = TcpListener::bind(&everywhere[..]).await;
    let listener = listener.with_context(|| format!("cannot listen on STARTUP_PROBE_PORT {port}"))?;
    let answer =
        move |uri: Uri| std::future::ready(if uri.path() == path { StatusCode::OK } else { StatusCode::NOT_FOUND });
    Ok(axum::serve(listener, Router::new().fallback(answer)).await?)
}
