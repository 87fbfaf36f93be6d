//! Finding out whether anything in the cluster can be reached, and letting a neighbour find out the same.
//!
//! An outage of the control plane leaves the neighbour and the cluster's DNS, so only a node that is cut off gets no answer.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jobset_agent_core::protocol::{HEARTBEAT, PingTarget};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use crate::dns;

const TIME_TO_ANSWER: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// The controller answers each heartbeat.
const CONTROLLER_IS_FRESH: Duration = HEARTBEAT.saturating_add(Duration::from_secs(1));

#[derive(Default)]
pub struct Contact {
    state: Mutex<State>,
    /// Rung each time that something has answered.
    pub answered: Notify,
}

#[derive(Default)]
struct State {
    own: Option<PingTarget>,
    neighbour: Option<PingTarget>,
    neighbour_answered: Option<(u64, Instant)>,
    controller_answered: Option<Instant>,
}

impl Contact {
    /// Outside a pod there is no cluster to be cut off from, so nothing is asked.
    pub fn start() -> Arc<Self> {
        let contact = Arc::<Self>::default();
        if let Some(api_server) = api_server() {
            tokio::spawn(Arc::clone(&contact).keep_asking(api_server));
        }
        contact
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Begins to answer pings at the pod's address, unless it does already.
    pub async fn answer_pings_at(&self, own_address: IpAddr) {
        if self.state().own.is_some() {
            return;
        }
        let Ok(socket) = UdpSocket::bind((own_address, 0)).await else { return };
        let key = fastrand::u64(..);
        self.state().own = socket.local_addr().ok().map(|address| PingTarget { address, key });
        tokio::spawn(echo(socket, key));
    }

    pub fn set_neighbour(&self, neighbour: Option<PingTarget>) {
        self.state().neighbour = neighbour;
    }

    pub fn note_controller(&self) {
        self.state().controller_answered = Some(Instant::now());
    }

    /// `None` if it has never been heard.
    pub fn silence_of_controller(&self) -> Option<Duration> {
        self.state().controller_answered.map(|at| at.elapsed())
    }

    /// Where it answers pings, and which neighbour answered its own how many milliseconds ago.
    pub fn latest(&self) -> (Option<PingTarget>, Option<(u64, u64)>) {
        let state = self.state();
        let ago = |at: Instant| at.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        (state.own, state.neighbour_answered.map(|(key, at)| (key, ago(at))))
    }

    /// The control plane counts only once something else has answered, or its outage alone would look like a cut.
    async fn keep_asking(self: Arc<Self>, api_server: SocketAddr) {
        let mut is_proven = false;
        loop {
            let hears_controller = self.silence_of_controller().is_some_and(|silence| silence < CONTROLLER_IS_FRESH);
            let has_answered = succeeds_in_time(self.ping_neighbour()).await
                || (is_proven && hears_controller)
                || succeeds_in_time(dns::ask_the_cluster()).await
                || (is_proven && succeeds_in_time(async { TcpStream::connect(api_server).await.ok().map(drop) }).await);
            if has_answered {
                is_proven = true;
                self.answered.notify_one();
            }
            sleep(if is_proven && !has_answered { RETRY_AFTER } else { HEARTBEAT }).await;
        }
    }

    async fn ping_neighbour(&self) -> Option<()> {
        let (own, neighbour) = {
            let state = self.state();
            state.own.zip(state.neighbour)?
        };
        let socket = UdpSocket::bind((own.address.ip(), 0)).await.ok()?;
        socket.connect(neighbour.address).await.ok()?;
        socket.send(&neighbour.key.to_be_bytes()).await.ok()?;
        socket.recv(&mut [0; 8]).await.ok()?;
        self.state().neighbour_answered = Some((neighbour.key, Instant::now()));
        Some(())
    }
}

fn api_server() -> Option<SocketAddr> {
    let host: IpAddr = std::env::var("KUBERNETES_SERVICE_HOST").ok()?.parse().ok()?;
    Some((host, std::env::var("KUBERNETES_SERVICE_PORT").ok()?.parse().ok()?).into())
}

async fn succeeds_in_time(question: impl Future<Output = Option<()>>) -> bool {
    timeout(TIME_TO_ANSWER, question).await == Ok(Some(()))
}

async fn echo(socket: UdpSocket, key: u64) {
    let mut datagram = [0; 8];
    while let Ok((length, sender)) = socket.recv_from(&mut datagram).await {
        if datagram[..length] == key.to_be_bytes() {
            let _ = socket.send_to(&datagram, sender).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_agent_answers_only_a_ping_that_has_its_key() {
        let [one, other] = [(); 2].map(|()| Contact::default());
        for contact in [&one, &other] {
            contact.answer_pings_at([127, 0, 0, 1].into()).await;
        }
        let target = other.latest().0.unwrap();
        for (key, is_answered) in [(!target.key, false), (target.key, true)] {
            one.set_neighbour(Some(PingTarget { key, ..target }));
            assert_eq!(succeeds_in_time(one.ping_neighbour()).await, is_answered);
        }
        assert_eq!(one.latest().1.unwrap().0, target.key);
    }
}
