//! A world that has another number of pods than its workers were told of.

use jobset_api::CauseKind;

use crate::facts::all::Facts;
use crate::facts::workers::World;
use crate::feature::PlannerFeature;
use crate::model::incident::{Cure, Incident};
use crate::steps::Steps;

pub(crate) struct Resized;

impl PlannerFeature for Resized {
    fn detect(&self, facts: &Facts<'_>, _: &mut Steps) -> Vec<Incident> {
        let incident = |world: &World<'_>| {
            let before = world.outgrown_size.filter(|_| facts.workers_should_run())?;
            let job = facts.workers.jobs_of(world).next()?;
            let message = format!("the run went from {before} to {} pods", job.stage.world_size);
            Some(Incident {
                site: job.site_of_its_world(),
                cure: Cure::NewProcesses,
                ..Incident::request(CauseKind::Scaled, message)
            })
        };
        facts.workers.worlds.iter().filter_map(incident).collect()
    }
}
