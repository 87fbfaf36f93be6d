//! What becomes of a worker once it has been told to stop: whether it saves, and whether it must be killed.

use jobset_agent_core::protocol::{Ending, Work, millis};
use tokio::time::Instant;

#[derive(Default)]
pub struct Endings {
    /// How many checkpoints the worker had told of when it was told to stop.
    saves_at_the_stop: Option<u32>,
    was_killed: bool,
    /// The latest, and when it was. Its times count from then.
    latest: Option<(Ending, Instant)>,
}

fn saves_of(work: &Work) -> u32 {
    work.save.map_or(0, |save| save.count)
}

impl Endings {
    pub fn note_stop(&mut self, work: &Work) {
        self.saves_at_the_stop.get_or_insert(saves_of(work));
    }

    pub fn note_kill(&mut self) {
        self.was_killed = true;
    }

    pub fn note_gone(&mut self, attempt: i32, work: &Work) {
        let ending = Ending {
            attempt,
            at: 0,
            was_killed: self.was_killed,
            save: work.save,
            saved_at_stop: self.saves_at_the_stop.is_some_and(|before| before < saves_of(work)),
            epoch: work.progress.as_ref().and_then(|progress| progress.epoch),
        };
        *self = Self { latest: Some((ending, Instant::now())), ..Self::default() };
    }

    pub fn latest(&self) -> Option<Box<Ending>> {
        let (mut ending, at) = self.latest.clone()?;
        ending.at = millis(at.elapsed());
        if let Some(save) = &mut ending.save {
            save.at = save.at.saturating_add(ending.at);
        }
        Some(ending.into())
    }
}
