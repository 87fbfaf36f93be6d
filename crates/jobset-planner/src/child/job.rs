//! A Job.

use jobset_api::{JobSet, keys};
use jobset_syntax::json::{append, object_at};
use jobset_syntax::pod::mounts;
use serde_json::{Map, Value, json};

use crate::child::identity::Identity;
use crate::child::{claim, gang, object, scheduling_fields, service, template_digest};
use crate::model::gang::{GroupMembership, Layout};
use crate::model::resolved::{ResolvedSpec, ResolvedStage};
use crate::settings::Settings;

/// How many of the JobSet's restarts had been charged, where that is not all of them. With the
/// restart attempt, it lets a status that was lost be rebuilt.
pub const CHARGED_RESTARTS: &str = "jobset-rs/charged-restarts";

/// Makes the Jobs of one stage, for the attempt in the JobSet's status.
pub struct JobRenderer<'a> {
    pub(crate) jobset: &'a JobSet,
    pub(crate) settings: &'a Settings,
    /// A position in `replicatedJobs`.
    pub(crate) stage: usize,
    pub(crate) resolved: &'a ResolvedStage,
    pub(crate) layout: Option<&'a Layout>,
}

impl<'a> JobRenderer<'a> {
    pub fn of(jobset: &'a JobSet, resolved: &'a ResolvedSpec, stage: usize, settings: &'a Settings) -> Option<Self> {
        let layout = resolved.gangs.as_ref().map(|gangs| &gangs.layout);
        Some(Self { jobset, settings, stage, resolved: resolved.stages.get(stage)?, layout })
    }

    /// Without what the features add.
    pub(crate) fn job(&self, index: i32) -> Value {
        let Self { jobset, stage, .. } = *self;
        let replicated_job = &jobset.spec.replicated_jobs[stage];
        let template = replicated_job.template.to_json();
        let identity = Identity::of(jobset, stage, index, &template, self.settings);
        let mut job =
            object::from_template(jobset, "batch/v1", "Job", &jobset.job_name(&replicated_job.name, index), template);
        object::set_owner(&mut job, jobset);
        identity.mark(&mut job);
        self.add_records(object_at(&mut job, &["metadata", "annotations"]));
        object_at(&mut job, &["spec"]).insert("suspend".to_owned(), jobset.spec.is_suspended().into());
        add_defaults(&mut job);
        self.mark_group(&mut job, index);

        let pod = &mut job["spec"]["template"];
        identity.mark(pod);
        if service::is_wanted(jobset) {
            pod["spec"]["subdomain"] = jobset.subdomain().into();
        }
        if !identity.node_selector.is_empty() {
            object_at(pod, &["spec", "nodeSelector"]).extend(identity.node_selector);
            let toleration = json!({"key": keys::NO_SCHEDULE_TAINT, "operator": "Exists", "effect": "NoSchedule"});
            append(object_at(pod, &["spec"]), "tolerations", toleration);
        }
        if let Some(layout) = self.layout {
            gang::any::choose_scheduler(pod, layout.scheduler);
        }
        add_claims(pod, jobset);
        job
    }

    /// The group that a Job made or resumed now names.
    pub fn membership(&self, index: i32) -> Option<GroupMembership> {
        let run = gang::layout::run_of(self.jobset);
        Some(gang::layout::membership(self.jobset, self.layout?, run, self.stage, index))
    }

    pub(crate) fn mark_group(&self, job: &mut Value, index: i32) {
        if let Some(layout) = self.layout {
            gang::any::mark(job, self.jobset, layout, self.stage, index);
        }
    }

    fn add_records(&self, annotations: &mut Map<String, Value>) {
        annotations.insert(scheduling_fields::ANNOTATION.to_owned(), json!(self.resolved.scheduling_record));
        annotations.insert(template_digest::ANNOTATION.to_owned(), json!(self.resolved.digest_record));
        if let Some(status) = &self.jobset.status
            && status.restarts_count_towards_max != status.restarts
        {
            annotations.insert(CHARGED_RESTARTS.to_owned(), status.restarts_count_towards_max.to_string().into());
        }
    }
}

/// The documented defaults, for a cluster in which no webhook has filled them in.
fn add_defaults(job: &mut Value) {
    for (path, field, default) in
        [(&["spec"][..], "completionMode", "Indexed"), (&["spec", "template", "spec"], "restartPolicy", "OnFailure")]
    {
        let value = object_at(job, path).entry(field).or_insert(Value::Null);
        if jobset_syntax::json::text(value).is_empty() {
            *value = default.into();
        }
    }
}

fn add_claims(pod: &mut Value, jobset: &JobSet) {
    for volume in claim::volumes(jobset) {
        if mounts(&pod["spec"], &volume) {
            let volume = json!({"name": volume, "persistentVolumeClaim": {"claimName": jobset.claim_name(&volume)}});
            append(object_at(pod, &["spec"]), "volumes", volume);
        }
    }
}
