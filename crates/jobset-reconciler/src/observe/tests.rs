//! Protobuf against JSON, on a real API server.

use futures::StreamExt;
use http::Method;
use jobset_testkit::fixtures::{self, Edit};
use jobset_testkit::{ClusterSetup, Space};
use kube::client::Body;
use serde_json::{Value, json};

use crate::observe::stream::{Event, Events};
use crate::observe::watch::{Collection, Format, watch};
use crate::transport::clock::ServerClock;
use crate::transport::protobuf::{self, Envelope};
use crate::transport::reply::Meaning;
use crate::transport::request::Resource;
use crate::transport::send::send;
use crate::watched::Change;
use crate::{Settings, render};
use jobset_planner::decode::metadata::Seen;
use jobset_planner::decode::metadata::{Decode, Encoded};
use jobset_planner::{ObservedJob, ObservedPod};

const JOB: &str = "js-a-0";

fn job() -> Value {
    let stage = fixtures::manual_stage("a", 1).pods(4).with("/template/spec/backoffLimitPerIndex", 1);
    let jobset = fixtures::jobset("js", [stage]).with("/metadata/uid", "u").with("/status/restarts", 2);
    render::job(&serde_json::from_value(jobset).unwrap(), 0, 0, &Settings::default()).unwrap()
}

async fn assert_as_in_json(space: &Space, seen: &Seen<Box<ObservedJob>>) {
    let stored = space.get("Job", JOB).await.unwrap().to_string();
    assert_eq!(format!("{seen:#?}"), format!("{:#?}", Box::<ObservedJob>::decode(&stored).unwrap()));
}

#[tokio::test]
async fn protobuf_says_what_json_says() {
    let setup = ClusterSetup { collects_garbage: false, ..ClusterSetup::without_pods() };
    let cluster = setup.start().await.unwrap();
    let space = cluster.namespace("default").await.unwrap();
    a_job_reads_alike_all_its_life(&space).await;
    a_pod_reads_alike(&space).await;
    replies_keep_their_meaning(&cluster.namespace("replies").await.unwrap()).await;
    a_watch_from_too_far_back_says_so(&cluster, &space).await;
}

async fn a_job_reads_alike_all_its_life(space: &Space) {
    let created = space.create(&job().annotated("jobset-rs/stale-ready", "true")).await.unwrap();
    let collection = Collection {
        advice: "",
        path: space.path("Job"),
        label_selector: None,
        format: Format::Protobuf,
        clock: ServerClock::default(),
    };
    let mut changes = watch::<Box<ObservedJob>>(space.api.client.clone(), collection).boxed();
    let Some(Change::Listed(all, _)) = changes.next().await else { panic!("no list came first") };
    assert_as_in_json(space, &all[0]).await;

    let busy = json!({"active": 1, "succeeded": 1, "completedIndexes": "0", "failedIndexes": "1-2", "terminating": 1});
    let undated = json!([{"type": "FailureTarget", "status": "True", "reason": "Why", "message": "é"}]);
    let edits = [
        ("", json!({"spec": {"suspend": true}})),
        ("", json!({"spec": {"suspend": false}})),
        ("/status", fixtures::job_status(&created, "ready")),
        ("/status", json!({"status": busy.with("/ready", 1)})),
        ("/status", json!({"status": {"terminating": 0, "uncountedTerminatedPods": {"failed": ["p"]}}})),
        ("/status", json!({"status": {"uncountedTerminatedPods": {"failed": null, "succeeded": ["q"]}}})),
        ("/status", json!({"status": {"conditions": undated}})),
        (
            "/status",
            json!({"status": {"conditions": fixtures::job_status(&created, "failing")["status"]["conditions"]}}),
        ),
    ];
    for (part, patch) in edits {
        space.patch("Job", &format!("{JOB}{part}"), &patch).await.unwrap();
        let Some(Change::Applied(seen)) = changes.next().await else { panic!("{patch} gave no change") };
        assert_as_in_json(space, &seen).await;
    }

    send(&space.api.client, Resource::Jobs.named("default", JOB).delete(&json!({}), "Foreground")).await;
    let Some(Change::Applied(seen)) = changes.next().await else { panic!("the deletion gave no change") };
    assert!(seen.object.deleting);
    assert_as_in_json(space, &seen).await;
    space.patch("Job", JOB, &json!({"metadata": {"finalizers": null}})).await.unwrap();
    assert!(matches!(changes.next().await, Some(Change::Deleted(seen)) if &*seen.object.name == JOB));
}

