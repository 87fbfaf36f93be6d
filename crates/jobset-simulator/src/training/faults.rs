//! What each fault does to a run, and how many restarts it may be charged.

use std::sync::Arc;

use jobset_api::{CauseKind, keys};
use jobset_reconciler::ObservedPod;
use jobset_testkit::fixtures::Edit;
use serde_json::Value;

use super::kubelet::{Phase, trouble_of};
use super::nodes::Outage;
use super::state::Run;
use super::workload::{Fault, GENERATORS, Kind, TRAINER};

impl Run<'_> {
    pub(super) fn inflict(&mut self, fault @ Fault { kind, victim }: Fault) {
        self.changed_at = self.now;
        let Some(pod) = self.pick(victim) else { return };
        self.controller.record(self.now, || format!("{kind:?}, with {}", pod.name));
        self.record.faults += 1;
        self.record.charges_due += i64::from(self.can_be_charged(kind, &pod));
        let (node, now) = (pod.node.clone().unwrap(), self.now);
        let sandbox = self.kubelets.sandboxes.get_mut(&pod.name).unwrap();
        let process = sandbox.container.process.as_mut().unwrap();
        match kind {
            Kind::Crash | Kind::PoisonedPod => {
                process.exit_by(now, 1);
                sandbox.container.is_poisoned |= kind == Kind::PoisonedPod;
            }
            Kind::OutOfMemory => sandbox.phase = Phase::OutOfMemory,
            Kind::Hang => self.programs.hang(process),
            Kind::Drain => self.evict(|each| each.uid == pod.uid),
            Kind::DrainMostOfAJob => {
                let first_evicted = self.model.jobs[&pod.job_name].view.parallelism.map(|pods| i32::from(pods > 1));
                self.evict(|each| each.job_uid == pod.job_uid && each.completion_index >= first_evicted);
            }
            Kind::Shutdown => sandbox.phase = Phase::NodeShutsDown,
            Kind::Mark => self.kubelets.nodes.mark(&node, &self.model),
            Kind::DeadNode | Kind::Reboot | Kind::CutNode => {
                let until = now.saturating_add(fault.outage().unwrap());
                let outage = Outage { since: now, until, is_a_cut: kind == Kind::CutNode };
                process.is_cut_off = true;
                if !outage.is_a_cut {
                    self.programs.lose_without_a_word(process, now);
                    sandbox.container.process = None;
                }
                sandbox.phase = Phase::NodeIsSilent(outage);
                self.kubelets.nodes.silence(&node, outage, &self.model);
            }
            Kind::Suspension => self.edit(|jobset| jobset.with("/spec/suspend", true)),
            _ if self.options.is_twin => {}
            Kind::Restart => self.annotate(keys::RESTART, &format!("{now:?}")),
            Kind::Terminate => self.annotate(keys::TERMINATE, "enough"),
            Kind::Edit | Kind::Scale | Kind::Resize => self.change_stage(kind, pod.job_name.split('-').nth(1).unwrap()),
        }
    }

    /// The pods are in the order of their names, so a run and its twin pick the same.
    fn pick(&self, number: usize) -> Option<ObservedPod> {
        let running = self.kubelets.sandboxes.iter().filter(|(_, sandbox)| {
            let process = sandbox.container.process.as_ref();
            sandbox.phase == Phase::Running && process.is_some_and(|each| each.group.is_some() && each.exit.is_none())
        });
        let names: Vec<&Arc<str>> = running.map(|(name, _)| name).collect();
        self.model.pods.get(names[number.checked_rem(names.len())?]).cloned()
    }

    fn can_be_charged(&self, kind: Kind, pod: &ObservedPod) -> bool {
        let is_supervised = self.model.jobs[&pod.job_name].view.is_supervised;
        match kind {
            Kind::Crash | Kind::PoisonedPod | Kind::OutOfMemory | Kind::Hang => true,
            // With no agent to miss, the peers that time out are charged until the node is known to be lost.
            Kind::DeadNode | Kind::Reboot => !(is_supervised && self.options.excuses_disruptions()),
            // A pod takes with it the evidence of why it went.
            Kind::CutNode | Kind::Drain | Kind::DrainMostOfAJob | Kind::Shutdown => !self.options.excuses_disruptions(),
            _ => false,
        }
    }

    pub(super) fn evict(&mut self, is_evicted: impl Fn(&ObservedPod) -> bool) {
        let pods = self.model.pods.values().filter(|pod| pod.deletion.is_none() && is_evicted(pod));
        for mut pod in pods.cloned().collect::<Vec<_>>() {
            let eviction = (!pod.has_ended()).then(|| trouble_of(CauseKind::Evicted, self.now));
            pod.troubles = eviction.into_iter().chain(pod.troubles).collect();
            self.model.delete_pod(pod);
        }
    }

    /// Admission would refuse these changes without their options.
    fn change_stage(&mut self, kind: Kind, name: &str) {
        let position = self.jobset().spec.replicated_jobs.iter().position(|stage| stage.name == name).unwrap();
        let stage = format!("/spec/replicatedJobs/{position}");
        let replicas = self.jobset().spec.replicated_jobs[position].replicas;
        let pods = self.pods_of_stage(name) / usize::try_from(replicas).unwrap();
        let on_scale = self.options.get(keys::ON_SCALE);
        let can_grow = on_scale == Some("Restart") || name == GENERATORS || self.options.supervises(TRAINER);
        let more_nodes = match kind {
            Kind::Edit if self.options.get(keys::ON_EDIT).is_some() => {
                let (field, image) =
                    (format!("{stage}/template/spec/template/spec/containers/0/image"), format!("v{:?}", self.now));
                return self.edit(|jobset| jobset.with(&field, image));
            }
            Kind::Scale if on_scale.is_some() && can_grow => {
                self.edit(|jobset| jobset.with(&format!("{stage}/replicas"), replicas + 1));
                pods
            }
            Kind::Resize if name == TRAINER && self.options.supervises(TRAINER) => {
                let fields = ["parallelism", "completions"].map(|field| format!("{stage}/template/spec/{field}"));
                self.edit(|jobset| fields.iter().fold(jobset, |jobset, field| jobset.with(field, pods + 1)));
                // Enough for one more Job of the new size too.
                usize::try_from(replicas).unwrap() + 1
            }
            _ => return,
        };
        (0..more_nodes).for_each(|_| self.kubelets.nodes.add(&self.model));
    }

    fn annotate(&mut self, key: &'static str, value: &str) {
        self.keys.insert(key);
        self.edit(|jobset| jobset.annotated(key, value));
    }

    pub(super) fn edit(&mut self, change: impl FnOnce(Value) -> Value) {
        let generation = self.jobset().metadata.generation.unwrap() + 1;
        let edited = change(serde_json::to_value(self.jobset()).unwrap()).with("/metadata/generation", generation);
        self.model.store_jobset(serde_json::from_value(edited).unwrap(), false);
        self.changed_at = self.now;
    }
}
