//! Tables of decisions. Jobs are written as `"a-0:ready b-1:failed,attempt=1"`, and actions as `"create a-0"`.

mod causes;
mod disruptions;
mod ends;
mod gangs;
mod kueue;
mod layers;
mod lost_nodes;
mod ordering;
mod properties;
mod recovery;
mod reporting;
mod results;
mod scaling;
mod supervision;
mod suspension;
mod timers;

use jobset_api::{FeatureGates, JobSet, JobSetStatus};
use jobset_testkit::fixtures::{self, Edit, stage};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::nodes::{NodeHealth, Unreachable};
use crate::model::pod::{Deletion, Domain, Placement};
use crate::{Action, Observed, ObservedJob, ObservedPod, Plan, Settings, plan};

const NOW: i64 = 1_800_000_000;

fn at(seconds_from_now: i64) -> Timestamp {
    Timestamp::from_second(NOW + seconds_from_now).unwrap()
}

fn jobset(stages: impl IntoIterator<Item = Value>) -> Value {
    fixtures::jobset("js", stages)
        .with("/spec/network/enableDNSHostnames", false)
        .with("/metadata/uid", "own")
        .with("/metadata/generation", 1)
}

fn pair() -> Value {
    jobset([stage("a", 2)])
}

/// With `made_from`, it has all that the Jobs of that JobSet are given.
fn job(description: &str, made_from: Option<&(JobSet, Settings)>) -> ObservedJob {
    let (name, traits) = description.split_once(':').unwrap();
    let metadata =
        json!({"name": format!("js-{name}"), "uid": name, "ownerReferences": [{"uid": "own", "controller": true}]});
    let mut job = json!({"metadata": metadata, "spec": {"parallelism": 1, "completions": 1}, "status": {}});
    if let Some((jobset, settings)) = made_from {
        let (stage, index) = name.split_once('-').unwrap();
        let stage = jobset.spec.replicated_jobs.iter().position(|each| each.name == stage).unwrap();
        job = crate::render::job(jobset, stage, index.parse().unwrap(), settings).unwrap().with("/metadata/uid", name);
    }
    for each in traits.split(',') {
        job = match each.split_once('=').unwrap_or((each, "")) {
            ("new", _) => job,
            ("suspended", _) => job.with("/spec/suspend", true),
            ("foreign", _) => job.with("/metadata/ownerReferences/0/uid", "other"),
            ("deleting", _) => job.with("/metadata/deletionTimestamp", at(0).to_string()),
            ("created", offset) => job.with("/metadata/creationTimestamp", at(offset.parse().unwrap()).to_string()),
            ("attempt", number) => job.with("/metadata/labels/jobset.sigs.k8s.io~1restart-attempt", number),
            ("own", number) => job.annotated(jobset_api::keys::JOB_RESTART_ATTEMPT, number),
            ("lost", indexes) => job.with("/status/failedIndexes", indexes),
            ("place", numbers) => {
                let keys = [
                    jobset_api::keys::JOB_GLOBAL_INDEX,
                    jobset_api::keys::GLOBAL_REPLICAS,
                    jobset_api::keys::REPLICATED_JOB_REPLICAS,
                ];
                keys.into_iter().zip(numbers.split('/')).fold(job, |job, (key, number)| job.annotated(key, number))
            }
            ("pods", counts) => {
                let (parallelism, completions) = counts.split_once('/').unwrap();
                job.with("/spec/parallelism", parallelism.parse::<i32>().unwrap())
                    .with("/spec/completions", completions.parse::<i32>().unwrap())
            }
            ("lost-pods", pods) => job.with("/status/failed", pods.parse::<i32>().unwrap()),
            ("done", pods) => job.with("/status/succeeded", pods.parse::<i32>().unwrap()),
            ("execution", number) => job.annotated(jobset_api::keys::EXECUTION_ATTEMPT, number),
            (field @ ("reason" | "message" | "at"), value) => {
                let (field, value) = if field == "at" {
                    ("lastTransitionTime", at(value.parse().unwrap()).to_string())
                } else {
                    (field, value.to_owned())
                };
                job["status"]["conditions"]
                    .as_array_mut()
                    .unwrap()
                    .iter_mut()
                    .for_each(|each| each[field] = value.as_str().into());
                job
            }
            (state, _) => {
                let mut status = fixtures::job_status(&job, state)["status"].take();
                for condition in status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten() {
                    condition["lastTransitionTime"] = at(-1).to_string().into();
                }
                job.with("/status", status)
            }
        };
    }
    ObservedJob::deserialize(&job).unwrap()
}

