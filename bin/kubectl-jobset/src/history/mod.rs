//! `history`: each attempt, the restarts that are left, and the goodput.

mod recoveries;

use anyhow::Result;
use jobset_api::options::Defaults;
use jobset_api::{Attempt, Cause, Change, JobSet, SecondsSpent};
use jobset_syntax::one_line;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use self::recoveries::{Recovery, stop_in_words};
use crate::cli::Form;
use crate::exit::Exit;
use crate::output::{self, span};
use crate::table::{Table, or_dash};

/// The columns from this one on are shown only if a row has something in them.
const FIRST_OPTIONAL: usize = 11;
const HEADINGS: [&str; 16] = [
    "ATTEMPT",
    "AGE",
    "TO START",
    "RAN",
    "ENDED BY",
    "CAUSE",
    "JOB",
    "POD",
    "NODE",
    "EXIT CODE",
    "CHARGED",
    "STEPS",
    "LOST",
    "SAVED",
    "AT STOP",
    "WHY",
];
const MAX_HEADLINE: usize = 200;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct History<'a> {
    name: &'a str,
    attempts: Vec<Timed>,
    max_restarts: Option<i32>,
    charged_restarts: i64,
    restarts_left: i64,
    seconds_spent: SecondsSpent,
    goodput: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Timed {
    #[serde(flatten)]
    attempt: Attempt,
    seconds_to_start: Option<i64>,
    /// How many of its steps the next attempt had to repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    steps_lost: Option<i64>,
    /// The recovery that followed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    recovery_seconds: Option<Recovery>,
}

pub(crate) fn run(jobset: &JobSet, form: &Form) -> Result<Exit> {
    if form.is_data() {
        output::print_data(&json!(History::of(jobset)), form)?;
    } else {
        print(jobset)?;
    }
    Ok(Exit::Success)
}

pub fn print(jobset: &JobSet) -> Result<()> {
    let history = History::of(jobset);
    if history.attempts.is_empty() {
        eprintln!("No attempt is on record. Either it has not run yet, or its controller or CRD keeps no history.");
    }
    let rows: Vec<Vec<String>> = history.attempts.iter().flat_map(|timed| rows_of(timed, jobset)).collect();
    let is_shown = |column: &usize| *column < FIRST_OPTIONAL || rows.iter().any(|row| row[*column] != "-");
    let columns: Vec<usize> = (0..HEADINGS.len()).filter(is_shown).collect();
    let mut table = Table::new(&columns.iter().map(|column| HEADINGS[*column]).collect::<Vec<_>>(), true);
    for row in &rows {
        table.add(&columns.iter().map(|column| row[*column].clone()).collect::<Vec<_>>())?;
    }
    table.flush()?;
    let recoveries = history.attempts.iter().filter_map(|timed| {
        Some(format!("Recovery from attempt {}: {}", timed.attempt.number, timed.recovery_seconds.as_ref()?.in_words()))
    });
    for (position, line) in recoveries.enumerate() {
        output::print(if position == 0 { format!("\n{line}") } else { line })?;
    }
    for Attempt { number, cause, changes, .. } in history.attempts.iter().map(|timed| &timed.attempt) {
        for cause in changes.iter().map(|change| &change.cause).chain([cause]) {
            print_message(*number, cause)?;
        }
    }
    output::print(history.summary())
}

/// The row of an attempt, and one for each change within it.
fn rows_of(timed: &Timed, jobset: &JobSet) -> Vec<Vec<String>> {
    let Attempt { number, start_time, end_time, cause, changes, seconds_running, .. } = &timed.attempt;
    let spans = [timed.seconds_to_start, *seconds_running].map(|seconds| or_dash(seconds.map(span)));
    let work = [or_dash(steps_of(&timed.attempt)), or_dash(timed.steps_lost), or_dash(timed.attempt.saved_step)];
    let start = [number.to_string(), output::age(start_time.as_ref())];
    let mut row = [&start[..], &spans, &cells(cause), &work, &last_cells(cause, None)].concat();
    if end_time.is_some() && cause.reason.is_none() {
        row[4] = jobset.phase().to_string();
    }
    let blanks = |count: usize| vec!["-".to_owned(); count];
    let of_change = |change: &Change| {
        let lasted = change.time.as_ref().zip(change.end_time.as_ref());
        let lasted = lasted.map(|(from, to)| format!("resumed after {}", span(to.0.as_second() - from.0.as_second())));
        let start = ["└─".to_owned(), output::age(change.time.as_ref())];
        [&start[..], &blanks(2), &cells(&change.cause), &blanks(3), &last_cells(&change.cause, lasted)].concat()
    };
    [row].into_iter().chain(changes.iter().map(of_change)).collect()
}

