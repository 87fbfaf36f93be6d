//! `doctor`: whether an installation works, and how to mend it if it does not.
//!
//! | File | Asks |
//! |---|---|
//! | `installation` | Which controllers are deployed, and with which settings |
//! | `crd`, `leader`, `webhooks`, `permissions` | Whether each part works |
//! | `migration` | What would go wrong in taking upstream's place, or in giving it back |
//! | `probe` | Whether a supervised pod can start |

mod crd;
mod finding;
mod installation;
mod leader;
mod migration;
mod permissions;
mod probe;
mod webhooks;

use anyhow::Result;
use jobset_api::JobSet;
use kube::api::ListParams;
use serde_json::json;

use self::finding::{Finding, Verdict};
use self::installation::Deployments;
use crate::cli::{DoctorOptions, Form};
use crate::cluster::{Cluster, refusal_code};
use crate::exit::Exit;
use crate::output::{self, count};

pub(crate) async fn run(cluster: &Cluster, options: &DoctorOptions, form: &Form) -> Result<Exit> {
    // With no cluster there is nothing to find.
    cluster.client.apiserver_version().await?;
    let home = cluster.at(options.controller_namespace.as_deref().unwrap_or_default());
    let mut findings = Vec::new();
    let mut add = |check, outcome: Result<Vec<Finding>>| match outcome {
        Ok(found) => findings.extend(found.into_iter().map(|finding| finding.of(check))),
        Err(error) => findings.push(unchecked(&error).of(check)),
    };
    add("crd", crd::check(cluster).await);
    let deployments = Deployments::read(&home).await.unwrap_or_else(|error| {
        add("controller", Err(error));
        Deployments::default()
    });
    add("controller", Ok(deployments.findings()));
    add("leader", leader::check(&home, &deployments.controllers).await);
    add("webhooks", webhooks::check(cluster).await);
    let unfinished = |jobset: JobSet| jobset.terminal_state().is_none().then_some(jobset);
    let jobsets = cluster.at("").list(ListParams::default(), unfinished).await.unwrap_or_else(|error| {
        add("rollback", Ok(vec![Finding::note(format!("cannot list the JobSets: {}", output::describe(&error)))]));
        Vec::new()
    });
    for controller in deployments.controllers.iter().filter(|controller| controller.is_ours) {
        add("permissions", permissions::check(cluster, controller, &jobsets).await);
    }
    add("migration", Ok(migration::before_migrating(&deployments)));
    add("rollback", Ok(migration::before_leaving(&jobsets)));
    if options.probe {
        add("probe", probe::check(cluster, options.timeout).await);
    }

    let faults = findings.iter().filter(|finding| finding.verdict == Verdict::Fault).count();
    if form.is_data() {
        output::print_data(&json!({"faults": faults, "findings": findings}), form)?;
    } else {
        findings.iter().try_for_each(|finding| output::print(finding.text()))?;
        output::print(format!("\n{} found.", count(faults, "fault")))?;
    }
    Ok(if faults == 0 { Exit::Success } else { Exit::Error })
}

/// What the user may not look at is no fault of the installation.
fn unchecked(error: &anyhow::Error) -> Finding {
    let detail = format!("cannot be checked: {}", output::describe(error));
    if refusal_code(error) == Some(403) {
        Finding::note(detail).mended_by("run doctor as a cluster administrator, or give --controller-namespace")
    } else {
        Finding::fault(detail, "mend what the API server names, and run doctor again")
    }
}
