//! The model API server's answers. `conformance` holds them to the real one's.

use http::Method;
use jobset_api::JobSetStatus;
use jobset_syntax::json::{items, text};
use jobset_testkit::fixtures::Edit;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cluster::model::{Job, Model, version_of};
use jobset_planner::decode::metadata::Decode;
use jobset_planner::model::companion::{Companion, Kind};
use jobset_planner::model::job::JobState;
use jobset_reconciler::ObservedJob;
use jobset_reconciler::internals::Reply;
use jobset_reconciler::internals::{Request, Resource};
use jobset_testkit::fixtures::as_upstream_stores;

const KINDS: [Kind; 7] = [
    Kind::Service,
    Kind::Claim,
    Kind::Budget,
    Kind::NativeGroup,
    Kind::VolcanoGroup,
    Kind::CoschedulingGroup,
    Kind::KaiGroup,
];

/// `kind` is that of the object which the refusal is about, if it is about one.
pub(crate) fn refusal(code: u16, reason: &str, kind: &str, message: &str) -> Reply {
    let details = json!({"kind": kind, "name": if kind.is_empty() { "" } else { "it" }});
    Reply {
        code,
        body: json!({"reason": reason, "message": message, "details": details}).to_string().into(),
        retry_after: None,
    }
}

fn success(code: u16, body: String) -> Reply {
    Reply { code, body: body.into(), retry_after: None }
}

