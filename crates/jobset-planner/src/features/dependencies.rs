//! The gate on `dependsOn` and `InOrder`: a stage waits until every dependency has reached its status.

use jobset_api::{Reason, ReplicatedJobPhase};

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::steps::{Blocks, Prominence, Steps, Wait};

pub(crate) struct Dependencies;

impl PlannerFeature for Dependencies {
    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let behind = facts.stages.iter().filter(|stage| !stage.awaited.is_empty());
        let mut wait = Wait::silent(Blocks::Stages(behind.clone().map(|stage| stage.position).collect()));
        let waiting = behind.clone().find(|stage| stage.phase == ReplicatedJobPhase::Waiting);
        if let Some(stage) = waiting
            && !facts.spec.is_suspended()
        {
            let awaited: Vec<String> = stage.awaited.iter().map(ToString::to_string).collect();
            let note = format!("{} is waiting for {}", stage.spec.name, awaited.join(" and "));
            wait.says = Some((Reason::WaitingForDependency, note));
        }
        steps.wait(wait.shown_as(Prominence::Appended));
    }
}
