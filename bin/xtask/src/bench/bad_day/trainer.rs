//! A light trainer. Its ranks step together through rank 0, which saves on a schedule and at SIGTERM.

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

/// Rank 0 adds a line for each step to this file, with the step and the time at which its process began.
pub(super) const STEPS_FILE: &str = "steps";
pub(super) const SHARED_FOLDER: &str = "/checkpoints";
pub(super) const STEP_TIME: Duration = Duration::from_millis(250);
const STEPS_PER_SAVE: u64 = 100;
pub(super) const STEPS_PER_MINUTE: u64 = 240;
/// With this variable it saves once a minute, and never at SIGTERM.
pub(super) const SAVES_EACH_MINUTE: &str = "SAVES_EACH_MINUTE";
/// How long a rank waits for its peers in one step.
pub(super) const COLLECTIVE_TIMEOUT: Duration = Duration::from_secs(30);
const CHECKPOINT: &str = "latest";

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

pub async fn train() -> Result<()> {
    std::env::set_current_dir(SHARED_FOLDER)?;
    let is_leader = variable("PET_NODE_RANK")? == "0";
    let mut stop = signal(SignalKind::terminate())?;
    let mut done = None;
    tokio::select! {
        failure = take_steps(is_leader, &mut done) => return failure,
        _ = stop.recv() => {}
    }
    done.filter(|_| is_leader && variable(SAVES_EACH_MINUTE).is_err()).map(save).transpose()?;
    bail!("it was told to stop")
}

fn save(step: u64) -> Result<()> {
    std::fs::write("part", step.to_string())?;
    std::fs::rename("part", CHECKPOINT)?;
    println!("saved {step}");
    Ok(())
}

async fn take_steps(is_leader: bool, done: &mut Option<u64>) -> Result<()> {
    let began = UNIX_EPOCH.elapsed()?.as_nanos();
    let mut peers = meet(is_leader).await?;
    let saved: u64 = std::fs::read_to_string(CHECKPOINT).map_or(Ok(0), |text| text.parse())?;
    let steps_per_save = variable(SAVES_EACH_MINUTE).map_or(STEPS_PER_SAVE, |_| STEPS_PER_MINUTE);
    for step in saved + 1.. {
        sleep(STEP_TIME).await;
        if let Err(error) = timeout(COLLECTIVE_TIMEOUT, all_reduce(is_leader, &mut peers)).await? {
            // As with a real library, tearing down takes a moment, in which this rank's own SIGTERM may come.
            sleep(Duration::from_secs(1)).await;
            return Err(error);
        }
        *done = Some(step);
        println!("step {step}");
        if is_leader {
            writeln!(std::fs::File::options().create(true).append(true).open(STEPS_FILE)?, "{step} {began}")?;
        }
        if is_leader && step % steps_per_save == 0 {
            save(step)?;
        }
    }
    Ok(())
}

async fn meet(is_leader: bool) -> Result<Vec<TcpStream>> {
    let port: u16 = variable("PET_MASTER_PORT")?.parse()?;
    let mut peers = Vec::new();
    if is_leader {
        let listener = TcpListener::bind(("0.0.0.0", port)).await?;
        for _ in 1..variable("PET_NNODES")?.parse::<u32>()? {
            peers.push(listener.accept().await?.0);
        }
    }
    while !is_leader && peers.is_empty() {
        let attempt = timeout(Duration::from_secs(2), TcpStream::connect((variable("PET_MASTER_ADDR")?, port))).await;
        peers.extend(attempt.ok().and_then(Result::ok));
        sleep(STEP_TIME).await;
    }
    Ok(peers)
}

async fn all_reduce(is_leader: bool, peers: &mut [TcpStream]) -> Result<()> {
    for peer in peers.iter_mut() {
        if !is_leader {
            peer.write_u8(0).await?;
        }
        peer.read_u8().await?;
    }
    for peer in peers.iter_mut().filter(|_| is_leader) {
        peer.write_u8(0).await?;
    }
    Ok(())
}
