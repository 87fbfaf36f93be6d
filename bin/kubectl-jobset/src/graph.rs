//! `graph`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use jobset_api::{DependsOnStatus, JobSet, Progress, ReplicatedJobPhase};
use jobset_planner::Settings;
use serde::Serialize;
use serde_json::json;

use crate::cli::Form;
use crate::exit::Exit;
use crate::lint;
use crate::output::{self, Colour, safe};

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

/// One gang, or all those of a stage in which each Job is one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Gangs<'a> {
    count: usize,
    pods: i64,
    replicated_jobs: Vec<&'a str>,
    #[serde(skip)]
    positions: Vec<usize>,
}

pub(crate) fn of_files(files: &[PathBuf], form: &Form) -> Result<Exit> {
    let Some(jobsets) = lint::valid_jobsets(files, &lint::with_all_gates())? else { return Ok(Exit::Error) };
    for jobset in &jobsets {
        print(jobset, &stages(jobset), form)?;
    }
    Ok(Exit::Success)
}

pub(crate) fn of_live(jobset: &JobSet, form: &Form) -> Result<Exit> {
    let mut stages = stages(jobset);
    for (stage, step) in stages.iter_mut().zip(Progress::of(jobset).steps) {
        stage.phase = Some(step.phase);
    }
    print(jobset, &stages, form)?;
    Ok(Exit::Success)
}

fn print(jobset: &JobSet, stages: &[Stage<'_>], form: &Form) -> Result<()> {
    let gangs = gangs(jobset);
    match form {
        _ if form.is_data() => {
            let mut data = json!({"name": jobset.name(), "replicatedJobs": stages});
            if !gangs.is_empty() {
                data["gangs"] = json!(gangs);
            }
            output::print_data(&data, form)
        }
        Form::Mermaid => output::print(mermaid(stages, &gangs)),
        Form::Dot => output::print(dot(stages, &gangs)),
        _ => {
            let mut lines = tree(jobset.name(), stages);
            lines.extend(
                gangs.iter().map(|each| safe(&format!("{}: {}", each.label(), each.replicated_jobs.join(", ")))),
            );
            output::print(lines.join("\n"))
        }
    }
}

fn stages(jobset: &JobSet) -> Vec<Stage<'_>> {
    let jobs = &jobset.spec.replicated_jobs;
    let positions: HashMap<&str, usize> =
        jobs.iter().enumerate().map(|(position, job)| (job.name.as_str(), position)).collect();
    let mut stages = Vec::with_capacity(jobs.len());
    for (position, job) in jobs.iter().enumerate() {
        let edge = |from: usize, status| Edge { from, name: &jobs[from].name, status };
        let declared =
            job.depends_on.iter().filter_map(|each| Some(edge(*positions.get(each.name.as_str())?, each.status)));
        let mut depends_on: Vec<Edge<'_>> = declared.collect();
        if jobset.spec.starts_in_order() && position > 0 {
            depends_on.push(edge(position - 1, DependsOnStatus::DependencyReady));
        }
        stages.push(Stage { name: &job.name, replicas: job.replicas, phase: None, depends_on });
    }
    stages
}

fn gangs(jobset: &JobSet) -> Vec<Gangs<'_>> {
    let settings = Settings::from(lint::with_all_gates());
    let all = jobset_planner::render::gangs(jobset, &settings);
    let name = |position: &usize| jobset.spec.replicated_jobs[*position].name.as_str();
    let merged = all.chunk_by(|a, b| a.stages == b.stages).map(|alike| Gangs {
        count: alike.len(),
        pods: alike[0].size,
        replicated_jobs: alike[0].stages.iter().map(name).collect(),
        positions: alike[0].stages.clone(),
    });
    merged.collect()
}

impl Gangs<'_> {
    fn label(&self) -> String {
        let gangs = if self.count == 1 { "gang".to_owned() } else { format!("{} gangs", self.count) };
        format!("{gangs} of {} pod{}", self.pods, if self.pods == 1 { "" } else { "s" })
    }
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

/// Each edge, with the position of the stage that waits.
fn edges<'a>(stages: &'a [Stage<'a>]) -> impl Iterator<Item = (usize, &'a Edge<'a>)> {
    stages.iter().enumerate().flat_map(|(to, stage)| stage.depends_on.iter().map(move |edge| (to, edge)))
}

fn mermaid(stages: &[Stage<'_>], gangs: &[Gangs<'_>]) -> String {
    let mut lines = vec!["flowchart LR".to_owned()];
    lines.extend(stages.iter().enumerate().map(|(id, stage)| format!("s{id}[{}]", stage.label())));
    lines.extend(edges(stages).map(|(to, edge)| format!("s{} -->|{}| s{to}", edge.from, edge.status)));
    for (id, each) in gangs.iter().enumerate() {
        lines.push(format!("subgraph g{id}[\"{}\"]", each.label()));
        lines.extend(each.positions.iter().map(|position| format!("  s{position}")));
        lines.push("end".to_owned());
    }
    lines.join("\n  ")
}

fn dot(stages: &[Stage<'_>], gangs: &[Gangs<'_>]) -> String {
    let mut lines = ["digraph jobset {", "rankdir=LR;", "node [shape=box];"].map(String::from).to_vec();
    lines.extend(stages.iter().enumerate().map(|(id, stage)| format!("s{id} [label={}];", stage.label())));
    lines.extend(edges(stages).map(|(to, edge)| format!("s{} -> s{to} [label=\"{}\"];", edge.from, edge.status)));
    for (id, each) in gangs.iter().enumerate() {
        let members: Vec<String> = each.positions.iter().map(|position| format!("s{position};")).collect();
        lines.push(format!("subgraph cluster_{id} {{ label=\"{}\"; {} }}", each.label(), members.join(" ")));
    }
    lines.join("\n  ") + "\n}"
}

/// Each stage hangs under the last of its dependencies, and names them all.
fn tree(name: &str, stages: &[Stage<'_>]) -> Vec<String> {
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
    let mut lines = vec![Colour::BOLD.paint(&safe(name))];
    let mut pending: Vec<_> = below(root, String::new()).collect();
    while let Some((position, indent, is_last)) = pending.pop() {
        let stage = &stages[position];
        let phase = stage.phase.map(|phase| format!("  {}", Colour::of(&phase.to_string()).paint(&phase.to_string())));
        let edges: Vec<String> =
            stage.depends_on.iter().map(|edge| format!("{} is {}", safe(edge.name), edge.status)).collect();
        let after = if edges.is_empty() { String::new() } else { format!("  after {}", edges.join(" and ")) };
        let branch = if is_last { "└─" } else { "├─" };
        let stem = if is_last { "   " } else { "│  " };
        lines.push(format!(
            "{indent}{branch} {} ({}){}{after}",
            safe(stage.name),
            stage.size(),
            phase.unwrap_or_default()
        ));
        pending.extend(below(position, if indent.chars().count() < 3 * MAX_INDENT { indent + stem } else { indent }));
    }
    lines
}
