//! One agent's connection, once it is known which pod it is in.

use std::time::Duration;

use futures::StreamExt;
use jobset_agent_core::protocol::{MAX_MESSAGE, MAX_REPORTS_PER_SECOND, Report, SILENCE_LIMIT};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::agents::registry::Connection;

/// Most reports fit, and thousands of connections each have one such buffer.
const BUFFER: usize = 1024;

/// Returns when the agent hangs up, falls silent, breaks a limit, or loses its entry.
pub(super) async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, mut connection: Connection) -> Option<()> {
    let mut lines = FramedRead::with_capacity(stream, LinesCodec::new_with_max_length(MAX_MESSAGE), BUFFER);
    let mut heard_at = Instant::now();
    let mut second_began = heard_at;
    let mut reports_this_second = 0;
    connection.orders.mark_changed();
    loop {
        let mut answer = tokio::select! {
            biased;
            changed = connection.orders.changed() => {
                changed.ok()?;
                serde_json::to_vec(&*connection.orders.borrow_and_update()).ok()?
            }
            line = timeout_at(heard_at + SILENCE_LIMIT, lines.next()) => {
                heard_at = Instant::now();
                if heard_at - second_began >= Duration::from_secs(1) {
                    second_began = heard_at;
                    reports_this_second = 0;
                }
                reports_this_second += 1;
                if reports_this_second > MAX_REPORTS_PER_SECOND {
                    return None;
                }
                let mut report: Report = serde_json::from_str(&line.ok()??.ok()?).ok()?;
                report.sanitize();
                connection.report(report);
                Vec::new()
            }
        };
        answer.push(b'\n');
        timeout(SILENCE_LIMIT, send(lines.get_mut(), &answer)).await.ok()?.ok()?;
    }
}

async fn send(stream: &mut (impl AsyncWrite + Unpin), line: &[u8]) -> std::io::Result<()> {
    stream.write_all(line).await?;
    stream.flush().await
}