async fn a_pod_reads_alike(space: &Space) {
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": JOB, "uid": "j", "controller": true});
    let pod =
        job()["spec"]["template"].take().with("/apiVersion", "v1").with("/kind", "Pod").with("/metadata/name", "p");
    let pod =
        pod.with("/metadata/ownerReferences", json!([owner])).annotated(jobset_api::keys::EXCLUSIVE_TOPOLOGY, "rack");
    space.create(&pod.with("/spec/nodeName", "n").with("/spec/nodeSelector/rack", "r")).await.unwrap();

    let at = |second: u8| format!("2026-01-01T00:00:0{second}Z");
    let exit = |second| json!({"terminated": {"exitCode": 9, "reason": "OOMKilled", "message": "é", "startedAt": at(second - 1), "finishedAt": at(second)}});
    let container = json!({"name": "main", "image": "i", "imageID": "", "ready": false, "restartCount": 2, "state": exit(5), "lastState": exit(3)});
    let evicted = json!({"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler", "message": "m", "lastTransitionTime": at(1)});
    space
        .patch(
            "Pod",
            "p/status",
            &json!({"status": {"phase": "Running", "conditions": [evicted], "containerStatuses": [container]}}),
        )
        .await
        .unwrap();
    space.delete("Pod", "p").await.unwrap();

    let collection = Collection {
        advice: "",
        path: space.path("Pod"),
        label_selector: None,
        format: Format::Protobuf,
        clock: ServerClock::default(),
    };
    let mut changes = watch::<Box<ObservedPod>>(space.api.client.clone(), collection).boxed();
    let Some(Change::Listed(all, _)) = changes.next().await else { panic!("no list came first") };
    let stored = space.get("Pod", "p").await.unwrap().to_string();
    assert_eq!(all[0].object, Box::<ObservedPod>::decode(&stored).unwrap().object);
    assert_eq!((all[0].object.troubles.len(), all[0].object.deletion.is_some()), (3, true));
}

async fn replies_keep_their_meaning(space: &Space) {
    let client = &space.api.client;
    let target = || Resource::Jobs.named(&space.name, JOB);
    let missing = send(client, target().set_suspend("u", true)).await;
    assert_eq!(missing.meaning(), Meaning::Gone);
    assert_eq!(missing.message(), "jobs.batch \"js-a-0\" not found");

    send(client, Resource::Jobs.create(&space.name, &job())).await;
    let path = format!("{}/{JOB}?fieldManager=queue", space.path("Job"));
    let label = json!({"metadata": {"labels": {"queue": "a"}}});
    let before = space.api.call(Method::PATCH, &path, "application/merge-patch+json", Some(&label)).await.unwrap();
    let reply = send(client, target().set_suspend(before["metadata"]["uid"].as_str().unwrap(), true)).await;
    let after = space.get("Job", JOB).await.unwrap();
    assert_eq!(reply.version().to_string(), after["metadata"]["resourceVersion"]);

    let owners = |job: &Value| {
        let entries = job["metadata"]["managedFields"].as_array().unwrap().iter();
        entries.map(|entry| (entry["manager"].to_string(), entry["fieldsV1"].to_string())).collect()
    };
    let [before, after]: [std::collections::BTreeMap<_, _>; 2] = [&before, &after].map(owners);
    assert_eq!(before.len(), 2);
    assert_eq!(before, after, "a suspension must leave each field with its owner");
}

async fn a_watch_from_too_far_back_says_so(cluster: &jobset_testkit::Cluster, space: &Space) {
    // A new server's cache begins at the present.
    cluster.start_apiserver().await.unwrap();
    let first_event = jobset_testkit::eventually("the watch to be refused", async || {
        let request = http::Request::get(format!("{}?watch=true&resourceVersion=1", space.path("Job")));
        let request = request.header(http::header::ACCEPT, protobuf::MEDIA_TYPE).body(Body::empty())?;
        let response = space.api.client.send(request).await?;
        if !response.status().is_success() {
            return Err(std::io::Error::other(response.status().to_string()).into());
        }
        Ok(Events::new(response).next().await.unwrap())
    });
    let Some(Event::Error(status)) = first_event.await.unwrap() else { panic!("it was not refused") };
    assert!(String::from_utf8_lossy(&status).contains("too old resource version"));
}

#[test]
fn text_that_is_not_utf8_hides_no_job() {
    let field = |number: u8, content: &[u8]| [&[number << 3 | 2, content.len().try_into().unwrap()], content].concat();
    let annotation = [field(1, b"note"), field(2, b"\xff")].concat();
    let metadata = [field(1, b"name"), field(12, &annotation)].concat();
    let seen: Seen<Box<ObservedJob>> = Encoded::Protobuf(field(1, &metadata).into()).decode().unwrap();
    assert_eq!(&*seen.object.name, "name");
    assert!(Envelope::open(&b"k8s\0\x0a\x7f"[..].into()).is_err());
}
