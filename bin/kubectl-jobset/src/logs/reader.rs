//! Reading one container's log to its end, over as many streams as that takes.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use futures::{AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use tokio::time::{Instant, sleep};

use super::attempt::AttemptFilter;
use super::cursor::{Cursor, split_stamp};
use super::printer::Printer;
use super::source::{Source, State};
use crate::cli::LogOptions;
use crate::cluster::refusal_code;
use crate::output;

/// A longer line is passed on in pieces.
const MAX_PIECE: usize = 1 << 20;
const PAUSE: Duration = Duration::from_millis(500);
/// A log that no longer grows is given up after this many failures in a row.
const MAX_FAILURES: u32 = 3;
/// The kubelet sends this in place of a log, with a status of 200.
const NO_LOG: &[u8] = b"unable to retrieve container logs";

/// What the readers of one command share.
pub(super) struct Context<'a> {
    pub(super) pods: Api<Pod>,
    pub(super) options: &'a LogOptions,
    pub(super) printer: Printer,
    /// Logs are being followed, and the JobSet has not ended.
    pub(super) is_live: Cell<bool>,
    /// `--attempt` names the latest.
    pub(super) wants_latest_attempt: bool,
}

pub(super) struct Reader<'a> {
    context: &'a Context<'a>,
    id: usize,
    source: Source,
    state: State,
    /// Only a container that was there from the start has earlier lines to leave out.
    tail: Option<i64>,
    first_opened: Option<Instant>,
    cursor: Cursor,
    /// How much of a long line was printed before its stream was dropped.
    part_printed: usize,
    /// The last stream's final piece, if no newline followed it. Only the end of the log shows that it is whole.
    unfinished: Vec<u8>,
    filter: Option<AttemptFilter>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(context: &'a Context<'a>, id: usize, source: Source, state: State, is_new: bool) -> Self {
        let tail = context.options.tail.filter(|lines| *lines >= 0 && !is_new);
        let cursor = Cursor::new(tail.is_some() || context.options.since.is_some());
        let attempt = context.options.attempt.filter(|_| source.is_supervised);
        let filter = attempt.map(|attempt| AttemptFilter::new(attempt, context.wants_latest_attempt));
        Self {
            context,
            id,
            source,
            state,
            tail,
            filter,
            first_opened: None,
            cursor,
            part_printed: 0,
            unfinished: Vec::new(),
        }
    }

    /// Prints the whole log. An error means that some of it may be missing.
    pub(super) async fn copy(mut self) -> Result<()> {
        let outcome = self.read_to_the_end().await;
        if !self.unfinished.is_empty() {
            self.print(&self.unfinished.clone())?;
        }
        for line in self.filter.take().into_iter().flat_map(AttemptFilter::end) {
            self.print(&line)?;
        }
        outcome.map_err(|error| error.context(format!("cannot read the whole log of {}", self.source.name())))
    }

    fn print(&mut self, piece: &[u8]) -> Result<()> {
        let print = |piece: &[u8]| self.context.printer.print(self.id, &self.source.name(), piece);
        match &mut self.filter {
            Some(filter) => filter.take(piece).iter().try_for_each(|line| print(line)),
            None => print(piece),
        }
    }

    async fn read_to_the_end(&mut self) -> Result<()> {
        let mut failures = 0;
        // A stream that closes as its pod is removed has most likely ended with its container.
        let mut closed_as_it_stopped = false;
        loop {
            let follows = match self.state {
                State::Running => self.context.is_live.get(),
                State::Stopping => self.context.options.follow,
                _ => false,
            };
            let outcome = self.read_stream(follows).await;
            match &outcome {
                Ok(()) if !follows => return Ok(()),
                Ok(()) => failures = 0,
                Err(error) if output::is_closed(error) || matches!(refusal_code(error), Some(401 | 403)) => {
                    return outcome;
                }
                Err(_) => failures += 1,
            }
            // A dropped stream ends just as a finished one does. Only the pod can tell them apart.
            if let Ok(pod) = self.context.pods.get_opt(&self.source.pod).await {
                let is_deleted = pod.as_ref().is_none_or(|pod| pod.metadata.deletion_timestamp.is_some());
                closed_as_it_stopped |= outcome.is_ok() && is_deleted;
                if !self.context.options.previous {
                    self.state = self.source.state_in(pod.as_ref());
                }
            }
            let may_come_back = follows && matches!(self.state, State::Running | State::Stopping);
            if self.state == State::Gone || (failures >= MAX_FAILURES && !may_come_back) {
                return if closed_as_it_stopped {
                    Ok(())
                } else {
                    outcome.and(Err(anyhow!("the kubelet has removed it")))
                };
            }
            if let Err(error) = &outcome
                && failures == MAX_FAILURES
            {
                output::warn(&format!("still trying to read {}: {}", self.source.name(), output::describe(error)));
            }
            if may_come_back || failures > 0 {
                sleep(if follows { PAUSE * (1 + failures.min(10)) } else { PAUSE / 5 }).await;
            }
        }
    }

    fn params(&mut self, follow: bool) -> LogParams {
        let since_time = self.cursor.reopen();
        let elapsed = self.first_opened.map(|opened| opened.elapsed());
        let mut since = self.context.options.since.filter(|since| !since.is_zero());
        let mut tail_lines = self.tail;
        // What was written while no stream was open is not among the earlier lines.
        if let Some(elapsed) = elapsed {
            let reach = if self.tail == Some(0) { Some(Duration::ZERO) } else { since };
            since = reach.map(|reach| reach + elapsed + Duration::from_secs(1));
            tail_lines = None;
        }
        let since_seconds = since.filter(|_| since_time.is_none()).map(|since| since.as_secs().max(1).cast_signed());
        LogParams {
            container: Some(self.source.container.clone()),
            follow,
            previous: self.state == State::Previous,
            timestamps: true,
            since_time,
            since_seconds,
            tail_lines,
            ..LogParams::default()
        }
    }

    async fn read_stream(&mut self, follow: bool) -> Result<()> {
        let params = self.params(follow);
        let asked_at = Instant::now();
        let mut stream = pin!(self.context.pods.log_stream(&self.source.pod, &params).await?);
        self.first_opened.get_or_insert(asked_at);
        let mut piece = Vec::new();
        let mut stamp = None;
        let mut is_repeat = false;
        // How much of the current line came before `piece`.
        let mut offset = 0;
        loop {
            piece.clear();
            stream.as_mut().take(MAX_PIECE as u64).read_until(b'\n', &mut piece).await?;
            if piece.is_empty() {
                return Ok(());
            }
            let mut shown = &piece[..];
            if offset == 0 {
                let (found, text) = split_stamp(&piece);
                ensure!(found.is_some() || !text.starts_with(NO_LOG), "the kubelet has no log of it");
                stamp = found;
                is_repeat = self.cursor.skip(stamp);
                shown = if self.context.options.timestamps { shown } else { text };
            }
            let ends_line = piece.ends_with(b"\n");
            let end = offset + piece.len();
            offset = if ends_line { 0 } else { end };
            if is_repeat || end <= self.part_printed {
                continue;
            }
            self.unfinished.clear();
            if !ends_line && piece.len() < MAX_PIECE {
                self.unfinished.extend_from_slice(shown);
                return Ok(());
            }
            self.print(shown)?;
            self.part_printed = offset;
            if ends_line {
                self.cursor.note_printed(stamp);
            }
        }
    }
}
