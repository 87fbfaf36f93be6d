//! Agents are written as `"p:0,step=5 q:0,exit=1"`: a pod, the attempt that its agent knows of, and what it reports.

mod checkpoints;
mod depth;
mod diagnosis;
mod evidence;
mod lost_nodes;
mod timers;
mod upgrade;
mod worlds;

use jobset_agent_core::protocol::{
    Command, Ending, Exit, Membership, NotANumber, PingTarget, Round, Save, State, Work, WorkerProgress,
};
use jobset_agent_core::stacks::{Frame, Stack};
use jobset_api::{Reason, keys};

use super::*;
use crate::AgentSettings;
use crate::model::agent::Agent;
use crate::model::key::fingerprint;

const JOBS: &str = "a-0:ready a-1:ready";
const PODS: &str = "p:a-0,ready q:a-1,ready";

fn run_of(stages: impl IntoIterator<Item = Value>) -> Value {
    let run = fixtures::supervised("js", stages).with("/spec/network/enableDNSHostnames", false);
    run.with("/metadata/uid", "own").annotated(keys::MAX_RESTARTS, "5")
}

fn run() -> Value {
    run_of([stage("a", 2)])
}

fn agent(traits: &str, now: Timestamp, world_size: i64) -> Agent {
    let mut traits = traits.split(',');
    let mut round = Round { attempt: traits.next().unwrap().parse().unwrap(), of_job: 0 };
    let mut work = Work {
        membership: Membership { world_size, own_world_size: None, newest_pod: NOW - 9999 },
        started: 3_600_000,
        ..Work::default()
    };
    let mut agent = Agent { heard_at: now, connected_since: Some(at(-9000)), ..Agent::default() };
    let mut state = None;
    for (what, value) in traits.map(|each| each.split_once('=').unwrap_or((each, "0"))) {
        let number: i32 = value.parse().unwrap();
        let millis = u64::try_from(number).unwrap() * 1000;
        match what {
            "waiting" => state = Some(State::Waiting),
            "stopping" | "stuck" => {
                state = Some(State::Stopping { attempt: round.attempt - 1, is_stuck: what == "stuck" });
            }
            "step" => {
                work.progress = Some(WorkerProgress {
                    step: Some(number.into()),
                    first: Some((number.into(), 0)),
                    ..WorkerProgress::default()
                });
            }
            "quiet" => work.progress.as_mut().unwrap().at = millis,
            "exit" => {
                work.exit =
                    Some(Exit { code: Some(number), last_lines: "a\nKeyError: b".to_owned(), ..Exit::default() });
            }
            "ago" => work.exit.as_mut().unwrap().at = millis,
            "oom" => work.exit.as_mut().unwrap().is_out_of_memory = true,
            "trainer" => work.progress.as_mut().unwrap().is_from_trainer = true,
            "killed" => work.exit = Some(Exit::default()),
            "stopped" => work.has_stopped_process = true,
            "ran" => work.started = millis,
            "unattended" => work.membership.newest_pod = Membership::UNKNOWN,
            "paused" => work.paused = Some(millis),
            "printed" => work.last_output = Some(millis),
            "ordered" => work.exit.as_mut().unwrap().was_ordered = true,
            "before" => agent.report.earlier_step = Some((round.attempt - 1, number.into())),
            "leaving" => agent.report.leaving = Some(millis),
            "emptied" => agent.report.has_no_worker = true,
            "fallen" => work.progress.as_mut().unwrap().has_fallen = true,
            "heard" => agent.heard_at = now - std::time::Duration::from_millis(millis),
            "key" => agent.report.ping_target = Some(PingTarget { address: ([10, 0, 0, 1], 1).into(), key: millis }),
            "pinged" => agent.report.neighbour_answered = Some((millis, 0)),
            "world" => work.membership.own_world_size = Some(number.into()),
            "total" => work.progress.as_mut().unwrap().total = Some(number.into()),
            "epoch" => {
                let progress = work.progress.as_mut().unwrap();
                (progress.epoch, progress.first_epoch) = (Some(number.into()), Some(number.into()));
            }
            "nan" => {
                let bad = NotANumber { metric: "loss".to_owned(), since: millis, seen: 0 };
                work.progress.as_mut().unwrap().not_a_number = Some(bad.into());
            }
            "saved" => {
                let step = work.progress.as_ref().and_then(|progress| progress.step);
                work.save = Some(Save { at: millis, count: 1, step, ..Save::default() });
            }
            "ended" => {
                let save = Some(Save { step: Some(number.into()), ..Save::default() }).filter(|_| number > 0);
                let ending = Ending {
                    attempt: round.attempt - 1,
                    was_killed: number == 0,
                    save,
                    saved_at_stop: number > 0,
                    ..Ending::default()
                };
                agent.report.ending = Some(ending.into());
            }
            "all_reduce" | "load" => {
                let frame = Frame { function: what.to_owned(), path: "train.py".to_owned(), line: 1 };
                work.reading.get_or_insert_default().stacks.extend(Stack::of(
                    number.into(),
                    &[frame],
                    false,
                    str::to_owned,
                ));
            }
            "timeout" => work.exit.as_mut().unwrap().last_lines = "Timed out".to_owned(),
            "traceback" => work.exit.as_mut().unwrap().follows_a_traceback = true,
            "own" => round.of_job = number,
            "away" => agent.connected_since = None,
            "back" => agent.connected_since = Some(now),
            _ => assert_eq!(what, "running"),
        }
    }
    agent.report.round = Some(round);
    agent.report.state = state.unwrap_or(State::Started(Box::new(work)));
    agent
}

