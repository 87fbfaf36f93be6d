//! What a JobSet's user, its queue and other tenants do.

use fastrand::Rng;
use jobset_api::{JobSet, JobTemplate, keys};
use jobset_testkit::fixtures::Edit as _;
use serde_json::{Value, json};

use crate::api_faults::scenario::{Edit, STRANGER, Scenario};
use crate::cluster::model::{Job, Model};
use crate::cluster::truth::{place_of, quorum_of};
use jobset_planner::model::companion::{Companion, Kind};
use jobset_reconciler::ObservedJob;
use jobset_testkit::fixtures::as_upstream_stores;

impl Model {
    pub(crate) fn create_jobset(&mut self, scenario: &Scenario) {
        let mut jobset = scenario.jobset.clone();
        jobset.metadata.uid = Some(self.new_uid());
        jobset.metadata.generation = Some(1);
        self.truth.begin(self.store.now.get());
        self.store_jobset(jobset, false);
    }

    pub(crate) fn edit(&mut self, edit: Edit, scenario: &Scenario, rng: &mut Rng) {
        let Some(mut jobset) = self.jobset.clone() else { return };
        match edit {
            Edit::Suspend | Edit::Resume => {}
            Edit::Reschedule => {
                edit_templates(
                    &mut jobset,
                    "/spec/template/spec/nodeSelector",
                    &json!({format!("pool-{}", rng.u8(..3)): "yes"}),
                );
            }
            Edit::Resize => {
                edit_templates(
                    &mut jobset,
                    "/spec/template/spec/containers/0/resources/requests/cpu",
                    &json!(rng.u8(1..4).to_string()),
                );
            }
            Edit::ChangeImage => {
                edit_templates(&mut jobset, "/spec/template/spec/containers/0/image", &json!(self.new_uid()));
            }
            Edit::Scale => {
                let pods = json!(rng.u8(1..4));
                edit_templates(&mut jobset, "/spec/parallelism", &pods);
                edit_templates(&mut jobset, "/spec/completions", &pods);
            }
            Edit::Replicas => self.change_replicas(&mut jobset, rng),
            Edit::RequestRestart => {
                self.truth.restarts_asked_for += 1;
                annotate(&mut jobset, keys::RESTART, self.new_uid());
            }
            Edit::Terminate => annotate(&mut jobset, keys::TERMINATE, "enough".to_owned()),
            Edit::EraseAddedStatus => {
                self.note("erased");
                self.truth.erase_records();
                jobset.status = jobset.status.as_ref().map(as_upstream_stores);
            }
            Edit::DeleteAJob | Edit::Squat => {
                let Some(name) = rng.choice(self.jobs.keys()).cloned() else { return };
                return self.take_job(&name, edit == Edit::Squat);
            }
            Edit::DeleteTheService => {
                let service = Companion::new(Kind::Service, self.key.name());
                let Some(object) = self.companions.get(&service).cloned() else { return };
                return self.store_companion(&service, object, true);
            }
            Edit::Recreate => {
                self.note("recreated");
                self.store_jobset(jobset, true);
                return self.create_jobset(scenario);
            }
        }
        if matches!(edit, Edit::Suspend | Edit::Resume | Edit::Reschedule | Edit::Resize | Edit::ChangeImage) {
            jobset.spec.suspend = Some(edit != Edit::Resume);
            let running = self.jobs.values().filter(|job| !job.view.suspended && edit != Edit::Resume);
            self.truth.told_to_stop.extend(running.map(|job| job.view.uid.clone()));
        }
        if self.jobset.as_ref().is_some_and(|before| before.spec != jobset.spec) {
            jobset.metadata.generation = jobset.metadata.generation.map(|generation| generation + 1);
        }
        self.store_jobset(jobset, false);
    }

    /// Only as admission allows.
    fn change_replicas(&mut self, jobset: &mut JobSet, rng: &mut Rng) {
        let by_restart = jobset.annotation(keys::ON_SCALE) == Some("Restart");
        if jobset.terminal_state().is_some() {
            return;
        }
        let count = jobset.spec.replicated_jobs.len();
        let stage = &mut jobset.spec.replicated_jobs[if by_restart { rng.usize(..count) } else { count - 1 }];
        stage.replicas = rng.i32(quorum_of(stage).unwrap_or(1)..6);
        self.truth.restarts_asked_for += u32::from(by_restart);
        let is_surplus = |name: &str| {
            let (stage, index) = place_of(jobset, name);
            index >= stage.replicas
        };
        let surplus = self.jobs.values().filter(|job| is_surplus(&job.view.name));
        self.truth.surplus_uids.extend(surplus.map(|job| job.view.uid.clone()));
        for ((.., name), facts) in &mut self.truth.runs {
            facts.was_surplus |= is_surplus(name);
        }
    }

    pub(crate) fn take_job(&mut self, name: &str, squat: bool) {
        let Some((name, job)) = self.jobs.remove_entry(name) else { return };
        let json =
            serde_json::from_slice::<Value>(&job.json).unwrap().with("/metadata/ownerReferences/0/uid", STRANGER);
        self.store_job(job, true);
        if squat {
            self.note("squatted");
            let view =
                ObservedJob { name, uid: self.new_uid().into(), owner_uid: STRANGER.into(), ..ObservedJob::default() };
            self.store_job(Job { view, json: json.to_string().into() }, false);
        }
    }
}

fn edit_templates(jobset: &mut JobSet, pointer: &str, value: &Value) {
    for stage in &mut jobset.spec.replicated_jobs {
        stage.template = JobTemplate::from_json(&stage.template.to_json().with(pointer, value.clone()));
    }
}

fn annotate(jobset: &mut JobSet, key: &str, value: String) {
    jobset.metadata.annotations.get_or_insert_default().insert(key.to_owned(), value);
}
