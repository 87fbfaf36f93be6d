//! Gangs: pods that are placed together or not at all.

use std::collections::BTreeMap;

use jobset_syntax::quantity::Quantity;

use crate::model::companion::{Kind, Wanted};

/// Whose groups a JobSet gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scheduler {
    Volcano,
    Coscheduling,
    Kai,
    /// Kubernetes' own PodGroups, asked for by annotation.
    Native,
    /// The same under a Workload, asked for by `spec.scheduling`.
    Workload,
}

impl Scheduler {
    pub(crate) const ALL: [Self; 5] = [Self::Volcano, Self::Coscheduling, Self::Kai, Self::Native, Self::Workload];

    /// As a Job's annotation stores it.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Volcano => "Volcano",
            Self::Coscheduling => "Coscheduling",
            Self::Kai => "KAI",
            Self::Native => "Native",
            Self::Workload => "Workload",
        }
    }

    pub(crate) fn group_kind(self) -> Kind {
        match self {
            Self::Volcano => Kind::VolcanoGroup,
            Self::Coscheduling => Kind::CoschedulingGroup,
            Self::Kai => Kind::KaiGroup,
            Self::Native | Self::Workload => Kind::NativeGroup,
        }
    }

    /// Whether pods name their group in a label or an annotation, which a resume can change.
    pub(crate) fn can_regroup(self) -> bool {
        !matches!(self, Self::Native | Self::Workload)
    }
}

/// The group that a Job's pods name. Under a Workload, `group` is the name of its template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Membership {
    pub(crate) scheduler: Scheduler,
    pub(crate) group: String,
}

impl Membership {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (word, group) = text.split_once('/')?;
        let scheduler = Scheduler::ALL.into_iter().find(|each| each.word() == word)?;
        Some(Self { scheduler, group: group.to_owned() })
    }

    /// The epoch with which the group's name ends.
    pub(crate) fn epoch(&self) -> Option<i64> {
        if self.scheduler.can_regroup() { self.group.rsplit_once('-')?.1.parse().ok() } else { None }
    }
}

impl std::fmt::Display for Membership {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.scheduler.word(), self.group)
    }
}

/// Who is in which gang.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) scheduler: Scheduler,
    /// The JobSet asks for it, rather than the controller's default.
    pub(crate) is_own_choice: bool,
    /// In the spec's order.
    pub(crate) seats: Vec<Seat>,
}

/// One stage's place among the gangs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seat {
    /// The position of the first stage in its gang.
    pub(crate) leader: usize,
    /// Each of its Jobs is a gang.
    pub(crate) per_job: bool,
    /// Some stage in its gang has a quorum.
    pub(crate) beside_a_quorum: bool,
}

/// What sets one run's groups apart from another's, so that old pods never stand in for new ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) restarts: i32,
    /// The JobSet's generation when it was created or last suspended.
    pub(crate) epoch: i64,
}

/// All that follows for gangs from the spec alone.
#[derive(Clone, Debug)]
pub(crate) struct GangShape {
    pub(crate) layout: Layout,
    /// In the spec's order.
    pub(crate) needs: Vec<Needs>,
    /// The Workload and its groups, under `spec.scheduling`.
    pub(crate) workload: Vec<Wanted>,
}

/// What a stage's pods ask of a scheduler.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    /// For one pod.
    pub(crate) requests: BTreeMap<String, Quantity>,
    pub(crate) queue: Option<String>,
    pub(crate) priority_class: Option<String>,
    pub(crate) node_pool: Option<String>,
    pub(crate) names_its_scheduler: bool,
}

/// The pods of one gang that can run now.
#[derive(Clone, Debug)]
pub(crate) struct Gang {
    /// Its group's name.
    pub(crate) name: String,
    /// Never empty.
    pub(crate) parts: Vec<Part>,
}

/// One stage's share of a gang.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) stage: usize,
    /// The index of each unfinished Job, and how many pods it can run. Never empty.
    pub(crate) jobs: Vec<(i32, i32)>,
    /// How many of those Jobs are enough, if the stage has a quorum.
    pub(crate) quorum: Option<usize>,
}

impl Part {
    pub(crate) fn pods(&self) -> i64 {
        self.jobs.iter().map(|(_, pods)| i64::from(*pods)).sum()
    }

    /// The fewest pods that make up its quorum.
    pub(crate) fn pods_of_quorum(&self) -> i64 {
        let Some(quorum) = self.quorum else { return self.pods() };
        let mut sizes: Vec<i64> = self.jobs.iter().map(|(_, pods)| i64::from(*pods)).collect();
        sizes.sort_unstable();
        sizes.iter().take(quorum).sum()
    }
}

impl Gang {
    /// How many of a part's pods must be placed together.
    ///
    /// A scheduler that only counts pods could meet a quorum with halves of Jobs, or with another
    /// stage's pods. So it is given the quorum only where every pod is a whole Job of one stage.
    pub(crate) fn needed_of(&self, part: &Part, scheduler: Scheduler) -> i64 {
        let tells_jobs_apart = matches!(scheduler, Scheduler::Volcano | Scheduler::Kai);
        let pods_are_jobs = || self.parts.len() == 1 && part.jobs.iter().all(|(_, pods)| *pods == 1);
        if tells_jobs_apart || pods_are_jobs() { part.pods_of_quorum() } else { part.pods() }
    }

    /// How many pods must be placed together.
    pub(crate) fn size(&self, scheduler: Scheduler) -> i64 {
        self.parts.iter().map(|part| self.needed_of(part, scheduler)).sum()
    }
}