impl Case {
    fn supervised(jobset: Value) -> Self {
        let mut case = Self::of(jobset);
        let mut agents = AgentSettings::new("agent", "https://controller");
        agents.authority = "pem".to_owned();
        case.observed.settings.agents = Some(agents.into());
        case.renders_jobs();
        case.pods(PODS).hear("");
        case
    }

    fn training(jobset: Value) -> Self {
        let mut case = Self::supervised(jobset);
        case.hear("p:0,step=1 q:0,running");
        assert_eq!(case.phases(), "Running: Running");
        case
    }

    /// The orders, once the status has stopped changing.
    fn hear(&mut self, agents: &str) -> String {
        self.hear_beside(JOBS, agents)
    }

    fn hear_beside(&mut self, jobs: &str, agents: &str) -> String {
        let world_size = self.jobset.spec.total_jobs();
        let all = agents.split_whitespace().map(|each| each.split_once(':').unwrap());
        self.observed.agents = all.map(|(pod, traits)| (pod.into(), agent(traits, self.now, world_size))).collect();
        self.observed.pods.values_mut().for_each(|pod| pod.authority = fingerprint("pem"));
        self.settle(jobs);
        let orders = self.plan(jobs).orders.by_pod;
        let words = orders.iter().map(|(pod, order)| match &order.command {
            Command::Run(launch) => format!("{pod}:{} as {}", order.round.attempt, launch.rank),
            _ if order.must_stop => format!("{pod}:{} Stop", order.round.attempt),
            command => format!("{pod}:{} {command:?}", order.round.attempt),
        });
        words.collect::<Vec<_>>().join(", ")
    }

    /// The actions of one plan, apart from those that bring labels up to date.
    fn removals(&mut self, jobs: &str) -> String {
        let actions = self.step(jobs);
        actions.split(", ").filter(|action| !action.starts_with("label")).collect::<Vec<_>>().join(", ")
    }

    /// The end, or else the restarts, those that are charged, and the first attempt's cause and pod.
    fn record(&self) -> String {
        let (status, cause) = (self.status(), &self.status().attempts[0].cause);
        let kind = cause.kind.map_or("-".to_owned(), |kind| kind.to_string());
        let counts =
            format!("{} {} {kind} {}", status.restarts, status.charged_restarts(), cause.pod.as_deref().unwrap_or("-"));
        if self.end().is_empty() { counts } else { self.end().to_owned() }
    }
}

