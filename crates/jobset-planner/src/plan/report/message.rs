//! `status.message` and `status.reason`: one line, and the same line for the same state.

use jobset_api::{JobSetStatus, Reason};
use jobset_syntax::one_line;

use crate::model::plan::{Event, Warning};
use crate::plan::hold::holds::{Holds, Voice};

const MAX_LENGTH: usize = 1024;

pub(super) fn update(status: &mut JobSetStatus, holds: &Holds) {
    let mut spoken = holds.0.iter().filter_map(|hold| Some((hold.says.as_ref()?, hold.voice)));
    let (reason, mut message) = match spoken.next() {
        Some((first, _)) => first.clone(),
        None => (Reason::JobsReady, "every unfinished Job is ready".to_owned()),
    };
    for ((_, note), _) in spoken.filter(|(_, voice)| matches!(voice, Voice::Aside | Voice::Warning)) {
        message += "; ";
        message += note;
    }
    status.reason = Some(reason);
    status.message = Some(one_line(&message, MAX_LENGTH));
}

pub(super) fn warnings(holds: &Holds) -> Vec<Warning> {
    let loud = holds.0.iter().filter(|hold| matches!(hold.voice, Voice::Fault | Voice::Warning));
    let warning = |(reason, note): &(Reason, String), voice| Warning {
        event: Event::warning(reason.to_string(), note),
        repeats_message: voice == Voice::Fault,
    };
    loud.filter_map(|hold| Some(warning(hold.says.as_ref()?, hold.voice))).collect()
}
