//! A run from its start to its end. Each incident comes once the run has got over the last.

use std::time::Duration;

use jobset_api::{Reason, TerminalState};
use jobset_testkit::fixtures::Edit;

use super::kubelet::Phase;
use super::state::Run;
use super::workload::{Finale, GENERATORS, Incident, Kind, TRAINER, Trait};

/// The run has got over an incident once it has trained undisturbed for this long.
const CALM: Duration = Duration::from_secs(5);
/// Its pods stop, its back-off passes and new pods start within this time.
const RECOVERY: Duration = Duration::from_mins(3);
/// The same, where a node must be given up or a timeout must pass.
const SLOW_RECOVERY: Duration = Duration::from_mins(15);

/// Why a story stops before its last line.
pub(super) enum Halt {
    Ended(TerminalState),
    /// It has hung, and no option of its own could have noticed that.
    HasHung,
    Broke(String),
}

impl From<String> for Halt {
    fn from(finding: String) -> Self {
        Self::Broke(finding)
    }
}

impl Run<'_> {
    /// How it ended. `None` if it has hung for a good reason.
    pub(super) fn play(&mut self) -> Result<Option<TerminalState>, String> {
        match self.tell_story() {
            Err(Halt::Ended(end)) => self.check_end(end).map(|()| Some(end)),
            Ok(()) | Err(Halt::HasHung) => Ok(None),
            Err(Halt::Broke(finding)) => Err(finding),
        }
    }

    fn tell_story(&mut self) -> Result<(), Halt> {
        if self.workload.has(Trait::InitAlwaysFails) {
            return self.spend_the_budget();
        }
        let has_failing_init = self.workload.has(Trait::InitFailsOnce);
        self.record.charges_due += i64::from(has_failing_init);
        self.await_calm(RECOVERY)?;
        for incident in &self.workload.incidents {
            self.meet(incident)?;
        }
        self.finish()
    }

    fn spend_the_budget(&mut self) -> Result<(), Halt> {
        let attempts = self.workload.budget + 1;
        (self.record.faults, self.record.charges_due) = (attempts.into(), attempts.into());
        self.wait(SLOW_RECOVERY * attempts.unsigned_abs())?;
        Err("it cannot start, and it does not fail".to_owned().into())
    }

    fn meet(&mut self, incident: &Incident) -> Result<(), Halt> {
        let (before, left_at) = (self.record, self.controller.left_at);
        let outcome = self.go_through(incident);
        // An evicted pod takes the evidence with it, so a controller that was not there may charge for it.
        if self.controller.left_at != left_at {
            self.record.charges_due = before.charges_due + self.record.faults - before.faults;
        }
        outcome
    }

    fn go_through(&mut self, incident: &Incident) -> Result<(), Halt> {
        if !incident.absence.is_zero() {
            self.controller.stop(self.now, incident.absence);
        }
        self.inflict(incident.first);
        if let Some((delay, second)) = incident.second {
            self.wait(delay)?;
            self.inflict(second);
        }
        if incident.first.kind == Kind::Suspension {
            self.wait(CALM)?;
            self.edit(|jobset| jobset.with("/spec/suspend", false));
        }
        let is_slow = incident.first.kind == Kind::Hang || incident.first.outage().is_some();
        self.await_calm(incident.absence + if is_slow { SLOW_RECOVERY } else { RECOVERY })
    }

    fn has_unwatched_hang(&self) -> bool {
        let containers = self.kubelets.sandboxes.values().map(|sandbox| &sandbox.container);
        let mut hung = containers.filter(|each| each.process.as_ref().is_some_and(|it| self.programs.is_hung(it)));
        // A generator that shares a world with others is covered by their progress, and so is the trainer.
        let is_one_world = self.options.supervises(GENERATORS) && !self.options.has_quorum();
        hung.any(|container| container.agent.is_none() || is_one_world)
    }

    fn finish(&mut self) -> Result<(), Halt> {
        self.programs.may_finish = true;
        self.controller.record(self.now, || "the workers may finish".to_owned());
        self.changed_at = self.now;
        match self.workload.finale {
            Finale::Together => {}
            Finale::InAShortAbsence => self.controller.stop(self.now, Duration::from_secs(12)),
            Finale::InALongAbsence => self.controller.stop(self.now, Duration::from_secs(150)),
            Finale::SlowRank0 => {
                self.wait(2 * CALM)?;
                let sandboxes = self.kubelets.sandboxes.iter();
                let finished =
                    sandboxes.filter(|(_, each)| each.container.process.is_none() && each.phase == Phase::Running);
                let names: Vec<_> = finished.map(|(name, _)| name.clone()).collect();
                self.evict(|pod| names.contains(&pod.name));
            }
        }
        self.wait(2 * RECOVERY)?;
        Err("its work is done, and it does not end".to_owned().into())
    }

    fn wait(&mut self, time: Duration) -> Result<(), Halt> {
        let until = self.now + time;
        while self.now < until {
            self.step()?;
        }
        Ok(())
    }

    fn step(&mut self) -> Result<(), Halt> {
        self.tick();
        self.check_tick()?;
        self.jobset().terminal_state().map_or(Ok(()), |end| Err(Halt::Ended(end)))
    }

    fn await_calm(&mut self, timeout: Duration) -> Result<(), Halt> {
        let (began, limit) = (self.now, self.now + timeout);
        let mut calm_since = self.now;
        while self.now < calm_since + CALM {
            self.step()?;
            if self.is_training() && self.is_settled() {
                continue;
            }
            calm_since = self.now;
            if self.now > began.max(self.controller.back_at) + RECOVERY / 2 && self.has_unwatched_hang() {
                return Err(Halt::HasHung);
            }
            if self.now > limit {
                return Err(format!("it does not train again within {timeout:?}").into());
            }
        }
        Ok(self.check_labels()?)
    }

    fn is_training(&self) -> bool {
        let processes = self.kubelets.sandboxes.values().filter_map(|sandbox| sandbox.container.process.as_ref());
        let stepping = processes.clone().filter(|process| self.programs.is_stepping(process)).count();
        if processes.into_iter().any(|process| self.programs.is_hung(process)) {
            return false;
        }
        let generators =
            if self.workload.has(Trait::GeneratorsFinishEarly) { 0 } else { self.pods_of_stage(GENERATORS) };
        let wanted = self.pods_of_stage(TRAINER) + generators;
        stepping == wanted || (self.workload.lacks_room() && stepping + 1 == wanted)
    }

    /// Whether the controller has had its say on all that has happened.
    fn is_settled(&self) -> bool {
        let is_at_rest = |phase| matches!(phase, Phase::Running | Phase::Ended);
        self.controller.is_up()
            && !self.controller.is_behind(&self.model)
            && self.status().is_none_or(|status| status.reason != Some(Reason::WaitingForCheckpoint))
            && self.kubelets.sandboxes.values().all(|sandbox| is_at_rest(sandbox.phase))
    }
}
