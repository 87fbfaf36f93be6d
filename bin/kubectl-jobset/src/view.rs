//! The tree of stages that `status`, `run` and the demo show.

use std::io::IsTerminal;

use anyhow::Result;
use jobset_api::{JobSet, Progress, ReplicatedJobPhase, Step};
use terminal_size::Width;

use crate::explain::clocks;
use crate::output::{self, Colour, safe};

const BAR_WIDTH: i64 = 20;
/// With more stages than this, completed ones are left out first.
const MAX_STAGES: usize = 20;

pub(crate) fn tree(jobset: &JobSet, with_namespace: bool) -> Vec<String> {
    let progress = Progress::of(jobset);
    let phase = progress.phase.to_string();
    let name = match &jobset.metadata.namespace {
        Some(namespace) if with_namespace => format!("{namespace}/{}", jobset.name()),
        _ => jobset.name().to_owned(),
    };
    let mut lines = vec![format!(
        "{}  {}  restarts {}  age {}",
        Colour::BOLD.paint(&safe(&name)),
        Colour::of(&phase).paint(&phase),
        progress.restarts,
        output::age(jobset.metadata.creation_timestamp.as_ref()),
    )];

    let mut shown: Vec<(usize, &Step)> = progress.steps.iter().enumerate().collect();
    shown.sort_by_key(|(_, step)| {
        (step.phase != ReplicatedJobPhase::Failed, step.phase == ReplicatedJobPhase::Completed)
    });
    shown.truncate(MAX_STAGES);
    shown.sort_by_key(|(position, _)| *position);
    let hidden = progress.steps.len() - shown.len();
    let width = shown.iter().map(|(_, step)| safe(&step.name).len()).max().unwrap_or(0);
    for (row, (_, step)) in shown.iter().enumerate() {
        let branch = if row + 1 == shown.len() && hidden == 0 { "└─" } else { "├─" };
        let phase = format!("{:9}", step.phase);
        let phase = Colour::of(&phase).paint(&phase);
        lines.push(format!("{branch} {:width$}  {phase}  {}  {}", safe(&step.name), bar(step), step.detail()));
    }
    if hidden > 0 {
        lines.push(format!(
            "└─ and {hidden} more ({} of {} have completed)",
            progress.completed_steps, progress.total_steps
        ));
    }
    lines.extend(progress.message.as_deref().map(safe));
    lines.extend(clocks::causes(jobset).iter().take(MAX_STAGES).map(|cause| Colour::DIM.paint(&cause.line())));
    lines
}

/// Failed, succeeded, ready, then the rest. One Job in thousands still gets a cell.
fn bar(step: &Step) -> String {
    let mut bar = String::new();
    let mut cells_left = BAR_WIDTH;
    let mut jobs_left = i64::from(step.replicas);
    for (count, cell, colour) in
        [(step.failed, "x", Colour::RED), (step.succeeded, "█", Colour::GREEN), (step.ready, "▒", Colour::CYAN)]
    {
        if count > 0 && jobs_left > 0 {
            let cells = (i64::from(count) * cells_left / jobs_left).max(1).min(cells_left);
            bar += &colour.paint(&cell.repeat(cells.try_into().unwrap_or(0)));
            cells_left -= cells;
            jobs_left -= i64::from(count);
        }
    }
    bar + &Colour::DIM.paint(&"·".repeat(cells_left.try_into().unwrap_or(0)))
}

/// Shows one JobSet as it changes: in place on a terminal, and frame after frame elsewhere.
#[derive(Default)]
pub struct Screen {
    rows: usize,
    last: Option<(Progress, usize)>,
}

impl Screen {
    pub fn show(&mut self, jobset: &JobSet) -> Result<()> {
        let lines = tree(jobset, false);
        let Some(columns) = terminal_columns() else {
            let frame = Some((Progress::of(jobset), lines.len()));
            if self.last == frame {
                return Ok(());
            }
            self.last = frame;
            return output::print(lines.join("\n") + "\n");
        };
        if self.rows > 0 {
            output::write(&format!("\x1b[{}A\x1b[J", self.rows))?;
        }
        let width = |line: &String| anstream::adapter::strip_str(line).to_string().chars().count();
        self.rows = lines.iter().map(|line| width(line).div_ceil(columns).max(1)).sum();
        output::print(lines.join("\n"))
    }
}

/// `None` unless the output is a terminal whose cursor can move.
fn terminal_columns() -> Option<usize> {
    if !std::io::stdout().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
        return None;
    }
    let (Width(columns), _) = terminal_size::terminal_size_of(std::io::stdout())?;
    Some(columns.into())
}