#[test]
fn workers_start_together_and_only_once_every_earlier_one_has_stopped() {
    let mut case = Case::supervised(run());
    let table = [
        ("p:0,waiting", "p:0 Hold, q:0 Hold", "Pending"),
        ("p:0,waiting q:0,waiting,away", "p:0 Hold, q:0 Hold", "Pending"),
        ("p:0,waiting q:0,waiting", "p:0 as 0, q:0 as 1", "Pending"),
        ("p:0,ran=1 q:0,waiting", "p:0 Hold, q:0 as 1", "Pending"),
        ("p:0,step=1 q:0,running", "p:0 Hold, q:0 Hold", "Running"),
        ("p:0,step=9 q:0,exit=1", "p:1 Hold, q:1 Hold", "Restarting"),
        ("p:1,stopping q:1,waiting", "p:1 Hold, q:1 Hold", "Restarting"),
        ("p:0,waiting q:1,waiting", "p:1 Hold, q:1 Hold", "Restarting"),
        ("p:1,waiting q:1,waiting", "p:1 as 0, q:1 as 1", "Restarting"),
        ("p:1,step=5 q:1,exit=0", "p:1 Hold, q:1 Hold", "Running"),
        ("p:1,step=20,exit=0 q:1,exit=0", "p:1 Finish, q:1 Finish", "Running"),
    ];
    for (agents, orders, phase) in table {
        assert_eq!([case.hear(agents), case.status().phase.unwrap().to_string()], [orders, phase], "{agents}");
        assert_eq!(case.removals(JOBS), "", "{agents}");
    }
    let attempts = &case.status().attempts;
    assert_eq!((case.record().as_str(), attempts[0].steps_lost_to(&attempts[1])), ("1 1 Error q", Some(5)));
}

#[test]
fn the_first_thing_to_go_wrong_is_the_cause_and_is_charged_once() {
    let table = [
        (PODS, "p:0,exit=1,ago=1 q:0,exit=1,ago=2", "1 1 Error q"),
        (PODS, "p:0,running q:0,exit=1,oom", "1 1 OOMKilled q"),
        (PODS, "p:0,exit=0,ago=9 q:0,exit=1", "1 1 Error q"),
        ("p:a-0,ready q:a-1,EvictionByEvictionAPI@-2", "p:0,exit=1 q:0,running", "1 1 Evicted q"),
        ("p:a-0,ready q:a-1,EvictionByEvictionAPI@-2", "p:0,exit=1,ago=5 q:0,running", "1 1 Error p"),
        ("p:a-0,ready q:a-1,exit@0,oom", "p:0,running q:0,running,away", "1 1 OOMKilled q"),
        ("p:a-0,ready q:a-1,looped@-3", "p:0,exit=1 q:0,killed", "1 1 Error q"),
        // It was replaced while no controller was there.
        ("p:a-0,ready r:a-1,created@-5", "p:0,running r:0,waiting", "1 1 Evicted -"),
        (PODS, "p:0,step=2 q:0,running,away", "0 0 - -"),
        (PODS, "p:0,step=2 q:7,exit=1", "0 0 - -"),
        (PODS, "", "0 0 - -"),
    ];
    for (pods, agents, expected) in table {
        let mut case = Case::training(run());
        case.pods(pods).hear(agents);
        assert_eq!(case.record(), expected, "{pods} {agents}");
    }
}

