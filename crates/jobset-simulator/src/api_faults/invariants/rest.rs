//! What must hold once the controller has nothing left to do.

use jobset_api::keys;
use serde_json::Value;

use crate::cluster::model::Model;
use crate::cluster::truth::place_of;
use jobset_planner::model::job::JobState;

impl Model {
    pub(crate) fn check_at_rest(&mut self) {
        let Some(jobset) = &self.jobset else { return };
        let own = self.jobs.values().filter(|job| *job.view.owner_uid == *self.jobset_uid());
        let running: Vec<_> = own.filter(|job| job.view.state == JobState::Unfinished && !job.view.suspended).collect();
        let should_run = jobset.terminal_state().is_none() && !jobset.spec.is_suspended();
        let has_groups = self.companions.keys().any(|companion| companion.kind.is_for_gangs());
        let has_old_template = running.iter().any(|job| {
            let container = |template: &Value| template["spec"]["template"]["spec"]["containers"][0]["image"].clone();
            let selector = |template: &Value| template["spec"]["template"]["spec"]["nodeSelector"].clone();
            let made = serde_json::from_slice(&job.json).unwrap();
            let wanted = place_of(jobset, &job.view.name).0.template.to_json();
            selector(&made) != selector(&wanted)
                || (jobset.annotation(keys::SUSPEND_POLICY).is_some() && container(&made) != container(&wanted))
        });
        let is_running = !running.is_empty();
        self.truth.require(is_running || !should_run, "it neither runs nor has ended, and nothing more will be done");
        self.truth.require(should_run || !is_running, "a Job is still running after a suspension or the end");
        self.truth.require(should_run || !has_groups, "a group has outlived its pods' right to run");
        self.truth.require(!has_old_template, "a Job of an old template has survived a resume");
    }
}
