//! `jobset-rs/healthy-after`: giving back the charged restarts of a JobSet that has run for long enough.

use crate::facts::all::Facts;
use crate::feature::PlannerFeature;
use crate::model::plan::Event;
use crate::recovery::history;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct Refund;

impl PlannerFeature for Refund {
    fn decide(&self, facts: &Facts<'_>, steps: &mut Steps) -> Option<Draft> {
        let charged = facts.status.charged_restarts();
        let span = facts.resolved.options.healthy_after.filter(|_| charged > 0)?;
        let is_due = steps.has_reached(history::healthy_at(facts, span)?, facts.now);
        if !is_due {
            return None;
        }
        let mut draft = Draft::new(facts);
        let note = format!("it has run for long enough, so its charged restarts ({charged}) are refunded");
        draft.events.push(Event::normal("RestartsRefunded", note));
        draft.status.restarts_count_towards_max = 0;
        draft.recovery().in_place_restarts = 0;
        for counts in &mut draft.status.replicated_jobs_status {
            counts.job_restarts_count_towards_max.clear();
            counts.charged_restarts = 0;
        }
        Some(draft)
    }
}
