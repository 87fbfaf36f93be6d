//! The model and a real API server, given the same requests, must answer alike.

use jobset_testkit::fixtures::{self, Edit};
use jobset_testkit::{ClusterSetup, Space};
use serde_json::{Value, json};

use crate::cluster::model::Model;
use jobset_planner::model::companion::Kind;
use jobset_planner::model::key::Key;
use jobset_reconciler::internals::send;
use jobset_reconciler::internals::{Meaning, Reply};
use jobset_reconciler::internals::{Request, Resource};
use jobset_reconciler::{Settings, render};

enum Server {
    Model(Box<Model>),
    Real(Space),
}

impl Server {
    async fn send(&mut self, request: Request) -> Reply {
        match self {
            Self::Model(model) => model.handle(&request),
            Self::Real(space) => send(&space.api.client, request).await,
        }
    }

    async fn metadata(&mut self, resource: Resource, name: &str) -> Value {
        let reply = self.send(resource.named("default", name).get().for_object()).await;
        serde_json::from_slice::<Value>(&reply.body).unwrap()["metadata"].take()
    }

    async fn start_job(&mut self) {
        match self {
            Self::Model(model) => model.jobs.get_mut("js-a-0").unwrap().view.started = true,
            Self::Real(space) => space.set_job("js-a-0", "stopped").await.unwrap(),
        }
    }
}

/// Each request's name, its code and meaning, and whether it moved the object's version.
async fn transcript(mut server: Server, jobset: Value) -> Vec<(&'static str, u16, Meaning, bool)> {
    let jobset = serde_json::from_value(jobset).unwrap();
    let job = render::job(&jobset, 0, 0, &Settings::default()).unwrap();
    let service = json!({"metadata": {"name": "js"}, "spec": {"clusterIP": "None"}});
    let steps = "get-missing create create-again service service-again suspend-other suspend suspend-again start reschedule-started \
        clear-other clear resize reschedule-stale reschedule start clear-running scale delete-other delete delete-again patch-missing \
        status status-again status-stale ttl-stale ttl-other";
    let mut lines = Vec::new();
    for step in steps.split_whitespace() {
        let is_about_jobset = step.starts_with("status") || step.starts_with("ttl");
        let (resource, name) = if is_about_jobset { (Resource::JobSets, "js") } else { (Resource::Jobs, "js-a-0") };
        let before = server.metadata(resource, name).await;
        let target = resource.named("default", name);
        let uid = if step.ends_with("other") { "other" } else { before["uid"].as_str().unwrap_or_default() };
        let version = if step.ends_with("stale") { json!("1") } else { before["resourceVersion"].clone() };
        let guarded = |path: &str, value: Value| json!([{"op": "add", "path": "/metadata/resourceVersion", "value": version}, {"op": "add", "path": path, "value": value}]);
        let request = match step.split('-').next().unwrap() {
            "get" => target.get(),
            "create" => Resource::Jobs.create("default", &job),
            "service" => Resource::Companions(Kind::Service).create("default", &service),
            "suspend" => target.set_suspend(uid, true),
            "scale" => target.merge(uid, json!({"spec": {"parallelism": 2, "completions": 2}})),
            "clear" => target.status().merge(uid, json!({"status": {"startTime": null}})),
            "resize" => target
                .json_patch(&guarded("/spec/template/spec/containers/0/resources", json!({"limits": {"cpu": "1"}}))),
            "reschedule" => {
                let mut operations = guarded("/spec/template/spec/nodeSelector", json!({"pool": "a"}));
                operations.as_array_mut().unwrap().push(json!({"op": "add", "path": "/spec/suspend", "value": false}));
                target.json_patch(&operations)
            }
            "delete" => target.delete(&json!({"uid": uid}), "Foreground"),
            "patch" => Resource::Jobs.named("default", "absent").set_suspend(uid, true),
            "status" => target.status().json_patch(&guarded("/status", json!({"restarts": 0, "phase": "Pending"}))),
            "ttl" => target.delete(&json!({"uid": uid, "resourceVersion": version}), "Foreground"),
            _ => {
                server.start_job().await;
                continue;
            }
        };
        let reply = server.send(request).await;
        assert!(!step.ends_with("other") || reply.meaning() == Meaning::Gone, "{step}: {}", reply.message());
        lines.push((
            step,
            reply.code,
            reply.meaning(),
            server.metadata(resource, name).await["resourceVersion"] != before["resourceVersion"],
        ));
    }
    lines
}

#[tokio::test]
async fn the_model_answers_as_a_real_api_server_does() {
    let cluster = ClusterSetup { collects_garbage: false, ..ClusterSetup::without_pods() }.start().await.unwrap();
    let space = cluster.namespace("default").await.unwrap();
    let stored = space.create(&fixtures::jobset("js", [fixtures::stage("a", 1)])).await.unwrap();
    let mut model = Box::new(Model::new(&std::rc::Rc::default(), Key::new("default", "js")));
    model.store.version.set(10);
    model.store_jobset(
        serde_json::from_value(stored.clone().with("/metadata/managedFields", Value::Null)).unwrap(),
        false,
    );
    assert_eq!(transcript(Server::Model(model), stored.clone()).await, transcript(Server::Real(space), stored).await);
}
