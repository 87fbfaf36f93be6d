//! The gate on `dependsOn` and `InOrder`: a stage waits until every dependency has reached its status.

use jobset_api::{Reason, ReplicatedJobPhase};

use crate::plan::facts::all::Facts;
pub use crate::plan::facts::stage::dependency_reached_status;
use crate::plan::hold::holds::{Blocks, Hold, Voice};

pub(crate) fn hold(facts: &Facts<'_>) -> Vec<Hold> {
    let behind = facts.stages.iter().filter(|stage| !stage.awaited.is_empty());
    let mut hold = Hold::silent(Blocks::Stages(behind.clone().map(|stage| stage.position).collect()));
    let waiting = behind.clone().find(|stage| stage.phase == ReplicatedJobPhase::Waiting);
    if let Some(stage) = waiting
        && !facts.spec.is_suspended()
    {
        let awaited: Vec<String> = stage.awaited.iter().map(ToString::to_string).collect();
        let note = format!("{} is waiting for {}", stage.spec.name, awaited.join(" and "));
        hold.says = Some((Reason::WaitingForDependency, note));
    }
    vec![hold.voiced(Voice::Aside)]
}
