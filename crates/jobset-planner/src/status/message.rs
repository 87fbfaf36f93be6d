//! `status.message` and `status.reason`: one line, and the same line for the same state.

use jobset_api::{JobSetStatus, Reason, TerminalState};
use jobset_syntax::one_line;

use crate::model::plan::{Event, Warning};
use crate::steps::{Prominence, Steps};

const MAX_LENGTH: usize = 1024;

pub(crate) fn update(status: &mut JobSetStatus, steps: &Steps) {
    if let Some((state, end)) = status.end() {
        let reason = if state == TerminalState::Completed { Reason::Completed } else { Reason::Failed };
        status.message = Some(one_line(&end.message, MAX_LENGTH));
        status.reason = Some(reason);
        return;
    }
    let mut spoken: Vec<_> =
        steps.waits.iter().filter_map(|wait| Some((wait.says.as_ref()?, wait.prominence))).collect();
    spoken.sort_by_key(|(_, prominence)| *prominence == Prominence::Aside);
    let mut spoken = spoken.into_iter();
    let (reason, mut message) = match spoken.next() {
        Some((first, _)) => first.clone(),
        None => (Reason::JobsReady, "every unfinished Job is ready".to_owned()),
    };
    for ((_, note), _) in spoken
        .filter(|(_, prominence)| matches!(prominence, Prominence::Appended | Prominence::Warning | Prominence::Aside))
    {
        message += "; ";
        message += note;
    }
    status.reason = Some(reason);
    status.message = Some(one_line(&message, MAX_LENGTH));
}

pub(crate) fn warnings(steps: &Steps) -> Vec<Warning> {
    let loud = steps
        .waits
        .iter()
        .filter(|wait| matches!(wait.prominence, Prominence::Fault | Prominence::Warning | Prominence::Aside));
    let warning = |(reason, note): &(Reason, String), prominence| Warning {
        event: Event::warning(reason.to_string(), note),
        repeats_message: prominence == Prominence::Fault,
    };
    loud.filter_map(|wait| Some(warning(wait.says.as_ref()?, wait.prominence))).collect()
}
