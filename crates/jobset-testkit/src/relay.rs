//! A TCP relay on loopback that can be slow, or can lose its connections without a word.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

/// Relays to one port until it is dropped.
pub struct Relay {
    /// Where it listens.
    pub port: u16,
    /// Even while traffic flows. A connection works only in the era in which it was made.
    era: Arc<AtomicU32>,
    task: JoinHandle<()>,
}

impl Relay {
    /// Starts a relay that holds each reply back for `delay`.
    pub async fn start(target: u16, delay: Duration) -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", 0)).await?;
        let port = listener.local_addr()?.port();
        let era = Arc::new(AtomicU32::new(0));
        let shared = Arc::clone(&era);
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(connect(client, target, delay, Arc::clone(&shared)));
            }
        });
        Ok(Self { port, era, task })
    }

    /// From now on every connection, old or new, swallows what it is sent and stays open.
    pub fn black_hole(&self) {
        self.era.fetch_or(1, Ordering::Relaxed);
    }

    /// New connections work again. The old ones stay dead, as after a failover.
    pub fn heal(&self) {
        self.black_hole();
        self.era.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn connect(client: TcpStream, target: u16, delay: Duration, era: Arc<AtomicU32>) -> std::io::Result<()> {
    let born = era.load(Ordering::Relaxed);
    let is_alive = || born.is_multiple_of(2) && era.load(Ordering::Relaxed) == born;
    let server = TcpStream::connect(("127.0.0.1", target)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (from_client, to_client) = client.into_split();
    let (from_server, to_server) = server.into_split();
    tokio::select! {
        () = pump(from_client, to_server, Duration::ZERO, &is_alive) => {}
        () = pump(from_server, to_client, delay, &is_alive) => {}
    }
    Ok(())
}

async fn pump(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration, is_alive: &impl Fn() -> bool) {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    };
    let write = async {
        while let Some((due, bytes)) = receiver.recv().await {
            if !delay.is_zero() {
                sleep_until(due).await;
            }
            if is_alive() && to.write_all(&bytes).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(read, write);
    // Not even the end of the connection gets through a black hole.
    if !is_alive() {
        std::future::pending::<()>().await;
    }
}
