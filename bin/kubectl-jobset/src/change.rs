//! `suspend`, `resume`, `restart` and `terminate`.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::StreamExt;
use jobset_api::wait::WaitError;
use jobset_api::{JobSet, Phase, keys};
use jobset_syntax::queue::KUEUE_LABEL;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::cli::DryRun;
use crate::exit::Exit;
use crate::explain::options;
use crate::output::{self, safe};
use crate::targets::{self, AT_ONCE, Selection, Target};
use crate::{owner, wait};

/// How long a controller may take to end a JobSet, and how much longer for each further one.
const TIME_LIMIT: Duration = Duration::from_secs(15);
const TIME_LIMIT_FOR_EACH: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb<'a> {
    Suspend,
    Resume,
    Restart {
        at_once: bool,
    },
    /// With the reason.
    Terminate(&'a str),
}

impl Verb<'_> {
    fn patch(self) -> Value {
        let annotation = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
        match self {
            Self::Suspend | Self::Resume => json!({"spec": {"suspend": self == Self::Suspend}}),
            Self::Restart { at_once: false } => annotation(keys::RESTART, &Timestamp::now().to_string()),
            Self::Restart { at_once: true } => {
                annotation(keys::RESTART, &format!("{} {}", keys::RESTART_NOW, Timestamp::now()))
            }
            Self::Terminate(reason) => annotation(keys::TERMINATE, reason),
        }
    }

    fn participle(self) -> &'static str {
        match self {
            Self::Suspend => "suspended",
            Self::Resume => "resumed",
            Self::Restart { .. } => "restarted",
            Self::Terminate(_) => "terminated",
        }
    }

    /// Why it would have no effect.
    fn objection(self, jobset: &JobSet) -> Option<String> {
        match jobset.terminal_state() {
            Some(state) => Some(format!("has already ended as {state}")),
            None if matches!(self, Self::Restart { .. }) && jobset.spec.is_suspended() => {
                Some("is suspended, so nothing is running".to_owned())
            }
            None => None,
        }
    }
}

pub(crate) async fn run(mut selection: Selection, verb: Verb<'_>, dry_run: DryRun) -> Result<Exit> {
    if selection.is_sweep {
        let before = selection.targets.len();
        selection.targets.retain(|target| verb.objection(&target.jobset).is_none());
        if selection.targets.len() < before {
            eprintln!("Passing over {} that would not change.", before - selection.targets.len());
        }
    }
    let awaits_the_end = matches!(verb, Verb::Terminate(_)) && dry_run == DryRun::None;
    let mut exit = selection.exit;
    let mut ending = Vec::new();
    let change = async |target: Target| {
        send(&target, verb, dry_run).await?;
        anyhow::Ok(target)
    };
    // All are changed before anything is printed, so that a closed output cannot leave half of them.
    for outcome in futures::stream::iter(selection.targets).map(change).buffered(AT_ONCE).collect::<Vec<_>>().await {
        match outcome {
            Ok(target) if awaits_the_end => ending.push(target),
            Ok(target) => output::print(format!("{} {}{}", target.title, verb.participle(), dry_run.suffix()))?,
            Err(error) => exit = targets::report(error)?,
        }
    }
    Ok(exit.max(await_ends(&ending).await?))
}

async fn send(target: &Target, verb: Verb<'_>, dry_run: DryRun) -> Result<()> {
    let Target { home, jobset, title } = target;
    if let Some(objection) = verb.objection(jobset) {
        bail!("{} {objection}", title.trim_start_matches("jobset/"));
    }
    if dry_run != DryRun::Client {
        let mut patch = verb.patch();
        patch["metadata"]["uid"] = json!(jobset.metadata.uid);
        let params = PatchParams { dry_run: dry_run == DryRun::Server, ..PatchParams::default() };
        let request = home.requests::<JobSet>().patch(jobset.name(), &params, &Patch::Merge(patch))?;
        let answer = home.send(request).await.and_then(crate::cluster::Answer::object);
        answer.with_context(|| format!("cannot change {title}"))?;
    }
    if matches!(verb, Verb::Suspend | Verb::Resume)
        && let Some(queue) = jobset.labels().get(KUEUE_LABEL)
    {
        let queue = safe(queue);
        eprintln!(
            "warning: Kueue (queue {queue}) decides when {title} runs, and may undo this; terminate ends it for good"
        );
    }
    if matches!(verb, Verb::Suspend | Verb::Resume) {
        owner::warn_that_it_will_undo(jobset);
    }
    if verb == (Verb::Restart { at_once: false })
        && options::defaults_of(jobset).options_of(jobset).0.checkpoint_wait.is_some()
    {
        eprintln!("If {title} has unsaved work, the restart waits for its next checkpoint. With --now it does not.");
    }
    if matches!(verb, Verb::Restart { .. }) && jobset.status.as_ref().is_none_or(|status| status.recovery.is_none()) {
        eprintln!("warning: only a running jobset-rs controller restarts {title}, and its status shows no sign of one");
    }
    Ok(())
}

async fn await_ends(targets: &[Target]) -> Result<Exit> {
    let mut exit = Exit::Success;
    let tell = |target: &Target, outcome| {
        let title = &target.title;
        let error = match outcome {
            // A TTL of zero deletes it as it ends.
            Ok(_) | Err(WaitError::Deleted) => return output::print(format!("{title} terminated")),
            Err(WaitError::Timeout(_)) => {
                anyhow!("{title} is annotated but has not ended; only a running jobset-rs controller acts on that")
            }
            Err(error) => anyhow::Error::new(error).context(title.clone()),
        };
        exit = targets::report(error)?;
        Ok(())
    };
    let time_limit = TIME_LIMIT + TIME_LIMIT_FOR_EACH * u32::try_from(targets.len())?;
    wait::for_phases(targets, &[Phase::Failed], time_limit, tell).await?;
    Ok(exit)
}
