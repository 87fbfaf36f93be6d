//! The tree of stages that `status`, `run` and the demo show.

use anyhow::Result;
use console::{measure_text_width, truncate_str};
use jobset_api::options::Defaults;
use jobset_api::{JobSet, Progress, ReplicatedJobPhase, Step, TrainingProgress};

use crate::explain::clocks;
use crate::output::{self, Colour, Size, safe};

const BAR_WIDTH: usize = 20;
const NARROWEST_BAR: usize = 5;
/// With more stages than this, completed ones are left out first.
const MAX_STAGES: usize = 20;
/// What a stage's row takes beside its name, its bar and its detail.
const ROW_FRAME: usize = 18;

/// Within `room`, if the output is a terminal. No line is then wide enough to wrap.
pub(crate) fn tree(jobset: &JobSet, progress: &Progress, with_namespace: bool, room: Option<Size>) -> Vec<String> {
    let Size { columns, rows } = room.unwrap_or(Size { columns: usize::MAX, rows: usize::MAX });
    let mut notes = progress.message.as_deref().map_or_else(Vec::new, |message| wrap(&safe(message), columns));
    notes.splice(0..0, crate::training::line(progress).iter().flat_map(|line| wrap(line, columns)));
    notes.extend(clocks::causes(jobset).iter().take(MAX_STAGES).map(|cause| Colour::DIM.paint(&cause.line())));
    let below_heading = rows.saturating_sub(1);
    notes.truncate((below_heading / 3).max(below_heading.saturating_sub(progress.steps.len())));

    let mut lines = vec![heading(jobset, progress, with_namespace)];
    lines.extend(stage_rows(jobset, progress, below_heading - notes.len(), columns));
    lines.extend(notes);
    lines.truncate(rows.max(1));
    lines.iter().map(|line| truncate_str(line, columns, "…").into_owned()).collect()
}

fn heading(jobset: &JobSet, progress: &Progress, with_namespace: bool) -> String {
    let phase = progress.phase.to_string();
    let name = match &jobset.metadata.namespace {
        Some(namespace) if with_namespace => format!("{namespace}/{}", jobset.name()),
        _ => jobset.name().to_owned(),
    };
    format!(
        "{}  {}  restarts {}  age {}",
        Colour::BOLD.paint(&safe(&name)),
        Colour::of(&phase).paint(&phase),
        progress.restarts,
        output::age(jobset.metadata.creation_timestamp.as_ref()),
    )
}

fn stage_rows(jobset: &JobSet, progress: &Progress, rows: usize, columns: usize) -> Vec<String> {
    let mut shown: Vec<(usize, &Step)> = progress.steps.iter().enumerate().collect();
    shown.sort_by_key(|(_, step)| {
        (step.phase != ReplicatedJobPhase::Failed, step.phase == ReplicatedJobPhase::Completed)
    });
    // One row goes to the count of the others.
    let room = if shown.len() <= rows { rows } else { rows.saturating_sub(1) };
    shown.truncate(room.min(MAX_STAGES));
    shown.sort_by_key(|(position, _)| *position);
    let hidden = progress.steps.len() - shown.len();

    let width = shown.iter().map(|(_, step)| safe(&step.name).len()).max().unwrap_or(0);
    let widest_detail = shown.iter().map(|(_, step)| step.detail().len()).max().unwrap_or(0);
    let bar_width = columns.saturating_sub(ROW_FRAME + width + widest_detail).clamp(NARROWEST_BAR, BAR_WIDTH);
    let supervised = Defaults::default().options_of(jobset).0.supervise.unwrap_or_default();
    let mut lines = Vec::new();
    for (row, (_, step)) in shown.iter().enumerate() {
        let branch = if row + 1 == shown.len() && hidden == 0 { "└─" } else { "├─" };
        let phase = format!("{:9}", step.phase);
        let phase = Colour::of(&phase).paint(&phase);
        let trains = step.phase == ReplicatedJobPhase::Running && supervised.contains(&step.name);
        let of_steps = progress.training.as_ref().filter(|_| trains).and_then(|it| bar_of_steps(it, bar_width));
        let bar = of_steps.unwrap_or_else(|| bar(step, bar_width));
        lines.push(format!("{branch} {:width$}  {phase}  {bar}  {}", safe(&step.name), step.detail()));
    }
    if hidden > 0 {
        let Progress { completed_steps, total_steps, .. } = progress;
        lines.push(format!("└─ and {hidden} more ({completed_steps} of {total_steps} have completed)"));
    }
    lines
}

/// Breaks a text at its spaces.
pub(crate) fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(word) < columns => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn bar_of_steps(training: &TrainingProgress, width: usize) -> Option<String> {
    let share = (i128::from(training.step?) * i128::try_from(width).ok()?).checked_div(training.total?.into())?;
    let done = usize::try_from(share).ok()?.min(width);
    Some(Colour::CYAN.paint(&"█".repeat(done)) + &Colour::DIM.paint(&"·".repeat(width - done)))
}

/// Failed, succeeded, ready, then the rest. One Job in thousands still gets a cell.
fn bar(step: &Step, width: usize) -> String {
    let mut bar = String::new();
    let mut cells_left = i64::try_from(width).unwrap_or(0);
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
    /// Draws the JobSet, over the last drawing where the terminal allows that.
    pub fn show(&mut self, jobset: &JobSet, progress: Progress) -> Result<()> {
        let can_redraw = std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        // The cursor needs a row too, and cannot go back to a line that has scrolled away.
        let room =
            output::terminal().filter(|_| can_redraw).map(|size| Size { rows: size.rows.saturating_sub(1), ..size });
        let lines = tree(jobset, &progress, false, room);
        if room.is_none() {
            let frame = Some((progress, lines.len()));
            if self.last == frame {
                return Ok(());
            }
            self.last = frame;
            return output::print(lines.join("\n") + "\n");
        }
        if self.rows > 0 {
            output::write(&format!("\x1b[{}A\x1b[J", self.rows))?;
        }
        self.rows = lines.len();
        output::print(lines.join("\n"))
    }
}
