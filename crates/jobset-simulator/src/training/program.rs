//! The users' programs. A group of workers meets, steps together, and falls apart when one of them goes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::workload::{Finale, TRAINER, Trait, Workload};

const SECOND: Duration = Duration::from_secs(1);
/// How long a collective waits for a peer that has vanished without closing its connections.
const COLLECTIVE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Process {
    /// The trainer's stage, or a generator's Job. It is unset for a program that needs no peers.
    pub(super) group: Option<Arc<str>>,
    pub(super) group_size: usize,
    pub(super) is_rank_0: bool,
    pub(super) state: State,
    /// Its first and its latest step, each with its time.
    pub(super) steps: Option<[(i64, Duration); 2]>,
    /// When it will exit, and with what.
    pub(super) exit: Option<(Duration, i32)>,
    /// It hears nothing of its peers, and they wait for it.
    pub(super) is_cut_off: bool,
    pub(super) is_paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Joining,
    Training {
        session: usize,
    },
    /// It has done its work, and only has to exit.
    Finishing,
}

/// One meeting of a whole group.
#[derive(Debug)]
struct Session {
    size: usize,
    began: Duration,
    health: Health,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Health {
    Sound,
    Hung,
    /// Its workers exit with this code, from this time on.
    Broken(Duration, i32),
}

#[derive(Default)]
pub(super) struct Programs {
    sessions: Vec<Session>,
    /// Each group's checkpoint.
    saved_steps: BTreeMap<Arc<str>, i64>,
    /// The groups that have done their work, and when.
    pub(super) finished: BTreeMap<Arc<str>, Duration>,
    pub(super) may_finish: bool,
}

impl Process {
    pub(super) fn exit_by(&mut self, time: Duration, code: i32) {
        self.exit = self.exit.filter(|(earlier, _)| *earlier <= time).or(Some((time, code)));
    }
}

impl Programs {
    pub(super) fn is_stepping(&self, process: &Process) -> bool {
        let is_sound = |session: usize| self.sessions[session].health == Health::Sound;
        process.exit.is_none()
            && !process.is_paused
            && process.steps.is_some()
            && matches!(process.state, State::Training { session } if is_sound(session))
    }

    pub(super) fn is_hung(&self, process: &Process) -> bool {
        matches!(process.state, State::Training { session } if self.sessions[session].health == Health::Hung)
    }

    pub(super) fn hang(&mut self, process: &Process) {
        self.set_health(process, Health::Hung);
    }

    pub(super) fn lose_without_a_word(&mut self, process: &Process, now: Duration) {
        self.set_health(process, Health::Broken(now + COLLECTIVE_TIMEOUT, 1));
    }

    pub(super) fn send_sigterm(&mut self, process: &mut Process, workload: &Workload, now: Duration, rng: &mut Rng) {
        let saved = now + Duration::from_millis(rng.u64(..4000));
        if workload.has(Trait::StopsTogether) && process.state != State::Joining {
            self.set_health(process, Health::Broken(saved, 0));
            process.exit = process.exit.or(Some((saved, 0)));
        } else {
            process.exit = process.exit.or(Some((saved, 1)));
        }
    }

    fn set_health(&mut self, process: &Process, health: Health) {
        if let State::Training { session } = process.state
            && self.sessions[session].health == Health::Sound
        {
            self.sessions[session].health = health;
        }
    }

    pub(super) fn tick(&mut self, mut processes: Vec<&mut Process>, workload: &Workload, now: Duration, rng: &mut Rng) {
        let key = |process: &Process| match process.state {
            State::Training { session } => Some(session),
            _ => None,
        };
        processes.retain(|process| process.group.is_some() && process.state != State::Finishing);
        processes.retain(|process| process.state != State::Joining || !(process.is_cut_off || process.is_paused));
        processes.sort_by(|one, other| (&one.group, key(one)).cmp(&(&other.group, key(other))));
        for peers in processes.chunk_by_mut(|one, other| one.group == other.group && one.state == other.state) {
            match key(peers[0]) {
                Some(session) => self.train(session, peers, workload, now, rng),
                None => self.meet(peers, now),
            }
        }
    }

    fn meet(&mut self, peers: &mut [&mut Process], now: Duration) {
        if peers.iter().all(|peer| peer.group_size == peers.len() && peer.exit.is_none()) {
            let state = State::Training { session: self.sessions.len() };
            self.sessions.push(Session { size: peers.len(), began: now, health: Health::Sound });
            for peer in peers {
                peer.state = state;
            }
        }
    }

    fn train(&mut self, session: usize, peers: &mut [&mut Process], workload: &Workload, now: Duration, rng: &mut Rng) {
        let session = &mut self.sessions[session];
        if peers.len() < session.size && !matches!(session.health, Health::Broken(..)) {
            session.health = Health::Broken(now + SECOND, 1);
        }
        let is_held_up = peers.iter().any(|peer| peer.is_paused || peer.is_cut_off);
        match session.health {
            Health::Sound if now >= session.began + SECOND && !is_held_up => {}
            Health::Broken(from, code) => {
                for peer in peers.iter_mut().filter(|peer| peer.exit.is_none() && !peer.is_cut_off) {
                    peer.exit = Some((from + Duration::from_millis(rng.u64(..2000)), code));
                }
                return;
            }
            _ => return,
        }

        let age = now.saturating_sub(session.began);
        let group = peers[0].group.clone().unwrap();
        let step = self.saved_steps.entry(Arc::clone(&group)).or_default();
        *step += 1;
        for peer in peers.iter_mut() {
            peer.steps = Some([peer.steps.map_or((*step, now), |[first, _]| first), (*step, now)]);
        }
        if &*group != TRAINER && workload.has(Trait::GeneratorsServe) {
            if self.finished.get(TRAINER).is_some_and(|gone| now >= *gone + 4 * SECOND) {
                peers[0].exit_by(now, 1);
            }
            return;
        }
        let is_early = &*group != TRAINER && workload.has(Trait::GeneratorsFinishEarly);
        if (self.may_finish || is_early) && age >= 3 * SECOND && peers.iter().all(|peer| peer.exit.is_none()) {
            self.finish(group, peers, workload.finale == Finale::SlowRank0 && !is_early, now);
        }
    }

    fn finish(&mut self, group: Arc<str>, peers: &mut [&mut Process], is_rank_0_slow: bool, now: Duration) {
        let last_exit = now + if is_rank_0_slow { 35 * SECOND } else { Duration::ZERO };
        for peer in peers {
            peer.state = State::Finishing;
            peer.exit = Some((if peer.is_rank_0 { last_exit } else { now }, 0));
        }
        self.finished.insert(group, last_exit);
    }
}
