//! `graph`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use jobset_api::{DependsOnStatus, FeatureGates, JobSet, Progress, ReplicatedJobPhase};
use serde::Serialize;
use serde_json::json;

use crate::cli::Form;
use crate::output::{self, Colour, safe};
use crate::{Exit, lint};

/// A deeper stage is drawn no further to the right.
const MAX_INDENT: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stage<'a> {
    name: &'a str,
    replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<ReplicatedJobPhase>,
    depends_on: Vec<Edge<'a>>,
}

#[derive(Serialize)]
struct Edge<'a> {
    #[serde(skip)]
    from: usize,
    name: &'a str,
    status: DependsOnStatus,
}

pub(crate) fn of_files(paths: &[PathBuf], form: Form) -> Result<Exit> {
    // The picture is the same whichever gates the cluster has.
    let gates = FeatureGates::default().with_named("AllAlpha", true)?;
    let Some(jobsets) = lint::valid_jobsets(paths, gates)? else { return Ok(Exit::Error) };
    jobsets.iter().try_for_each(|jobset| print(jobset, false, form)).map(|()| Exit::Success)
}

pub(crate) fn print(jobset: &JobSet, is_live: bool, form: Form) -> Result<()> {
    let stages = stages(jobset, is_live);
    match form {
        _ if output::print_data(&json!({"name": jobset.name(), "replicatedJobs": stages}), form)? => Ok(()),
        Form::Mermaid => output::print(mermaid(&stages)),
        Form::Dot => output::print(dot(&stages)),
        _ => output::print(tree(jobset.name(), &stages)),
    }
}

fn stages(jobset: &JobSet, is_live: bool) -> Vec<Stage<'_>> {
    let (jobs, steps) = (&jobset.spec.replicated_jobs, Progress::of(jobset).steps);
    let positions: HashMap<&str, usize> =
        jobs.iter().enumerate().map(|(position, job)| (job.name.as_str(), position)).collect();
    let stage = |position: usize| {
        let job = &jobs[position];
        let declared =
            job.depends_on.iter().filter_map(|each| Some((*positions.get(each.name.as_str())?, each.status)));
        let in_order = position.checked_sub(1).filter(|_| jobset.spec.starts_in_order());
        let edges = declared.chain(in_order.map(|previous| (previous, DependsOnStatus::DependencyReady)));
        let depends_on = edges.map(|(from, status)| Edge { from, name: &jobs[from].name, status }).collect();
        Stage { name: &job.name, replicas: job.replicas, phase: is_live.then(|| steps[position].phase), depends_on }
    };
    (0..jobs.len()).map(stage).collect()
}

impl Stage<'_> {
    fn size(&self) -> String {
        format!("{} Job{}", self.replicas, if self.replicas == 1 { "" } else { "s" })
    }

    /// Only characters that mean nothing to Mermaid or DOT; a valid name has no others.
    fn label(&self) -> String {
        let name = self.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "?");
        let phase = self.phase.map(|phase| format!(", {phase}")).unwrap_or_default();
        format!("\"{name} ({}{phase})\"", self.size())
    }
}

fn drawing(
    stages: &[Stage<'_>],
    node: fn(usize, &str) -> String,
    edge: fn(usize, usize, DependsOnStatus) -> String,
) -> String {
    let nodes = stages.iter().enumerate().map(|(position, stage)| node(position, &stage.label()));
    let edges = stages
        .iter()
        .enumerate()
        .flat_map(|(to, stage)| stage.depends_on.iter().map(move |each| edge(each.from, to, each.status)));
    nodes.chain(edges).flat_map(|line| ["\n  ".to_owned(), line]).collect()
}

fn mermaid(stages: &[Stage<'_>]) -> String {
    "flowchart LR".to_owned()
        + &drawing(
            stages,
            |id, label| format!("s{id}[{label}]"),
            |from, to, status| format!("s{from} -->|{status}| s{to}"),
        )
}

fn dot(stages: &[Stage<'_>]) -> String {
    let body = drawing(
        stages,
        |id, label| format!("s{id} [label={label}];"),
        |from, to, status| format!("s{from} -> s{to} [label=\"{status}\"];"),
    );
    format!("digraph jobset {{\n  rankdir=LR;\n  node [shape=box];{body}\n}}")
}

/// Each stage hangs under the last of its dependencies, and names them all.
fn tree(name: &str, stages: &[Stage<'_>]) -> String {
    let root = stages.len();
    let mut children = vec![Vec::new(); root + 1];
    for (position, stage) in stages.iter().enumerate() {
        let earlier = stage.depends_on.iter().map(|edge| edge.from).filter(|from| *from < position);
        children[earlier.max().unwrap_or(root)].push(position);
    }
    let below = |parent: usize, indent: String| {
        let last_first = children[parent].iter().rev().enumerate();
        last_first.map(move |(from_end, child)| (*child, indent.clone(), from_end == 0))
    };
    let (mut lines, mut pending) =
        (vec![Colour::Bold.paint(&safe(name))], below(root, String::new()).collect::<Vec<_>>());
    while let Some((position, indent, is_last)) = pending.pop() {
        let stage = &stages[position];
        let phase = stage.phase.map(|phase| format!("  {}", Colour::of(&phase.to_string()).paint(&phase.to_string())));
        let edges: Vec<String> =
            stage.depends_on.iter().map(|edge| format!("{} is {}", safe(edge.name), edge.status)).collect();
        let after = if edges.is_empty() { String::new() } else { format!("  after {}", edges.join(" and ")) };
        let (branch, stem) = if is_last { ("└─", "   ") } else { ("├─", "│  ") };
        lines.push(format!(
            "{indent}{branch} {} ({}){}{after}",
            safe(stage.name),
            stage.size(),
            phase.unwrap_or_default()
        ));
        pending.extend(below(position, if indent.chars().count() < 3 * MAX_INDENT { indent + stem } else { indent }));
    }
    lines.join("\n")
}
