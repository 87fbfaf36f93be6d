//! The connection to the controller. It is made again whenever it ends, with the token and the certificates of the day.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{SinkExt, StreamExt};
use http::header::{AUTHORIZATION, CONNECTION, HOST, UPGRADE};
use http::{Request, StatusCode, Uri};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Bytes;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use jobset_agent_core::dialing::{CONNECT_TIMEOUT, LONGEST_PAUSE_MS, TIME_TO_ACCEPT};
use jobset_agent_core::machine::Event;
use jobset_agent_core::protocol::{MAX_MESSAGE, MAX_REPORTS_PER_SECOND, PATH, Report, SILENCE_LIMIT, VERSION};
use jobset_agent_core::setup::{AUTHORITY_FILE, TOKEN_FILE};
use jobset_syntax::one_line;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_rustls::TlsConnector;
use tokio_util::codec::{Framed, LinesCodec};

use super::contact::Contact;
use super::log::say;
use crate::dns;

/// A failure to connect is logged after this long, and then once a minute.
const WORTH_SAYING: Duration = Duration::from_secs(10);
/// The least time between two reports, which keeps well within the controller's limit.
const SHORTEST_GAP: Duration = Duration::from_millis(2000 / MAX_REPORTS_PER_SECOND as u64);
/// How long a stop waits to hear whether its pod was given up, if the controller has long been silent.
const TIME_TO_ASK: Duration = Duration::from_secs(1);

/// Gives the last report the time to be sent.
pub async fn flush() {
    sleep(2 * SHORTEST_GAP).await;
}

/// The controller, as this agent reaches it.
#[derive(Clone)]
pub struct Controller {
    pub url: Uri,
    pub credentials: PathBuf,
    pub contact: Arc<Contact>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}: {1}")]
struct Refusal(StatusCode, String);

/// Dropping it ends the connection.
pub struct Link {
    /// The latest report. Its times count from when it was made, so it is sent only while it is fresh.
    reports: watch::Sender<Report>,
    news: mpsc::Receiver<Event>,
    _task: JoinSet<()>,
}

impl Link {
    pub fn open(controller: &Controller) -> Self {
        let (reports, to_send) = watch::channel(Report::default());
        let (tell, news) = mpsc::channel(1);
        let mut task = JoinSet::new();
        task.spawn(stay_connected(controller.clone(), to_send, tell));
        Self { reports, news, _task: task }
    }

    pub fn send(&self, report: Report) {
        self.reports.send_replace(report);
    }

    pub async fn next(&mut self) -> Event {
        self.news.recv().await.unwrap_or(Event::Disconnected)
    }

    /// Whether its first news, if that comes soon, is that this pod was given up.
    pub async fn says_it_is_given_up(&mut self) -> bool {
        match timeout(TIME_TO_ASK, self.next()).await {
            Ok(Event::Ordered(order)) => order.is_given_up,
            news => news == Ok(Event::GivenUp),
        }
    }
}

async fn stay_connected(controller: Controller, mut reports: watch::Receiver<Report>, tell: mpsc::Sender<Event>) {
    let mut pause_ms = 100;
    let mut complain_at = Instant::now() + WORTH_SAYING;
    loop {
        match timeout(CONNECT_TIMEOUT, connect(&controller)).await.context("there is no answer").flatten() {
            Ok(stream) => {
                // The controller speaks first, and the agent answers every order with a fresh report.
                reports.mark_unchanged();
                if converse(stream, &mut reports, &tell, &controller.contact).await {
                    let _ = tell.send(Event::Disconnected).await;
                }
                pause_ms = 500;
                complain_at = Instant::now() + WORTH_SAYING;
            }
            Err(error) => {
                match error.downcast_ref() {
                    Some(Refusal(StatusCode::GONE, _)) => drop(tell.send(Event::GivenUp).await),
                    Some(Refusal(StatusCode::FORBIDDEN, _)) => drop(tell.send(Event::Refused).await),
                    _ => {}
                }
                if Instant::now() >= complain_at {
                    say(format!("cannot reach the controller at {}: {error:#}", controller.url));
                    complain_at = Instant::now() + Duration::from_mins(1);
                }
            }
        }
        sleep(Duration::from_millis(fastrand::u64(pause_ms / 4..pause_ms))).await;
        pause_ms = (pause_ms * 3 / 2).min(LONGEST_PAUSE_MS);
    }
}

async fn connect(Controller { url, credentials, contact }: &Controller) -> Result<Upgraded> {
    let token = std::fs::read_to_string(credentials.join(TOKEN_FILE)).context("cannot read the token")?;
    let mut roots = rustls::RootCertStore::empty();
    let authority =
        CertificateDer::pem_file_iter(credentials.join(AUTHORITY_FILE)).context("cannot read the certificates")?;
    roots.add_parsable_certificates(authority.flatten());
    let config = rustls::ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();

    let host = url.host().context("the URL has no host")?.trim_matches(['[', ']']);
    let addresses = dns::addresses(host, url.port_u16().unwrap_or(443)).await?;
    let stream = timeout(TIME_TO_ACCEPT, TcpStream::connect(&*addresses)).await.context("there is no answer")??;
    stream.set_nodelay(true)?;
    contact.answer_pings_at(stream.local_addr()?.ip()).await;
    let stream = TlsConnector::from(Arc::new(config)).connect(ServerName::try_from(host.to_owned())?, stream).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());

    let request = Request::get(PATH)
        .header(HOST, url.authority().map_or(host, |authority| authority.as_str()))
        .header(CONNECTION, "upgrade")
        .header(UPGRADE, VERSION)
        .header(AUTHORIZATION, format!("Bearer {}", token.trim()));
    let response = sender.send_request(request.body(Empty::<Bytes>::new())?).await?;
    let code = response.status();
    if code != StatusCode::SWITCHING_PROTOCOLS {
        let body = Limited::new(response.into_body(), 1024).collect().await.unwrap_or_default().to_bytes();
        return Err(Refusal(code, one_line(&String::from_utf8_lossy(&body), 200)).into());
    }
    Ok(hyper::upgrade::on(response).await?)
}

#[allow(deprecated, reason = "kube uses ring, and a second provider would only add to the binary")]
fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Returns when the connection has ended. Says whether any order came.
async fn converse(
    stream: Upgraded,
    reports: &mut watch::Receiver<Report>,
    tell: &mpsc::Sender<Event>,
    contact: &Contact,
) -> bool {
    let mut lines = Framed::new(TokioIo::new(stream), LinesCodec::new_with_max_length(MAX_MESSAGE));
    let mut has_order = false;
    let mut heard_at = Instant::now();
    let mut may_send_at = heard_at;
    loop {
        let next_report = async {
            tokio::time::sleep_until(may_send_at).await;
            reports.changed().await
        };
        tokio::select! {
            line = timeout_at(heard_at + SILENCE_LIMIT, lines.next()) => {
                let Ok(Some(Ok(line))) = line else { return has_order };
                heard_at = Instant::now();
                contact.note_controller();
                if let Ok(order) = serde_json::from_str(&line) {
                    has_order = true;
                    let _ = tell.send(Event::Ordered(order)).await;
                }
            }
            Ok(()) = next_report => {
                let mut report = reports.borrow_and_update().clone();
                report.sanitize();
                let line = serde_json::to_string(&report).unwrap_or_default();
                if !matches!(timeout(SILENCE_LIMIT, lines.send(line)).await, Ok(Ok(()))) {
                    return has_order;
                }
                may_send_at = Instant::now() + SHORTEST_GAP;
            }
        }
    }
}