fn version_reply(code: u16, version: u64) -> Reply {
    success(code, format!(r#"{{"metadata":{{"resourceVersion":"{version}"}}}}"#))
}

fn not_found() -> Reply {
    refusal(404, "NotFound", "objects", "not found")
}

fn already_exists() -> Reply {
    refusal(409, "AlreadyExists", "objects", "already exists")
}

fn modified() -> Reply {
    refusal(409, "Conflict", "objects", "the object has been modified")
}

fn other_uid_to_delete() -> Reply {
    refusal(409, "Conflict", "objects", "Precondition failed: UID in precondition")
}

fn invalid(message: &str) -> Reply {
    refusal(422, "Invalid", "objects", message)
}

fn other_uid_to_patch() -> Reply {
    invalid("metadata.uid: field is immutable")
}

impl Model {
    /// Whether a request is about this JobSet or its children.
    pub(crate) fn is_meant_by(&self, request: &Request) -> bool {
        let Some((_, tail)) = request.path.split_once(&format!("/namespaces/{}/", self.key.namespace())) else {
            return false;
        };
        let name = self.key.name();
        match tail.split_once(['/', '?']) {
            Some((_, rest)) if rest.starts_with("labelSelector") => rest.contains(&format!("%28{name}-")),
            Some((_, rest)) => rest.starts_with(name),
            None => memchr::memmem::find(&request.body, format!("\"name\":\"{name}\"").as_bytes()).is_some(),
        }
    }

    pub(crate) fn handle(&mut self, request: &Request) -> Reply {
        let (path, selector) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let namespace = format!("/namespaces/{}/", self.key.namespace());
        let tail = path.split_once(&namespace).map_or(&path["/api/v1/".len()..], |(_, tail)| tail);
        let body = || serde_json::from_slice::<Value>(&request.body).unwrap();
        match (&request.method, tail.split('/').collect::<Vec<_>>().as_slice()) {
            (_, ["events", ..]) => {
                self.judge(|model| model.note_event(&request.body));
                version_reply(201, 0)
            }
            (_, ["nodes", name]) => success(200, json!({"metadata": {"labels": {"rack": name}}}).to_string()),
            (_, ["jobs"]) => self.create_job(request),
            (_, ["jobs", name, ..]) if !self.jobs.contains_key(*name) => not_found(),
            (&Method::GET, ["jobs", name]) => self.job_reply(name, true),
            (&Method::DELETE, ["jobs", name]) => self.delete_job(name, &body()),
            (_, ["jobs", name, ..]) => self.patch_job(name, &body(), request.wants_object),
            (_, ["jobsets", ..]) if self.jobset.is_none() => not_found(),
            (&Method::GET, ["jobsets", _]) => self.jobset_reply(),
            (&Method::DELETE, ["jobsets", _]) => self.delete_jobset(&body()),
            (_, ["jobsets", _, "status"]) => self.write_status(&body()),
            (_, ["pods"]) => self.stop_pods(selector),
            (&Method::PATCH, ["pods", name]) => self.keep_pod(name, &body()),
            (method, ["pods", name, ..]) => self.remove_pod(name, *method == Method::DELETE, &body()),
            (method, [_, name @ ..]) => {
                let is_its_path =
                    |kind: &Kind| path.starts_with(&Resource::Companions(*kind).path(self.key.namespace()));
                let kind = KINDS.into_iter().find(is_its_path).unwrap_or_else(|| panic!("the model has no {path}"));
                self.write_companion(kind, method, name.first().copied(), body())
            }
            other => panic!("the model has no {other:?}"),
        }
    }

    fn write_companion(&mut self, kind: Kind, method: &Method, name: Option<&str>, body: Value) -> Reply {
        let companion = Companion::new(kind, name.unwrap_or(text(&body["metadata"]["name"])));
        let object = match (method, self.companions.get(&companion).cloned()) {
            (&Method::POST, Some(_)) => return already_exists(),
            (&Method::POST, None) => body.with("/metadata/uid", self.new_uid()),
            (_, None) => return not_found(),
            (&Method::DELETE, Some(stored)) if stored["metadata"]["uid"] != body["preconditions"]["uid"] => {
                return other_uid_to_delete();
            }
            (&Method::DELETE, Some(stored)) => {
                self.judge(|model| model.check_group_deletion(&companion));
                self.store_companion(&companion, stored, true);
                return version_reply(200, self.store.version.get());
            }
            (_, Some(stored)) if stored["metadata"]["uid"] != body["metadata"]["uid"] => return other_uid_to_patch(),
            (_, Some(mut stored)) => {
                json_patch::merge(&mut stored, &body);
                stored
            }
        };
        self.truth.has_had_a_service |= kind == Kind::Service;
        self.store_companion(&companion, object, false);
        success(if method == Method::POST { 201 } else { 200 }, self.companions[&companion].to_string())
    }

    fn create_job(&mut self, request: &Request) -> Reply {
        let view = *Box::<ObservedJob>::decode(std::str::from_utf8(&request.body).unwrap()).unwrap().object;
        let mut job = Job { view, json: request.body.clone() };
        job.view.uid = self.new_uid().into();
        job.view.created = Some(self.store.now.get());
        self.judge(|model| model.check_creation(&job));
        if self.jobs.contains_key(&job.view.name) {
            return already_exists();
        }
        self.store_job(job, false);
        version_reply(201, self.store.version.get())
    }

    fn job_json(&self, name: &str) -> Value {
        let Job { view, json } = &self.jobs[name];
        let condition = match &view.state {
            JobState::Unfinished => None,
            JobState::Succeeding | JobState::Succeeded => Some(json!({"type": "Complete", "status": "True"})),
            JobState::Failed(_) => Some(json!({"type": "Failed", "status": "True"})),
        };
        let status = json!({"active": i32::from(view.active), "ready": i32::from(view.ready), "conditions": Vec::from_iter(condition)});
        (serde_json::from_slice::<Value>(json).unwrap())
            .with("/metadata/uid", &*view.uid)
            .with("/metadata/resourceVersion", view.version.to_string())
            .with("/spec/suspend", view.suspended)
            .with("/status", status)
            .with("/status/startTime", view.started.then_some("2026-01-01T00:00:00Z"))
    }

    fn job_reply(&self, name: &str, whole: bool) -> Reply {
        if whole {
            success(200, self.job_json(name).to_string())
        } else {
            version_reply(200, self.jobs[name].view.version)
        }
    }

    fn delete_job(&mut self, name: &str, options: &Value) -> Reply {
        let mut job = self.jobs[name].clone();
        if options["preconditions"]["uid"].as_str().is_some_and(|uid| *uid != *job.view.uid) {
            return other_uid_to_delete();
        }
        self.judge(|model| model.check_touch(&job.view));
        if !job.view.deleting {
            self.judge(|model| model.check_deletion(&job));
            job.view.deleting = true;
            self.store_job(job, false);
        }
        self.job_reply(name, false)
    }

    fn patch_job(&mut self, name: &str, patch: &Value, whole: bool) -> Reply {
        let before = self.jobs[name].view.clone();
        let mut job = self.jobs[name].clone();
        let version = patch["metadata"]["resourceVersion"].as_str();
        if patch.is_array() {
            if let Err(refusal) = self.apply_operations(&mut job, patch) {
                return refusal;
            }
        } else if version.is_some_and(|version| version != before.version.to_string()) {
            return modified();
        } else if patch["metadata"]["uid"].as_str().is_some_and(|uid| *uid != *before.uid) {
            return other_uid_to_patch();
        } else if !patch["spec"]["ttlSecondsAfterFinished"].is_null() {
            self.judge(|model| model.check_ttl(&before));
            job.view.has_ttl = true;
        } else if !patch["metadata"]["labels"].is_null() {
            job.view.generation = ObservedJob::deserialize(patch).unwrap().generation;
        } else if let Some(pods) = patch["spec"]["parallelism"].as_i64() {
            job.view.parallelism = pods.try_into().ok();
            job.view.completions = job.view.parallelism;
            self.note("scale");
        } else if before.started && !before.suspended {
            return invalid("status.startTime: cannot be removed for an unsuspended Job");
        } else {
            job.view.started = false;
        }
        self.judge(|model| model.check_touch(&before));
        if before.suspended && !job.view.suspended {
            self.judge(|model| model.check_group_exists(&job));
            self.judge(|model| model.check_no_old_worker(&job.view));
        }
        if job.view != before {
            self.store_job(job, false);
        }
        self.job_reply(name, whole)
    }

    fn apply_operations(&mut self, job: &mut Job, operations: &Value) -> Result<(), Reply> {
        let old = self.job_json(&job.view.name);
        let mut new = old.clone();
        json_patch::patch(&mut new, &json_patch::Patch::deserialize(operations).unwrap()).unwrap();
        let resources = |job: &Value| job["spec"]["template"]["spec"]["containers"][0]["resources"].clone();
        if new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] {
            return Err(modified());
        } else if new["metadata"]["uid"] != old["metadata"]["uid"] {
            return Err(other_uid_to_patch());
        } else if new["spec"]["template"] != old["spec"]["template"] {
            if job.view.started || !job.view.suspended || resources(&new) != resources(&old) {
                if resources(&new) != resources(&old) {
                    self.truth.unresizable.insert(job.view.uid.clone());
                }
                return Err(invalid("spec.template: field is immutable"));
            }
            self.note("resume-with-changes");
        }
        let patched = ObservedJob::deserialize(&new).unwrap();
        if patched.membership != job.view.membership {
            self.note("regrouped");
        }
        let ObservedJob { execution, scheduling_hash, membership, suspended, ready_is_stale, .. } = patched;
        job.view =
            ObservedJob { execution, scheduling_hash, membership, suspended, ready_is_stale, ..job.view.clone() };
        job.json = new.to_string().into();
        Ok(())
    }

    fn jobset_reply(&self) -> Reply {
        success(200, serde_json::to_string(&self.jobset).unwrap())
    }

    fn write_status(&mut self, patch: &Value) -> Reply {
        let mut jobset = self.jobset.clone().unwrap();
        let value_at = |path: &str| {
            items(patch).iter().find(|operation| operation["path"] == path).map(|operation| &operation["value"])
        };
        if value_at("/metadata/resourceVersion").is_some_and(|version| text(version).parse() != Ok(version_of(&jobset)))
        {
            return modified();
        }
        let sent = JobSetStatus::deserialize(value_at("/status").unwrap()).unwrap();
        let status = if self.drops_added_status { as_upstream_stores(&sent) } else { sent };
        if jobset.status.as_ref() != Some(&status) {
            self.judge(|model| model.check_status(&jobset, &status));
            self.judge(|model| model.check_record(&jobset, &status));
            jobset.status = Some(status);
            self.store_jobset(jobset, false);
        }
        self.jobset_reply()
    }

    fn delete_jobset(&mut self, options: &Value) -> Reply {
        let jobset = self.jobset.clone().unwrap();
        let wanted = &options["preconditions"];
        let is_other = |field: &str, actual: &Option<String>| {
            !wanted[field].is_null() && wanted[field].as_str() != actual.as_deref()
        };
        if is_other("uid", &jobset.metadata.uid) {
            return other_uid_to_delete();
        } else if is_other("resourceVersion", &jobset.metadata.resource_version) {
            return modified();
        }
        self.truth.require(jobset.terminal_state().is_some(), "a JobSet that had not ended was deleted");
        self.note("ttl");
        self.store_jobset(jobset, true);
        version_reply(200, self.store.version.get())
    }

    fn stop_pods(&mut self, selector: &str) -> Reply {
        let (_, selector) = form_urlencoded::parse(selector.as_bytes()).next().unwrap();
        let uids: Vec<&str> = selector.split(['(', ',', ')']).collect();
        let hits_a_live_job = self.jobs.values().any(|job| !job.view.deleting && uids.contains(&&*job.view.uid));
        self.truth.require(!hits_a_live_job, "the pods of a Job that is not being deleted were stopped");
        for pod in self.pods.values().filter(|pod| uids.contains(&&*pod.job_uid)).cloned().collect::<Vec<_>>() {
            self.delete_pod(pod);
        }
        self.note("pods-stopped");
        version_reply(200, 0)
    }

    /// The patch takes its labels away, so to a watch of the JobSets' pods it has gone.
    fn keep_pod(&mut self, name: &str, patch: &Value) -> Reply {
        let Some(pod) = self.pods.get(name).filter(|pod| patch[0]["value"] == *pod.uid).cloned() else {
            return not_found();
        };
        self.store_pod(pod, true);
        version_reply(200, self.store.version.get())
    }

    fn remove_pod(&mut self, name: &str, is_deletion: bool, body: &Value) -> Reply {
        let uid = body["preconditions"]["uid"].as_str().or(body["metadata"]["uid"].as_str());
        let Some(mut pod) = self.pods.get(name).filter(|pod| uid.is_none_or(|uid| *uid == *pod.uid)).cloned() else {
            return not_found();
        };
        if is_deletion && !self.judges_requests && body["gracePeriodSeconds"].is_null() {
            self.delete_pod(pod);
            return version_reply(200, self.store.version.get());
        }
        let ends_it = body["status"]["phase"] == "Failed";
        if ends_it || body["gracePeriodSeconds"] == 0 {
            self.judge(|model| model.check_forcing(&pod, is_deletion));
        } else {
            self.judge(|model| model.check_eviction(&pod));
        }
        pod.failed |= ends_it;
        self.store_pod(pod, is_deletion);
        version_reply(200, self.store.version.get())
    }
}
