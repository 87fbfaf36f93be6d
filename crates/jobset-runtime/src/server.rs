//! An HTTP server that idle and slow peers cannot exhaust.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::{Tls, TlsError};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than Go's 90 seconds, so that the API server never sends on a connection as we close it.
const IDLE_TIMEOUT: Duration = Duration::from_mins(2);
/// Past this, or when the process runs out of files, the oldest connection makes way.
const MAX_CONNECTIONS: usize = 4096;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// Serves `routes` until `shutdown` completes, then lets requests under way finish.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    routes: Router,
    shutdown: impl Future,
) -> Result<(), TlsError> {
    let acceptor = tls.map(|tls| tls.server_config()).transpose()?.map(|config| TlsAcceptor::from(Arc::new(config)));
    let closing = watch::Sender::new(());
    let mut tasks = JoinSet::new();
    let mut by_age = VecDeque::<AbortHandle>::new();
    let mut shutdown = pin!(shutdown);
    loop {
        let accepted = tokio::select! {
            _ = &mut shutdown => break,
            accepted = listener.accept() => accepted,
        };
        if std::iter::from_fn(|| tasks.try_join_next()).count() > 0 {
            by_age.retain(|task| !task.is_finished());
        }
        if accepted.is_err() || by_age.len() >= MAX_CONNECTIONS {
            by_age.pop_front().inspect(AbortHandle::abort);
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let Ok((stream, _)) = accepted else { continue };
        let _ = stream.set_nodelay(true);
        let acceptor = acceptor.clone();
        let routes = routes.clone();
        let watcher = closing.subscribe();
        by_age.push_back(tasks.spawn(async move {
            let Some(acceptor) = acceptor else { return answer(stream, routes, watcher).await };
            if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                answer(stream, routes, watcher).await;
            }
        }));
    }
    drop(listener);
    closing.send_replace(());
    let _ = timeout(SHUTDOWN_GRACE, closing.closed()).await;
    Ok(())
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    mut closing: watch::Receiver<()>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(64 << 10);
    // An upgraded connection leaves this task, so agents neither count towards the limit nor make way for others.
    let mut connection =
        pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).with_upgrades());
    let outcome = tokio::select! {
        outcome = &mut connection => outcome,
        _ = closing.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "a connection ended badly");
    }
}
