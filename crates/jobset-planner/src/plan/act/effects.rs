//! What an act returns.

use k8s_openapi::jiff::Timestamp;

use crate::model::plan::Watch;
use crate::model::plan::{Action, Plan};

#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub(crate) actions: Vec<Action>,
    /// When to look again, even if nothing changes.
    pub(crate) wake_at: Option<Timestamp>,
    /// What it needs to see beside JobSets and Jobs.
    pub(crate) watches: Vec<Watch>,
}

impl Effects {
    /// The earliest wake-up wins.
    pub(crate) fn wake_by(&mut self, time: Option<Timestamp>) {
        self.wake_at = self.wake_at.into_iter().chain(time).min();
    }

    pub(super) fn watch(&mut self, watch: Watch) {
        if !self.watches.contains(&watch) {
            self.watches.push(watch);
        }
    }
}

impl FromIterator<Action> for Effects {
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        Self { actions: actions.into_iter().collect(), ..Self::default() }
    }
}

impl std::iter::Sum for Effects {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        for effects in all {
            sum.actions.extend(effects.actions);
            sum.wake_by(effects.wake_at);
            for watch in effects.watches {
                sum.watch(watch);
            }
        }
        sum
    }
}

impl From<Effects> for Plan {
    fn from(effects: Effects) -> Self {
        Self { actions: effects.actions, look_again_at: effects.wake_at, watches: effects.watches, ..Self::default() }
    }
}
