//! `kubectl jobset logs`, against a kubelet that drops its streams.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{StatusCode, Uri};
use jobset_runtime::{Certificate, Tls};

use crate::common::*;

/// A JobSet with one running pod, on a node whose kubelet gives `answer(query)` for its log.
async fn pod_with_log(name: &str, answer: fn(&str) -> (StatusCode, String)) -> Result<Space> {
    let space = bare().await.namespace(name).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let endpoints = json!({"kubeletEndpoint": {"Port": listener.local_addr()?.port()}});
    let status = json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": endpoints});
    space.api.post("/api/v1/nodes", &json!({"metadata": {"name": name}, "status": status})).await?;
    let routes =
        axum::Router::new().fallback(move |uri: Uri| std::future::ready(answer(uri.query().unwrap_or_default())));
    let tls = Some(Tls::new(Certificate::self_signed()?));
    tokio::spawn(jobset_runtime::serve(listener, tls, routes, std::future::pending::<()>()));

    space.create(&jobset("js", [stage("w", 1)])).await?;
    let template = stage("w", 1)["template"].take();
    let job = template.clone().with("/apiVersion", "batch/v1").with("/kind", "Job").with("/metadata/name", "js-w-0");
    let uid = space.create(&job).await?["metadata"]["uid"].take();
    let owners = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "js-w-0", "uid": uid}]);
    let metadata = json!({"name": "p", "labels": {keys::JOBSET_NAME: "js"}, "ownerReferences": owners});
    let spec = template["spec"]["template"]["spec"].clone().with("/nodeName", name);
    space.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await?;
    let container = json!({"name": "main", "image": "i", "imageID": "", "ready": true, "restartCount": 0, "state": {"running": {}}});
    space.patch("Pod", "p/status", &json!({"status": {"phase": "Running", "containerStatuses": [container]}})).await?;
    Ok(space)
}

#[tokio::test]
async fn a_dropped_stream_is_reopened_without_losing_or_repeating_a_byte() -> Result<()> {
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    fn lines() -> [String; 4] {
        ["\x1b[32mgreen\x1b[0m\n".into(), "10%\r100%\r\n".into(), "x".repeat(3 << 20) + "\n", "no newline".into()]
    }
    let space = pod_with_log("dropping", |_| {
        let log = lines().map(|line| format!("2026-01-01T00:00:00.5Z {line}")).concat();
        match REQUESTS.fetch_add(1, Ordering::Relaxed) {
            0 => (StatusCode::OK, log[..65].to_owned()),
            1 => (StatusCode::INTERNAL_SERVER_ERROR, String::new()),
            2 => (StatusCode::OK, log[..(2 << 20) + 500].to_owned()),
            _ => (StatusCode::OK, log),
        }
    })
    .await?;
    let end = async {
        eventually("a whole stream", async || holds(REQUESTS.load(Ordering::Relaxed) > 3)).await?;
        anyhow::Ok(space.delete("JobSet", "js").await?)
    };
    let (ran, ended) = tokio::join!(plugin(bare().await, &space, "logs js -f --tail=-1 --prefix=false", ""), end);
    ended?;
    assert!(ran.code == 0 && ran.stdout == lines().concat(), "{} bytes: {:.200?}", ran.stdout.len(), ran.text);
    Ok(())
}

#[tokio::test]
async fn a_log_that_cannot_be_read_is_an_error() -> Result<()> {
    let refused = pod_with_log("refusing", |_| (StatusCode::INTERNAL_SERVER_ERROR, String::new())).await?;
    let removed =
        pod_with_log("removed", |_| (StatusCode::OK, "unable to retrieve container logs for x".into())).await?;
    for (space, command, said) in [
        (&refused, "logs js", "cannot read the whole log of p/main"),
        (&removed, "logs js", "has no log of it"),
        (&removed, "logs js -l no=pod", "no container has a log"),
    ] {
        let ran = plugin(bare().await, space, command, "").await;
        assert!(ran.code == 1 && ran.stdout.is_empty() && ran.text.contains(said), "{ran:?}");
    }
    Ok(())
}
