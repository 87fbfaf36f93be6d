//! Gangs: `jobset-rs/gang-scheduler`, `jobset-rs/gang` and `spec.scheduling`. `child::gang` spells the groups.

pub(crate) mod fit;
mod groups;
mod old_groups;
mod sizes;
mod unplaced;

use jobset_syntax::grouper::native_mismatch;
use serde_json::Value;

use crate::child::gang::{any, layout};
use crate::facts::all::Facts;
use crate::feature::{PlannerFeature, Source};
use crate::model::companion::Kind;
use crate::model::gang::{Layout, Run, StageLayout};
use crate::model::resolved::ResolvedSpec;
use crate::status::draft::Draft;
use crate::steps::{Blocks, Steps, Wait};

pub(crate) struct Gangs;

impl PlannerFeature for Gangs {
    fn resolve(&self, source: &Source<'_>, resolved: &mut ResolvedSpec) {
        let Source { jobset, templates, settings } = *source;
        match layout::of(jobset, templates, resolved, settings) {
            Ok(None) => {}
            Ok(Some(layout)) => {
                resolved.unusable.extend(why_it_cannot_be_placed(&layout, templates));
                resolved.gangs = Some(Box::new(any::resolve(jobset, templates, layout, &resolved.stages)));
            }
            Err(why) => resolved.unusable.push(why),
        }
    }

    fn plan(&self, facts: &Facts<'_>, steps: &mut Steps) {
        let Some(resolved) = &facts.resolved.gangs else {
            return old_groups::plan(facts, &sizes::Due::default(), steps);
        };
        // Groups are named for the epoch, so it is stored before one is made.
        if epoch(facts).is_some_and(|epoch| facts.recovery().and_then(|recovery| recovery.gang_epoch) != Some(epoch)) {
            steps.wait(Wait::silent(Blocks::Everything));
        }
        let due = sizes::due(facts, run(facts), steps.is_paused());
        groups::plan(facts, resolved.layout.scheduler, &due, steps);
        unplaced::plan(facts, resolved.layout.scheduler, &due.gangs, steps);
        old_groups::plan(facts, &due, steps);
    }

    fn record(&self, facts: &Facts<'_>, _: &Steps, draft: &mut Draft) {
        draft.recovery().gang_epoch = epoch(facts);
    }
}

fn run(facts: &Facts<'_>) -> Run {
    fit::run(facts.jobset, facts.status, facts.observed)
}

/// What `status.recovery.gangEpoch` should be.
fn epoch(facts: &Facts<'_>) -> Option<i64> {
    facts.resolved.gangs.as_ref()?.layout.scheduler.can_regroup().then(|| run(facts).epoch)
}

/// Admission refuses this, but it may be off.
fn why_it_cannot_be_placed(layout: &Layout, templates: &[Value]) -> Option<String> {
    if layout.scheduler.group_kind() != Kind::NativeGroup {
        return None;
    }
    let pod_spec = |stage: usize| &templates[stage]["spec"]["template"]["spec"];
    let mismatch = |(stage, stage_layout): (usize, &StageLayout)| {
        native_mismatch([pod_spec(stage_layout.leader), pod_spec(stage)])
    };
    let field = layout.stages.iter().enumerate().find_map(mismatch)?;
    Some(format!("a gang can never be placed, because its pods differ in {field}"))
}