#[test]
fn rules_and_pod_failure_policies_see_the_exit_code_and_the_last_lines() {
    let rule = |field: &str, value: &str| {
        run().with("/spec/failurePolicy/rules", json!([{"action": "FailJobSet", field: [value]}]))
    };
    let on_exit = |action: &str, operator: &str| {
        let rules = json!([{"action": action, "onExitCodes": {"operator": operator, "values": [42]}}]);
        rule("onJobFailureReasons", "PodFailurePolicy")
            .with("/spec/replicatedJobs/0/template/spec/podFailurePolicy/rules", rules)
    };
    let fatal = "FailJobSetFailurePolicyAction";
    let table = [
        (rule("onJobFailureMessagePatterns", "^exit code 42$"), fatal),
        (rule("onJobFailureMessagePatterns", "^KeyError"), fatal),
        (rule("onJobFailureMessagePatterns", "exit code 4$"), "1 1 Error q"),
        (on_exit("FailJob", "In"), fatal),
        (on_exit("FailJob", "NotIn"), "1 1 Error q"),
        (on_exit("Ignore", "In"), "1 0 Error q"),
        (run().annotated(keys::MAX_RESTARTS, "0"), "ReachedMaxRestarts"),
    ];
    for (position, (jobset, expected)) in table.into_iter().enumerate() {
        let mut case = Case::training(jobset);
        case.hear("p:0,running q:0,exit=42");
        assert_eq!(case.record(), expected, "row {position}");
    }
}

#[test]
fn a_stall_is_silence_in_a_pod_that_has_shown_progress() {
    let table = [
        ("p:0,step=2,quiet=59 q:0,running", "0 0 - -", Reason::NoProgress),
        ("p:0,step=2,quiet=60 q:0,running", "1 1 Stalled -", Reason::StartingWorkers),
        ("p:0,step=2,quiet=60 q:0,stopped", "1 1 Stalled q", Reason::StartingWorkers),
        // A peer was cut off and paused, and the clock begins again when it goes on.
        ("p:0,step=2,quiet=90 q:0,paused=0", "0 0 - -", Reason::JobsReady),
        ("p:0,step=2,quiet=90 q:0,paused=60", "1 1 Stalled -", Reason::StartingWorkers),
        ("p:0,step=2,quiet=60 q:0,step=2", "0 0 - -", Reason::JobsReady),
        ("p:0,step=2,quiet=60,back q:0,running", "1 1 Stalled -", Reason::StartingWorkers),
        ("p:0,step=2,quiet=60", "1 1 Stalled -", Reason::AgentsMissing),
        // The pod that tells of the steps cannot be heard, and the other printed only at its start.
        ("q:0,running", "0 0 - -", Reason::AgentsMissing),
        ("q:0,step=1,quiet=900", "0 0 - -", Reason::AgentsMissing),
    ];
    for (agents, record, reason) in table {
        let mut case = Case::training(run().annotated(keys::STALL_TIMEOUT, "1m"));
        case.now = at(100);
        case.observed.agents.clear();
        case.hear(agents);
        assert_eq!((case.record().as_str(), case.status().reason), (record, Some(reason)), "{agents}");
    }
}

#[test]
fn under_a_quorum_only_the_failed_jobs_workers_restart() {
    let mut case = Case::training(run_of([stage("a", 2).with_option(keys::MIN_REPLICAS, "1")]));
    assert_eq!(case.hear("p:0,step=2 q:0,exit=1"), "p:0 Hold, q:0 Hold");
    assert_eq!(case.hear("p:0,step=3 q:0,own=1,waiting"), "p:0 Hold, q:0 as 1");
    assert_eq!([case.record(), case.removals(JOBS), case.phases()], ["0 1 - -", "", "Running: Running"]);
}

#[test]
fn the_workers_wait_out_a_back_off() {
    let mut case = Case::training(run().annotated(keys::RESTART_BACKOFF, "10s"));
    case.hear("p:0,running q:0,exit=1");
    case.hear("p:1,step=2,exit=1 q:1,running");
    assert_eq!(case.hear("p:2,waiting q:2,waiting"), "p:2 Hold, q:2 Hold");
    case.now = at(10);
    assert_eq!(case.hear("p:2,waiting q:2,waiting"), "p:2 as 0, q:2 as 1");
}

