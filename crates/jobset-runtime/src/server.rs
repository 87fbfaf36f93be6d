//! An HTTP server that idle and slow peers cannot exhaust.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::response::Response;
use futures::future::{AbortHandle, Abortable};
use http::header::UPGRADE;
use http::{Method, Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use crate::{Tls, TlsError};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than Go's 90 seconds, so that the API server never sends on a connection as we close it.
const IDLE_TIMEOUT: Duration = Duration::from_mins(2);
/// Past this, or when the process runs out of files, the oldest connection makes way.
const MAX_CONNECTIONS: usize = 4096;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

/// Serves `routes` until `shutdown` completes, then lets requests under way finish.
///
/// When there are too many connections, the oldest is closed. One that has been upgraded does not count, nor does one
/// whose `GET` for an upgrade is waiting for its answer. A route that keeps such requests waiting must limit them itself.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    routes: Router,
    shutdown: impl Future,
) -> Result<(), TlsError> {
    serve_at_most(MAX_CONNECTIONS, listener, tls, routes, shutdown).await
}

async fn serve_at_most(
    max_connections: usize,
    listener: TcpListener,
    tls: Option<Tls>,
    routes: Router,
    shutdown: impl Future,
) -> Result<(), TlsError> {
    let acceptor = tls.map(|tls| tls.server_config()).transpose()?.map(|config| TlsAcceptor::from(Arc::new(config)));
    let closing = watch::Sender::new(());
    let mut tasks = JoinSet::new();
    let counted = Counted::default();
    let mut shutdown = pin!(shutdown);
    for number in 0.. {
        let accepted = tokio::select! {
            _ = &mut shutdown => break,
            accepted = listener.accept() => accepted,
        };
        while tasks.try_join_next().is_some() {}
        if accepted.is_err() || counted.by_age().len() >= max_connections {
            counted.close_oldest();
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let Ok((stream, _)) = accepted else { continue };
        let _ = stream.set_nodelay(true);
        let (handle, registration) = AbortHandle::new_pair();
        counted.by_age().insert(number, handle);
        let connection =
            Connection { number, counted: counted.clone(), routes: routes.clone(), closing: closing.subscribe() };
        let acceptor = acceptor.clone();
        let task = async move {
            let Some(acceptor) = acceptor else { return connection.serve(stream).await };
            if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                connection.serve(stream).await;
            }
        };
        tasks.spawn(Abortable::new(task, registration));
    }
    drop(listener);
    closing.send_replace(());
    let _ = timeout(SHUTDOWN_GRACE, closing.closed()).await;
    Ok(())
}

/// The connections that count towards the limit.
#[derive(Clone, Default)]
struct Counted(Arc<Mutex<BTreeMap<u64, AbortHandle>>>);

impl Counted {
    fn by_age(&self) -> MutexGuard<'_, BTreeMap<u64, AbortHandle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close_oldest(&self) {
        if let Some((_, oldest)) = self.by_age().pop_first() {
            oldest.abort();
        }
    }
}

struct Connection {
    number: u64,
    counted: Counted,
    routes: Router,
    closing: watch::Receiver<()>,
}

impl Connection {
    /// Returns when the connection ends or is upgraded.
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(64 << 10);
        let service = service_fn(|request| self.answer(request));
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
        let mut closing = self.closing.clone();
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

    /// Thousands of agents wait their turn after a change of leader. The oldest is the next to be let in, so closing
    /// it to make room would keep them all out.
    async fn answer(&self, request: Request<Incoming>) -> Result<Response, Infallible> {
        let asks_to_upgrade = request.method() == Method::GET && request.headers().contains_key(UPGRADE);
        let uncounted = asks_to_upgrade.then(|| self.counted.by_age().remove_entry(&self.number)).flatten();
        let response = self.routes.clone().oneshot(request).await;
        self.counted.by_age().extend(uncounted);
        response
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.counted.by_age().remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;
    use tokio::sync::{Semaphore, mpsc};

    use super::*;

    const LIMIT: usize = 4;

    /// Sends more requests than the limit to a route that answers none until all have come. Returns who got an answer.
    async fn answered(headers: &str) -> Vec<bool> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let (arrive, mut arrivals) = mpsc::unbounded_channel();
        let gate = Arc::new(Semaphore::new(0));
        let waiting = Arc::clone(&gate);
        let route = get(async move || {
            arrive.send(()).unwrap();
            drop(waiting.acquire().await);
        });
        let routes = Router::new().route("/", route);
        tokio::spawn(serve_at_most(LIMIT, listener, None, routes, std::future::pending::<()>()));

        let mut streams = Vec::new();
        for _ in 0..LIMIT + 2 {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(format!("GET / HTTP/1.1\r\nHost: x\r\n{headers}\r\n").as_bytes()).await.unwrap();
            arrivals.recv().await;
            streams.push(stream);
        }
        gate.close();
        let mut answered = Vec::new();
        for stream in &mut streams {
            answered.push(stream.read_u8().await.is_ok());
        }
        answered
    }

    #[tokio::test]
    async fn the_oldest_connections_make_way_unless_they_wait_for_an_upgrade() {
        assert_eq!(answered("").await, [false, false, true, true, true, true]);
        assert_eq!(answered("Connection: upgrade\r\nUpgrade: agent\r\n").await, [true; 6]);
    }
}