/// Such as `1-900`, or `0:1-3:40` with their epochs.
fn steps_of(attempt: &Attempt) -> Option<String> {
    let [first, last] = [(attempt.first_epoch, attempt.first_step), (attempt.last_epoch, attempt.last_step)]
        .map(|(epoch, step)| Some(format!("{}{}", epoch.map(|epoch| format!("{epoch}:")).unwrap_or_default(), step?)));
    Some(format!("{}-{}", first?, last?))
}

fn last_cells(cause: &Cause, remark: Option<String>) -> [String; 2] {
    let said = cause.headline().or(cause.note.as_deref()).map(|line| one_line(line, MAX_HEADLINE));
    [or_dash(stop_in_words(cause)), or_dash(said.or(remark))]
}

/// A traceback keeps its lines.
fn print_message(attempt: i32, cause: &Cause) -> Result<()> {
    let is_cut = |message: &&String| message.contains('\n') || message.len() > MAX_HEADLINE;
    let Some(message) = cause.message.as_ref().filter(is_cut) else { return Ok(()) };
    let source = cause.pod.as_ref().or(cause.job.as_ref()).map_or_else(String::new, |name| format!(", {name}"));
    let lines: Vec<String> = message.lines().map(|line| format!("  {}", output::safe(line))).collect();
    output::print(format!("\nAttempt {attempt}{}:\n{}", output::safe(&source), lines.join("\n")))
}

fn cells(cause: &Cause) -> [String; 7] {
    let charged = cause.charged.map(|charged| if charged { "yes" } else { "no" });
    [
        or_dash(cause.reason.as_ref()),
        or_dash(cause.kind),
        or_dash(cause.job.as_ref()),
        or_dash(cause.pod.as_ref()),
        or_dash(cause.node.as_ref()),
        or_dash(cause.exit_code),
        or_dash(charged),
    ]
}

impl<'a> History<'a> {
    fn of(jobset: &'a JobSet) -> Self {
        let now = Timestamp::now();
        let status = jobset.status.as_ref();
        let between =
            |from: &Option<Time>, to: Option<Timestamp>| Some((to?.as_second() - from.as_ref()?.0.as_second()).max(0));
        let timed = |attempt: &Attempt| {
            let seconds_running = match &attempt.end_time {
                None => attempt.ready_time.as_ref().and(status).and_then(|status| status.current_seconds_running(now)),
                Some(end) => attempt.seconds_running.or_else(|| between(&attempt.ready_time, Some(end.0))),
            };
            let seconds_to_start = between(&attempt.start_time, attempt.ready_time.as_ref().map(|time| time.0));
            let mut later =
                status.iter().flat_map(|status| &status.attempts).filter(|later| later.number > attempt.number);
            let next = later.next().filter(|next| next.number - 1 == attempt.number);
            let steps_lost =
                next.and_then(|next| std::iter::once(next).chain(later).find_map(|later| attempt.steps_lost_to(later)));
            let mut attempt = attempt.clone();
            attempt.seconds_running = seconds_running;
            let recovery_seconds = next.and_then(|next| Recovery::between(&attempt, next));
            Timed { attempt, seconds_to_start, steps_lost, recovery_seconds }
        };
        let in_force = status.and_then(|status| status.recovery.as_ref()?.max_restarts);
        let of_policy = jobset.spec.failure_policy.as_ref().map(|policy| policy.max_restarts);
        let max_restarts = in_force.or(Defaults::default().options_of(jobset).0.max_restarts).or(of_policy);
        let charged_restarts = status.map_or(0, jobset_api::JobSetStatus::charged_restarts);
        let seconds_spent = status.map(|status| status.seconds_spent_at(now)).unwrap_or_default();
        Self {
            name: jobset.name(),
            attempts: status.iter().flat_map(|status| &status.attempts).map(timed).collect(),
            max_restarts,
            charged_restarts,
            restarts_left: (i64::from(max_restarts.unwrap_or(0)) - charged_restarts).max(0),
            seconds_spent,
            goodput: seconds_spent.goodput(),
        }
    }

    fn summary(&self) -> String {
        let budget = match self.max_restarts {
            Some(max) => format!("{} of {max}", self.restarts_left),
            None => "none, as it has no restart budget".to_owned(),
        };
        let SecondsSpent { queued, starting, running, recovering, .. } = self.seconds_spent;
        let [queued, starting, running, recovering] = [queued, starting, running, recovering].map(span);
        format!(
            "\nRestarts left: {budget}\nGoodput: {} (running {running}, starting {starting}, recovering {recovering}; queued {queued})",
            or_dash(self.goodput.map(output::percent))
        )
    }
}
