//! Gangs: pods that are placed together or not at all.

use std::collections::BTreeMap;

use jobset_syntax::grouper::GroupSettings;
use jobset_syntax::quantity::Quantity;

use crate::model::companion::{Kind, Wanted};

/// Whose groups a JobSet gets. A Job's annotation stores the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
pub enum Scheduler {
    Volcano,
    Coscheduling,
    #[strum(serialize = "KAI")]
    Kai,
    /// Kubernetes' own PodGroups, asked for by annotation.
    Native,
    /// The same under a Workload, asked for by `spec.scheduling`.
    Workload,
}

impl Scheduler {
    pub fn group_kind(self) -> Kind {
        match self {
            Self::Volcano => Kind::VolcanoGroup,
            Self::Coscheduling => Kind::CoschedulingGroup,
            Self::Kai => Kind::KaiGroup,
            Self::Native | Self::Workload => Kind::NativeGroup,
        }
    }

    /// Whether pods name their group in a label or an annotation, which a resume can change.
    pub fn can_regroup(self) -> bool {
        !matches!(self, Self::Native | Self::Workload)
    }
}

/// The group that a Job's pods name. Under a Workload, `group` is the name of its template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupMembership {
    pub scheduler: Scheduler,
    pub group: String,
}

impl GroupMembership {
    pub fn parse(text: &str) -> Option<Self> {
        let (word, group) = text.split_once('/')?;
        let scheduler = word.parse().ok()?;
        Some(Self { scheduler, group: group.to_owned() })
    }

    /// The epoch with which the group's name ends.
    pub fn epoch(&self) -> Option<i64> {
        if self.scheduler.can_regroup() { self.group.rsplit_once('-')?.1.parse().ok() } else { None }
    }
}

impl std::fmt::Display for GroupMembership {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.scheduler, self.group)
    }
}

/// Who is in which gang.
#[derive(Clone, Debug)]
pub struct Layout {
    pub scheduler: Scheduler,
    /// The JobSet asks for it, rather than the controller's default.
    pub is_own_choice: bool,
    /// In the spec's order.
    pub stages: Vec<StageLayout>,
}

/// One stage's place among the gangs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StageLayout {
    /// The position of the first stage in its gang.
    pub leader: usize,
    /// Each of its Jobs is a gang.
    pub per_job: bool,
    /// Its gang's group tells the stages apart, because one has a quorum or a topology of its own.
    pub has_sub_groups: bool,
    /// Each of its Jobs is a subgroup.
    pub has_job_groups: bool,
    /// What the names of its gang's groups begin with.
    pub name_prefix: String,
}

/// What sets one run's groups apart from another's, so that old pods never stand in for new ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub restarts: i32,
    /// The JobSet's generation when it was created or last suspended.
    pub epoch: i64,
}

/// All that follows for gangs from the spec alone.
#[derive(Clone, Debug)]
pub struct ResolvedGangs {
    pub layout: Layout,
    /// In the spec's order.
    pub needs: Vec<Needs>,
    /// The Workload and its groups, under `spec.scheduling`.
    pub workload: Vec<Wanted>,
    /// The names of those groups whose size the JobSet leaves to us.
    pub shrinking: Vec<String>,
}

/// What a stage's pods ask of a scheduler.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// For one pod.
    pub requests: BTreeMap<String, Quantity>,
    pub settings: GroupSettings,
    pub names_its_scheduler: bool,
}

/// The pods of one gang that can run now.
#[derive(Clone, Debug)]
pub struct Gang {
    /// Its group's name.
    pub name: String,
    /// Never empty.
    pub parts: Vec<Part>,
}

/// One stage's share of a gang.
#[derive(Clone, Debug)]
pub struct Part {
    pub stage: usize,
    /// The index of each unfinished Job, and how many pods it can run. Never empty.
    pub jobs: Vec<(i32, i32)>,
    /// How many of those Jobs are enough, if the stage has a quorum.
    pub quorum: Option<usize>,
}

impl Part {
    pub fn pods(&self) -> i64 {
        self.jobs.iter().map(|(_, pods)| i64::from(*pods)).sum()
    }

    /// The fewest pods that make up its quorum.
    pub fn pods_of_quorum(&self) -> i64 {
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
    pub fn needed_of(&self, part: &Part, scheduler: Scheduler) -> i64 {
        let tells_jobs_apart = matches!(scheduler, Scheduler::Volcano | Scheduler::Kai);
        let pods_are_jobs = || self.parts.len() == 1 && part.jobs.iter().all(|(_, pods)| *pods == 1);
        if tells_jobs_apart || pods_are_jobs() { part.pods_of_quorum() } else { part.pods() }
    }

    /// How many pods must be placed together.
    pub fn size(&self, scheduler: Scheduler) -> i64 {
        self.parts.iter().map(|part| self.needed_of(part, scheduler)).sum()
    }
}
