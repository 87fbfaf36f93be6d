//! The JobSet that a TrainJob becomes.

use jobset_api::{Config, DependsOnStatus, JobSet, JobTemplate, ReplicatedJob};
use k8s_openapi::api::batch::v1::JobTemplateSpec;
use k8s_openapi::api::core::v1::EnvVar;
use kube::{Resource, ResourceExt};

use crate::{MANAGER, RuntimeSpec, TrainJob};

/// The error says what is wrong with the runtime's templates.
pub(crate) fn build(trainjob: &TrainJob, runtime: &RuntimeSpec) -> Result<JobSet, String> {
    let spec = &trainjob.spec;
    let typed = |name: &str, template: &JobTemplate| {
        template.read::<JobTemplateSpec>().map_err(|error| format!("{name}: {error}"))
    };
    let mut builder = JobSet::builder(trainjob.name_any())
        .managed_by(MANAGER)
        .suspend(spec.suspend)
        .max_restarts(runtime.max_restarts.into());

    let mut trainer = typed("trainer", &runtime.trainer)?;
    if let Some((job, nodes)) = trainer.spec.as_mut().zip(spec.num_nodes) {
        job.parallelism = Some(nodes.into());
        job.completions = Some(nodes.into());
    }
    let mut trainer = ReplicatedJob::new("trainer", trainer);
    let initializers = [
        ("dataset-initializer", &runtime.dataset_initializer, &spec.dataset_uri),
        ("model-initializer", &runtime.model_initializer, &spec.model_uri),
    ];
    for (name, template, uri) in initializers {
        let Some(template) = template else { continue };
        let mut template = typed(name, template)?;
        if let Some(uri) = uri {
            set_storage_uri(&mut template, uri);
        }
        builder = builder.replicated_job(ReplicatedJob::new(name, template));
        trainer = trainer.depending_on(name, DependsOnStatus::DependencyComplete);
    }
    let mut jobset = builder.replicated_job(trainer).build();
    jobset.metadata.owner_references = trainjob.controller_owner_ref(&()).map(|owner| vec![owner]);

    // This operator serves no webhook, so it makes admission's calls itself.
    jobset_webhook::apply_defaults(&mut jobset);
    let errors = jobset_webhook::validate(&jobset, None, Config::default()).errors;
    if errors.is_empty() {
        Ok(jobset)
    } else {
        Err(errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
    }
}

fn set_storage_uri(template: &mut JobTemplateSpec, uri: &str) {
    let pods = template.spec.iter_mut().flat_map(|job| &mut job.template.spec);
    for container in pods.flat_map(|pod| &mut pod.containers) {
        let variables = container.env.get_or_insert_default();
        variables.retain(|variable| variable.name != "STORAGE_URI");
        variables.push(EnvVar { name: "STORAGE_URI".to_owned(), value: Some(uri.to_owned()), value_from: None });
    }
}
