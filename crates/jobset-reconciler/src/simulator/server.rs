//! The model API server's answers. `conformance` holds them to the real one's.

use http::Method;
use jobset_api::JobSetStatus;
use jobset_syntax::json::{items, text};
use jobset_testkit::fixtures::Edit;
use serde::Deserialize;
use serde_json::{Value, json};

use super::model::{Job, Model, version_of};
use crate::ObservedJob;
use crate::execute::{Reply, Request};
use crate::observe::Companion;
use crate::observe::wire::Decode;
use crate::plan::status::as_upstream_stores;

pub(super) fn refusal(code: u16, message: &str) -> Reply {
    Reply { code, body: json!({"message": message}).to_string().into(), retry_after: None }
}

fn success(code: u16, body: String) -> Reply {
    Reply { code, body: body.into(), retry_after: None }
}

impl Model {
    pub(super) fn handle(&mut self, request: &Request) -> Reply {
        let tail =
            request.path.split_once("/namespaces/default/").map_or(&request.path["/api/v1/".len()..], |(_, tail)| tail);
        let body = || serde_json::from_slice::<Value>(&request.body).unwrap();
        match (&request.method, tail.split('/').collect::<Vec<_>>().as_slice()) {
            (_, ["events", ..]) => success(201, String::new()),
            (_, ["nodes", name]) => success(200, json!({"metadata": {"labels": {"rack": name}}}).to_string()),
            (_, ["services"]) => self.create_companion(Companion::Service, &body()),
            (_, ["persistentvolumeclaims"]) => self.create_companion(Companion::Claim, &body()),
            (_, ["jobs"]) => self.create_job(request),
            (_, ["jobs", name, ..]) if !self.jobs.contains_key(*name) => refusal(404, "not found"),
            (&Method::GET, ["jobs", name]) => self.job_reply(name, true),
            (&Method::DELETE, ["jobs", name]) => self.delete_job(name, &body()),
            (_, ["jobs", name, ..]) => self.patch_job(name, &body(), request.wants_object),
            (_, ["jobsets", ..]) if self.jobset.is_none() => refusal(404, "not found"),
            (&Method::GET, ["jobsets", _]) => self.jobset_reply(),
            (&Method::DELETE, ["jobsets", _]) => self.delete_jobset(&body()),
            (_, ["jobsets", _, "status"]) => self.write_status(&body()),
            (method, ["pods", name, ..]) => self.evict(name, *method == Method::DELETE, &body()),
            other => panic!("the model has no {other:?}"),
        }
    }

