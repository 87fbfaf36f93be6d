//! The success policy.

use crate::facts::all::Facts;
use crate::feature::Feature;
use crate::recovery::remedy;
use crate::status::draft::Draft;
use crate::steps::Steps;

pub(crate) struct Success;

impl Feature for Success {
    fn decide(&self, facts: &Facts<'_>, _: &mut Steps) -> Option<Draft> {
        (facts.jobs.failed.is_empty() && facts.meets_success_policy()).then(|| remedy::complete(facts))
    }
}
