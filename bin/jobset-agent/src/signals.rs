//! The signals that are sent to the container, and are meant for its worker.

use std::future::poll_fn;
use std::task::Poll;

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

/// The rest are the kernel's reports of a process's own faults, or control its scheduling.
const PASSED_ON: [Signal; 12] = [
    Signal::TERM,
    Signal::INT,
    Signal::HUP,
    Signal::QUIT,
    Signal::USR1,
    Signal::USR2,
    Signal::ABORT,
    Signal::ALARM,
    Signal::URG,
    Signal::XCPU,
    Signal::POWER,
    Signal::WINCH,
];

pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let listen = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
        PASSED_ON.into_iter().map(listen).collect::<Result<_, _>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            let mut all = self.0.iter_mut();
            let arrived = all.find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Whether it always asks a container to stop. An image may name any other signal for that too.
pub fn is_a_stop(signal: Signal) -> bool {
    signal == Signal::TERM || signal == Signal::INT
}