#[test]
fn repeated_steps_are_no_goodput_and_earn_no_refund() {
    let mut case = Case::training(run().annotated(keys::HEALTHY_AFTER, "10s"));
    case.now = at(100);
    case.hear("p:0,step=100 q:0,exit=1");
    case.hear("p:1,step=61 q:1,running");
    let spent = case.status().seconds_spent.unwrap();
    assert_eq!((spent.running, spent.recovering), (60, 40));
    for (second, step, charged) in [(140, 100, 1), (150, 101, 1), (180, 101, 0)] {
        case.now = at(second);
        case.hear(&format!("p:1,step={step} q:1,running"));
        assert_eq!(case.status().charged_restarts(), charged, "at {second}");
    }
}

#[test]
fn the_kubelet_stops_a_worker_whose_pod_is_deleted_or_has_a_hook() {
    let mut case = Case::training(run().annotated(keys::ON_DISRUPTION, "Restart"));
    case.pods("p:a-0,ready q:a-1,deleted@0,EvictionByEvictionAPI@0");
    assert_eq!(case.hear("p:0,running q:0,running"), "p:1 Hold, q:0 Hold");
    assert_eq!(case.plan(JOBS).orders.by_pod["q"].deletion_grace_s, Some(30));

    let hooked = stage("a", 2).with_pod("/spec/containers/0/lifecycle/preStop/sleep/seconds", 5);
    let mut case = Case::training(run_of([hooked]));
    assert_eq!(case.hear("p:0,running q:0,exit=1"), "p:0 Hold, q:0 Hold");
    assert_eq!(case.step(JOBS), "delete a-0, delete a-1");
}

#[test]
fn two_pods_that_both_report_as_trainer_train_separate_models() {
    for (agents, expected) in [("p:0,step=2,trainer q:0,step=2", 0), ("p:0,step=2,trainer q:0,step=2,trainer", 1)] {
        let mut case = Case::training(run());
        case.hear(agents);
        let warnings = case.plan(JOBS).warnings;
        assert_eq!(warnings.iter().filter(|each| each.event.reason == "SeparateModels").count(), expected);
    }
}

#[test]
fn the_agent_wraps_the_container_with_the_gpus_and_is_told_of_its_secrets() {
    let trainer = json!({
        "name": "trainer", "command": ["train"], "resources": {"limits": {"cpu": "16", "nvidia.com/gpu": "8"}},
        "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "a", "key": "k"}}}], "envFrom": [{"secretRef": {"name": "b"}}],
        "volumeMounts": [{"name": "keys", "mountPath": "/keys"}, {"name": "data", "mountPath": "/data"}],
    });
    let volumes = json!([{"name": "keys", "projected": {"sources": [{"secret": {"name": "c"}}]}}, {"name": "data", "emptyDir": {}}]);
    let containers = json!([{"name": "daemon", "command": ["serve"]}, trainer]);
    let path = "/spec/replicatedJobs/0/template/spec/template/spec";
    let case = Case::supervised(
        run().with(&format!("{path}/containers"), containers).with(&format!("{path}/volumes"), volumes),
    );
    let pod =
        crate::render::job(&case.jobset, 0, 0, &case.observed.settings).unwrap()["spec"]["template"]["spec"].take();

    let worker = &pod["containers"][1];
    assert_eq!([&pod["containers"][0]["command"][0], &worker["command"][1]], ["serve", "supervise"]);
    assert_eq!(pod["initContainers"][0]["resources"], json!({"limits": {"cpu": "900m"}}));
    assert_eq!(worker["env"][1], json!({"name": "JOBSET_AGENT_SECRET_0", "valueFrom": worker["env"][0]["valueFrom"]}));
    assert_eq!(worker["envFrom"][1], json!({"prefix": "JOBSET_AGENT_SECRET_0_", "secretRef": {"name": "b"}}));
    let setup: jobset_agent_core::setup::Setup =
        serde_json::from_str(worker["env"][2]["value"].as_str().unwrap()).unwrap();
    assert_eq!((setup.gpus, &*setup.secret_paths[0], setup.secret_paths.len()), (8, "/keys", 3));
}