/// A pod of the Job with this UID, as `"name:job,trait@second,…"`. Seconds count from now.
fn pod(description: &str) -> ObservedPod {
    let (name, traits) = description.split_once(':').unwrap();
    let (job, traits) = traits.split_once(',').unwrap_or((traits, ""));
    let owner = json!({"kind": "Job", "name": format!("js-{job}"), "uid": job, "controller": true});
    let metadata =
        json!({"name": name, "uid": name, "ownerReferences": [owner], "creationTimestamp": at(-9999).to_string()});
    let status = json!({"phase": "Running", "conditions": [], "containerStatuses": [{"name": "main"}], "initContainerStatuses": [{"name": "proxy"}]});
    let mut pod = json!({"metadata": metadata, "spec": {"nodeName": format!("node-{name}")}, "status": status});
    let mut version = 0;
    for each in traits.split(',').filter(|each| !each.is_empty()) {
        let (what, value) = each.split_once('@').unwrap_or((each, "0"));
        let time = |offset: i64| at(value.parse::<i64>().unwrap() + offset).to_string();
        let exit = |code: i32| json!({"exitCode": code, "finishedAt": time(0), "message": "boom"});
        let main = "/status/containerStatuses/0";
        pod = match what {
            "exit" => pod.with(&format!("{main}/state/terminated"), exit(9)).with("/status/phase", "Failed"),
            "done" => pod.with(&format!("{main}/state/terminated"), exit(0)).with("/status/phase", "Succeeded"),
            "finished" => pod.with(&format!("{main}/state/terminated"), exit(0)),
            "preparing" => pod.with("/status/phase", "Pending"),
            "unprepared" => pod.with("/status/initContainerStatuses/0/state/terminated", exit(3)).with("/status/phase", "Failed"),
            "rebooted" => pod.with(&format!("{main}/state/terminated"), exit(255).with("/reason", "Unknown")).with("/status/phase", "Failed"),
            "overran" => pod.with("/status/reason", "Evicted"),
            "oom" => pod.with(&format!("{main}/state/terminated/reason"), "OOMKilled"),
            "looped" => pod.with(&format!("{main}/lastState/terminated"), exit(9)).with(&format!("{main}/state/running/startedAt"), time(1)),
            "relived" => pod.with(&format!("{main}/lastState/terminated"), exit(9)),
            "restarts" => pod.with(&format!("{main}/restartCount"), value.parse::<i32>().unwrap()),
            "sidecar" => pod.with("/status/initContainerStatuses/0/state/terminated", exit(143)).with("/status/initContainerStatuses/0/restartCount", 50),
            "rejected" => pod.with("/status", json!({"phase": "Failed", "reason": "OutOfcpu", "startTime": time(0)})),
            "deleted" => pod.with("/metadata/deletionTimestamp", time(30)).with("/metadata/deletionGracePeriodSeconds", 30),
            "created" => pod.with("/metadata/creationTimestamp", time(0)),
            "index" => pod.annotated(jobset_syntax::pod::COMPLETION_INDEX, value),
            "attempt" => pod.annotated("jobset.sigs.k8s.io/in-place-restart-attempt", value),
            "node" => pod.with("/spec/nodeName", value),
            "ready" => pod.with("/status/conditions", json!([{"type": "Ready", "status": "True"}])),
            "unplaced" => pod.with("/spec/nodeName", "").with("/status", json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no room"}]})),
            "version" => {
                version = value.parse().unwrap();
                pod
            }
            reason => pod.with("/status/conditions", json!([{"type": "DisruptionTarget", "status": "True", "reason": reason, "lastTransitionTime": time(0)}])),
        };
    }
    let mut pod = ObservedPod::deserialize(&pod).unwrap();
    pod.seen_at(version);
    pod
}

/// A JobSet whose planned statuses are stored as they come.
struct Case {
    jobset: JobSet,
    observed: Observed,
    now: Timestamp,
    /// What the Jobs are made from, if they are more than a name and a state.
    made_from: Option<(JobSet, Settings)>,
}

impl Case {
    fn of(jobset: Value) -> Self {
        let settings =
            Settings::from(jobset_api::Config::from(FeatureGates::default().with_named("AllAlpha", true).unwrap()));
        Self {
            jobset: serde_json::from_value(jobset).unwrap(),
            observed: Observed::new(settings),
            now: at(0),
            made_from: None,
        }
    }

    fn plan(&mut self, jobs: &str) -> Plan {
        self.observed.jobs.clear();
        for each in jobs.split_whitespace() {
            self.observed.add_job(job(each, self.made_from.as_ref()));
        }
        let plan = plan(&self.jobset, &self.observed, self.now);
        self.jobset.status = plan.status.clone().or(self.jobset.status.take());
        plan
    }

    fn pods(&mut self, pods: &str) -> &mut Self {
        self.observed.pods.clear();
        pods.split_whitespace().for_each(|each| self.observed.add_pod(pod(each)));
        self
    }

    /// The nodes of these pods, as `"p q@-5"`. One with a second has been unreachable since then.
    fn nodes(&mut self, nodes: &str) -> &mut Self {
        for node in nodes.split_whitespace() {
            let (pod, since) = node.split_once('@').map_or((node, None), |(pod, since)| (pod, since.parse().ok()));
            let unreachable = since.map(|since| Unreachable { since: at(since), is_evicting: true });
            std::sync::Arc::make_mut(&mut self.observed.nodes)
                .set(&format!("node-{pod}"), NodeHealth { unhealthy: None, unreachable });
        }
        self
    }

    /// The actions once the status has stopped changing.
    fn settle(&mut self, jobs: &str) -> String {
        assert!((0..8).any(|_| self.plan(jobs).status.is_none()), "the status never settles");
        self.step(jobs)
    }

    /// The actions of one plan.
    fn step(&mut self, jobs: &str) -> String {
        let actions = self.plan(jobs).actions;
        self.in_words(&actions)
    }

    fn in_words(&self, actions: &[Action]) -> String {
        let size = |wanted: &crate::Wanted| {
            let spec = &wanted.object.as_ref().unwrap()["spec"];
            let gang = |holder: &Value| holder["schedulingPolicy"]["gang"]["minCount"].as_i64();
            spec["minMember"].as_i64().or(gang(spec)).or(gang(&spec["podGroupTemplates"][0])).unwrap()
        };
        let words = actions.iter().map(|action| match action {
            Action::CreateJob { stage, index } => {
                format!("create {}-{index}", self.jobset.spec.replicated_jobs[*stage].name)
            }
            Action::SuspendJob(job) => format!("suspend {}", job.uid),
            Action::ClearStartTime(job) => format!("clear {}", job.uid),
            Action::ResumeJob { job, .. } => format!("resume {}", job.uid),
            Action::ScaleJob { job, pods } => format!("scale {} to {pods}", job.uid),
            Action::RelabelJob { job, generation, .. } => {
                format!("label {} {}.{}", job.uid, generation.of_jobset, generation.of_job)
            }
            Action::DeleteJob(job) => format!("delete {}", job.uid),
            Action::SetJobTtl { job, seconds } => format!("expire {} in {seconds}", job.uid),
            Action::EvictPod(pod) => format!("evict {}", pod.name),
            Action::KeepPod { pod, .. } => format!("keep {}", pod.name),
            Action::DiscardPod(pod) => format!("discard {}", pod.name),
            Action::ForceDeletePod(pod) => format!("force {}", pod.name),
            Action::StopPods(jobs) => {
                format!("stop {}", jobs.iter().map(|job| &*job.uid).collect::<Vec<_>>().join(" "))
            }
            Action::CreateCompanion(wanted) if !wanted.companion.kind.is_for_gangs() => {
                format!("create {}", wanted.companion)
            }
            Action::CreateCompanion(wanted) => format!("group {}", size(wanted)),
            Action::UpdateCompanion(wanted) => format!("resize {}", size(wanted)),
            Action::DeleteCompanion(_) => "ungroup".to_owned(),
            other => format!("{other:?}"),
        });
        words.collect::<Vec<_>>().join(", ")
    }

    fn suspend(&mut self, suspend: bool) -> &mut Self {
        self.jobset.spec.suspend = Some(suspend);
        self
    }

    fn annotate(&mut self, key: &str, value: &str) -> &mut Self {
        self.jobset.metadata.annotations.get_or_insert_default().insert(key.to_owned(), value.to_owned());
        self
    }

    fn resize(&mut self, stage: usize, replicas: i32) -> &mut Self {
        self.jobset.spec.replicated_jobs[stage].replicas = replicas;
        self
    }

    /// From now on, the Jobs are those that the JobSet as it is now would get.
    fn renders_jobs(&mut self) {
        self.made_from = Some((self.jobset.clone(), self.observed.settings.clone()));
    }

    fn erase_added_status(&mut self) {
        self.jobset.status = Some(fixtures::as_upstream_stores(self.status()));
    }

    fn status(&self) -> &JobSetStatus {
        self.jobset.status.as_ref().unwrap()
    }

    /// The JobSet's phase, then each stage's.
    fn phases(&self) -> String {
        let stages = self.status().replicated_jobs_status.iter().map(|each| each.phase.unwrap().to_string());
        format!("{}: {}", self.status().phase.unwrap(), stages.collect::<Vec<_>>().join(" "))
    }

    fn end(&self) -> &str {
        self.status().end().map_or("", |(_, end)| &end.reason)
    }
}
