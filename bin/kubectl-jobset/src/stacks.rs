//! `stacks`: where the ranks of a live run are, asked of each pod's agent with the user's own permission to exec.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use jobset_agent_core::setup::PROGRAM;
use jobset_agent_core::stacks::{self, Group, Stack};
use jobset_api::options::Defaults;
use jobset_api::{JobSet, RankGroup, keys};
use k8s_openapi::api::core::v1::Pod;
use kube::api::AttachParams;
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::cli::Form;
use crate::cluster::{Cluster, children_of};
use crate::exit::Exit;
use crate::output::{self, Colour, safe};

const AT_ONCE: usize = 128;
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_ANSWER: u64 = 2 << 20;
const FAILURES_SHOWN: usize = 3;

struct Worker {
    pod: String,
    container: String,
    node: Option<String>,
    /// Its Job, if that is a world of its own.
    world: Option<String>,
}

/// The name of the container that the agent runs in.
pub(crate) fn supervised_container(pod: &Pod) -> Option<&str> {
    let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    let worker = containers.find(|it| it.command.iter().flatten().next().is_some_and(|program| program == PROGRAM))?;
    Some(&worker.name)
}

pub(crate) async fn run(cluster: &Cluster, name: &str, form: &Form) -> Result<Exit> {
    let jobset = cluster.get(name).await?;
    let workers = cluster.list(children_of(&jobset), |pod: Pod| Worker::of(&jobset, &pod)).await?;
    ensure!(
        !workers.is_empty(),
        "{name} has no running pod with an agent; the annotation {} adds one",
        keys::SUPERVISE
    );
    let pods = cluster.api::<Pod>();
    let ask = async |worker: &Worker| {
        let answer =
            tokio::time::timeout(TIME_LIMIT, worker.stacks(&pods)).await.context("there is no answer").flatten();
        answer.with_context(|| format!("cannot read the stacks in pod {}", worker.pod))
    };
    let answers: Vec<_> = futures::stream::iter(&workers).map(ask).buffered(AT_ONCE).collect().await;
    let failures: Vec<_> = answers.iter().filter_map(|answer| answer.as_ref().err()).collect();
    failures.iter().take(FAILURES_SHOWN).for_each(|error| output::warn(&output::describe(error)));
    ensure!(failures.len() < workers.len(), "no pod's stacks could be read");
    if failures.len() > FAILURES_SHOWN {
        output::warn(&format!("the same goes for {} more", output::count(failures.len() - FAILURES_SHOWN, "pod")));
    }

    let mut worlds: BTreeMap<_, Vec<(&Worker, &Stack)>> = BTreeMap::new();
    for (worker, answer) in workers.iter().zip(&answers) {
        worlds.entry(&worker.world).or_default().extend(answer.iter().flatten().map(|stack| (worker, stack)));
    }
    print(&worlds.into_values().flat_map(stacks::groups).collect::<Vec<_>>(), form)?;
    Ok(Exit::Success)
}

impl Worker {
    fn of(jobset: &JobSet, pod: &Pod) -> Option<Self> {
        let is_running = pod.status.as_ref()?.phase.as_deref() == Some("Running");
        let stage =
            pod.labels().get(keys::REPLICATED_JOB_NAME).filter(|_| is_running && jobset.is_source_of(&pod.metadata))?;
        let stage = jobset.spec.replicated_jobs.iter().find(|each| each.name == *stage)?;
        let has_quorum = Defaults::default().options_of_stage(stage).0.min_replicas.is_some();
        Some(Self {
            pod: pod.name_any(),
            container: supervised_container(pod)?.to_owned(),
            node: pod.spec.as_ref()?.node_name.clone(),
            world: pod.labels().get("batch.kubernetes.io/job-name").filter(|_| has_quorum).cloned(),
        })
    }

    async fn stacks(&self, pods: &Api<Pod>) -> Result<Vec<Stack>> {
        let params = AttachParams::default().container(&self.container).stderr(false);
        let mut process = pods.exec(&self.pod, [PROGRAM, "stacks"], &params).await?;
        let mut answer = Vec::new();
        process.stdout().context("there is no output")?.take(MAX_ANSWER).read_to_end(&mut answer).await?;
        let mut all: Vec<Stack> =
            serde_json::from_slice(&answer).context("its agent gave none, and may be older than 0.2")?;
        all.retain(|stack| !stack.ranks.is_empty());
        Ok(all)
    }
}

fn summary_of(group: &Group<'_, &Worker>) -> RankGroup {
    group.summary(&group.pod.pod, group.pod.node.as_deref())
}

fn print(groups: &[Group<'_, &Worker>], form: &Form) -> Result<()> {
    if form.is_data() {
        let with_frames = |group: &Group<'_, &Worker>| {
            let mut data = json!(summary_of(group));
            data["frames"] = json!(group.stack.frames);
            data["moving"] = json!(!group.is_waiting);
            data
        };
        return output::print_data(&json!({"groups": groups.iter().map(with_frames).collect::<Vec<_>>()}), form);
    }
    ensure!(!groups.is_empty(), "no rank could be read: the workers run no Python, or have yet to start");
    for group in groups {
        let remark = match (group.is_odd, group.is_waiting) {
            (true, _) => ", and stands out",
            (false, false) => ", and on the move",
            (false, true) => "",
        };
        output::print(Colour::BOLD.paint(&safe(&format!("{}{remark}", RankGroup::in_words(&[summary_of(group)])))))?;
        group.stack.frames.iter().try_for_each(|frame| output::print(format!("    {}", safe(frame))))?;
    }
    Ok(())
}
