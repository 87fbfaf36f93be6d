//! The tree of stages that `status`, `run` and the demo show.

use anyhow::Result;
use jobset_api::{JobSet, Progress, ReplicatedJobPhase, Step};

use crate::output::{self, Colour, safe};

const BAR_WIDTH: i64 = 20;
/// With more stages than this, completed ones are left out first.
const MAX_STAGES: usize = 20;

pub(crate) fn tree(jobset: &JobSet) -> Vec<String> {
    let progress = Progress::of(jobset);
    let phase = progress.phase.to_string();
    let mut lines = vec![format!(
        "{}  {}  restarts {}  age {}",
        Colour::Bold.paint(&safe(jobset.name())),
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
        lines.push(format!(
            "{branch} {:width$}  {}  {}  {}",
            safe(&step.name),
            Colour::of(&phase).paint(&phase),
            bar(step),
            step.detail()
        ));
    }
    lines.extend((hidden > 0).then(|| {
        format!("└─ and {hidden} more ({} of {} have completed)", progress.completed_steps, progress.total_steps)
    }));
    lines.extend(progress.message.map(|message| safe(&message)));
    lines
}

/// Succeeded, failed, ready, then the rest. One Job in thousands still gets a cell.
fn bar(step: &Step) -> String {
    let (mut bar, mut left, mut jobs_left) = (String::new(), BAR_WIDTH, i64::from(step.replicas));
    for (count, cell, colour) in
        [(step.failed, "x", Colour::Red), (step.succeeded, "█", Colour::Green), (step.ready, "▒", Colour::Cyan)]
    {
        if count > 0 && jobs_left > 0 {
            let cells = (i64::from(count) * left / jobs_left).max(1).min(left);
            bar += &colour.paint(&cell.repeat(cells.try_into().unwrap_or(0)));
            (left, jobs_left) = (left - cells, jobs_left - i64::from(count));
        }
    }
    bar + &Colour::Dim.paint(&"·".repeat(left.try_into().unwrap_or(0)))
}

/// Shows one JobSet as it changes: in place on a terminal, and frame after frame elsewhere.
#[derive(Default)]
pub struct Screen {
    rows: usize,
    last: Option<Progress>,
}

impl Screen {
    pub fn show(&mut self, jobset: &JobSet) -> Result<()> {
        let (lines, progress) = (tree(jobset), Progress::of(jobset));
        let size = rustix::termios::tcgetwinsize(std::io::stdout())
            .ok()
            .filter(|size| size.ws_col > 0 && output::is_terminal());
        let Some(size) = size else {
            let is_news = self.last.replace(progress.clone()) != Some(progress);
            return if is_news { output::print(lines.join("\n") + "\n") } else { Ok(()) };
        };
        let back = if self.rows > 0 { format!("\x1b[{}A\x1b[J", self.rows) } else { String::new() };
        self.rows = lines.iter().map(|line| visible_width(line).div_ceil(size.ws_col.into()).max(1)).sum();
        output::print(back + &lines.join("\n"))
    }
}

fn visible_width(line: &str) -> usize {
    let mut pieces = line.split('\x1b');
    let plain = pieces.next().into_iter().chain(pieces.map(|piece| piece.split_once('m').map_or("", |(_, text)| text)));
    plain.map(|text| text.chars().count()).sum()
}
