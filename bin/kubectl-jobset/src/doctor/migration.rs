//! What would go wrong in taking upstream's place, and in giving it back.

use jobset_agent_core::launchers::{self, Launcher};
use jobset_api::options::PREFIX;
use jobset_api::{FeatureGates, JobSet, keys};
use jobset_syntax::json::{fields, items, text};
use jobset_syntax::{go, pod};
use kube::ResourceExt;

use super::finding::{Finding, some_of};
use super::installation::{Controller, Deployments};

pub(super) fn before_migrating(deployments: &Deployments) -> Vec<Finding> {
    let mut findings = Vec::new();
    for controller in &deployments.controllers {
        let name = &controller.name;
        for gate in unknown_gates(controller) {
            let detail =
                format!("{name} has the feature gate {gate} on, which jobset-rs lacks and will not start with");
            findings.push(Finding::fault(detail, "see that no JobSet needs it, and turn it off"));
        }
        if deployments.trainers.contains(&controller.origin) {
            findings.push(match &controller.origin.release {
                Some(release) => Finding::fault(
                    format!("{name} belongs to Kubeflow Trainer's Helm release {release}, whose next upgrade puts upstream back"),
                    "upgrade that release with --set jobset.install=false, and install jobset-rs as a release of its own",
                ),
                None => Finding::note(format!("{name} is beside Kubeflow Trainer, whose manifests bring upstream with them"))
                    .mended_by("take third-party/jobset out of Trainer's kustomization"),
            });
        }
    }
    findings
}

fn unknown_gates(controller: &Controller) -> Vec<String> {
    let of_file =
        fields(&controller.configuration["featureGates"]).filter(|(_, on)| **on == true).map(|(name, _)| name.as_str());
    let settings = controller.flag("feature-gates").into_iter().flat_map(|list| list.split(','));
    let of_flags =
        settings.filter_map(|setting| setting.split_once('=')).filter(|(_, on)| go::boolean(on.trim()) == Ok(true));
    let on = of_file.chain(of_flags.map(|(name, _)| name.trim()));
    on.filter(|name| FeatureGates::default().with_named(name, true).is_err()).map(str::to_owned).collect()
}

/// None of these is a fault, for as long as jobset-rs stays.
pub(super) fn before_leaving(unfinished: &[JobSet]) -> Vec<Finding> {
    type Test = fn(&JobSet) -> bool;
    let kinds: [(Test, &str, &str); 4] = [
        (has_options, "rely on options that upstream ignores", "before a rollback or an uninstall, let them end"),
        (
            is_supervised,
            "are supervised, and the pods that upstream makes would have no agent",
            "before a rollback, let them end or suspend them",
        ),
        (
            has_bare_torchrun,
            "start torchrun with no flags for its peers, so after a restart by upstream each pod would train alone",
            "before a rollback, suspend them, and give torchrun --nnodes, --node-rank and --master-addr",
        ),
        (
            |jobset| jobset.status.iter().flat_map(|status| &status.recovery).any(|it| it.uses_disruption_budget),
            "may have a PodDisruptionBudget that only jobset-rs opens",
            "after an uninstall, run `kubectl delete pdb -A -l jobset.sigs.k8s.io/jobset-name`",
        ),
    ];
    let of_kind = |(applies, what, remedy): (Test, &str, &str)| {
        let name = |jobset: &JobSet| format!("{}/{}", jobset.namespace().unwrap_or_default(), jobset.name());
        let names: Vec<String> = unfinished.iter().filter(|jobset| applies(jobset)).map(name).collect();
        (!names.is_empty())
            .then(|| Finding::note(format!("these JobSets {what}: {}", some_of(&names))).mended_by(remedy))
    };
    kinds.into_iter().filter_map(of_kind).collect()
}

fn has_options(jobset: &JobSet) -> bool {
    jobset.annotations().keys().any(|key| key.starts_with(PREFIX))
        || jobset.spec.replicated_jobs.iter().any(|stage| stage.template.as_str().contains(PREFIX))
        || jobset.status.iter().flat_map(|status| &status.recovery).any(|recovery| !recovery.default_options.is_empty())
}

fn is_supervised(jobset: &JobSet) -> bool {
    jobset.annotation(keys::SUPERVISE).is_some_and(|stages| stages != "None")
}

fn has_bare_torchrun(jobset: &JobSet) -> bool {
    let mut stages =
        jobset.spec.replicated_jobs.iter().filter(|stage| !stage.template.as_str().to_lowercase().contains("nnodes"));
    is_supervised(jobset)
        && stages.any(|stage| {
            let template = stage.template.to_json();
            pod::containers(&template["spec"]["template"]["spec"]).any(|container| {
                let words: Vec<&str> =
                    items(&container["command"]).iter().chain(items(&container["args"])).map(text).collect();
                launchers::find(&words.join(" ")).contains(&Launcher::Torchrun)
            })
        })
}