    fn version_reply(code: u16, version: u64) -> Reply {
        success(code, format!(r#"{{"metadata":{{"resourceVersion":"{version}"}}}}"#))
    }

    fn create_companion(&mut self, kind: Companion, object: &Value) -> Reply {
        let name = text(&object["metadata"]["name"]);
        if self.companions.contains_key(&(kind, name.to_owned())) {
            return refusal(409, "already exists");
        }
        self.store_companion(kind, name, Some(text(&object["metadata"]["ownerReferences"][0]["uid"]).to_owned()));
        Self::version_reply(201, self.version)
    }

    fn create_job(&mut self, request: &Request) -> Reply {
        let mut view = *Box::<ObservedJob>::decode(std::str::from_utf8(&request.body).unwrap()).unwrap().object;
        self.check_creation(&view);
        if self.jobs.contains_key(&view.name) {
            return refusal(409, "already exists");
        }
        (view.uid, view.created) = (self.new_uid().into(), Some(self.now));
        self.store_job(Job { view, json: request.body.clone() }, false);
        Self::version_reply(201, self.version)
    }

    fn job_json(&self, name: &str) -> Value {
        let Job { view, json } = &self.jobs[name];
        (serde_json::from_slice::<Value>(json).unwrap())
            .with("/metadata/uid", &*view.uid)
            .with("/metadata/resourceVersion", view.version.to_string())
            .with("/spec/suspend", view.suspended)
            .with("/status/startTime", view.started.then_some("2026-01-01T00:00:00Z"))
    }

    fn job_reply(&self, name: &str, whole: bool) -> Reply {
        if whole {
            success(200, self.job_json(name).to_string())
        } else {
            Self::version_reply(200, self.jobs[name].view.version)
        }
    }

    fn delete_job(&mut self, name: &str, options: &Value) -> Reply {
        if options["preconditions"]["uid"].as_str().is_some_and(|uid| *uid != *self.jobs[name].view.uid) {
            return refusal(409, "the precondition failed");
        }
        self.check_touch(name, true);
        if !self.jobs[name].view.deleting {
            let mut job = self.jobs.remove(name).unwrap();
            job.view.deleting = true;
            self.store_job(job, false);
        }
        self.job_reply(name, false)
    }

    fn patch_job(&mut self, name: &str, patch: &Value, whole: bool) -> Reply {
        let before = self.jobs[name].view.clone();
        let (mut view, mut json) = (before.clone(), self.jobs[name].json.clone());
        if patch.is_array() {
            let (old, mut new) = (self.job_json(name), self.job_json(name));
            json_patch::patch(&mut new, &json_patch::Patch::deserialize(patch).unwrap()).unwrap();
            let resources = |job: &Value| job["spec"]["template"]["spec"]["containers"][0]["resources"].clone();
            if new["metadata"]["resourceVersion"] != old["metadata"]["resourceVersion"] {
                return refusal(409, "the object has been modified");
            } else if new["metadata"]["uid"] != old["metadata"]["uid"] {
                return refusal(422, "metadata.uid: field is immutable");
            } else if new["spec"]["template"] != old["spec"]["template"] {
                if view.started || !view.suspended || resources(&new) != resources(&old) {
                    self.truth.too_old_to_resize |= resources(&new) != resources(&old);
                    return refusal(422, "spec.template: field is immutable");
                }
                self.note("resume-with-changes");
            }
            let patched = ObservedJob::deserialize(&new).unwrap();
            (view.suspended, view.origin, view.execution) = (patched.suspended, patched.origin, patched.execution);
            json = new.to_string().into();
        } else if patch["metadata"]["uid"].as_str().is_some_and(|uid| *uid != *view.uid) {
            return refusal(422, "metadata.uid: field is immutable");
        } else if let Some(pods) = patch["spec"]["parallelism"].as_i64() {
            (view.parallelism, view.completions) = (pods.try_into().ok(), pods.try_into().ok());
            self.note("scale");
        } else if view.started && !view.suspended {
            return refusal(422, "status.startTime: cannot be removed for an unsuspended Job");
        } else {
            view.started = false;
        }
        self.check_touch(name, false);
        if view != before {
            self.store_job(Job { view, json }, false);
        }
        self.job_reply(name, whole)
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
            return refusal(409, "the object has been modified");
        }
        let status = JobSetStatus::deserialize(value_at("/status").unwrap()).unwrap();
        let status = if self.drops_added_status { as_upstream_stores(&status) } else { status };
        if jobset.status.as_ref() != Some(&status) {
            self.check_status(&status);
            jobset.status = Some(status);
            self.store_jobset(jobset, false);
        }
        self.jobset_reply()
    }

    fn delete_jobset(&mut self, options: &Value) -> Reply {
        let (jobset, wanted) = (self.jobset.clone().unwrap(), &options["preconditions"]);
        let is_other = |field: &str, actual: &Option<String>| {
            !wanted[field].is_null() && wanted[field].as_str() != actual.as_deref()
        };
        if is_other("uid", &jobset.metadata.uid) || is_other("resourceVersion", &jobset.metadata.resource_version) {
            return refusal(409, "the precondition failed");
        }
        self.truth.require(jobset.terminal_state().is_some(), "a JobSet that had not ended was deleted");
        self.note("ttl");
        self.store_jobset(jobset, true);
        Self::version_reply(200, self.version)
    }

    fn evict(&mut self, name: &str, is_deletion: bool, body: &Value) -> Reply {
        let uid = body["preconditions"]["uid"].as_str().or(body["metadata"]["uid"].as_str());
        let Some((pod, _)) = self.pods.get(name).filter(|(pod, _)| uid.is_none_or(|uid| *uid == *pod.uid)).cloned()
        else {
            return refusal(404, "not found");
        };
        let is_misplaced =
            pod.placement.as_ref().is_some_and(|placement| placement.selected.as_deref() == Some("wrong"));
        self.truth.require(is_misplaced, "a pod in the right place was evicted");
        if is_deletion {
            self.note("eviction");
            self.store_pod(pod, None);
        }
        Self::version_reply(200, self.version)
    }
}
