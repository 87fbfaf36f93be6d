//! What `lint` says of a Job template, held to what the API server does with it.

use jobset_api::FeatureGates;

use crate::common::*;

#[tokio::test]
async fn lint_warns_of_exactly_the_templates_that_the_api_server_refuses() -> Result<()> {
    let space = bare().await.namespace("templates").await?;
    let of_container = json!([
        {"name": "Main"}, {"image": ""}, {"imagePullPolicy": "always"}, {"imagePullPolicy": "Always"},
        {"env": [{"name": "A=B"}]}, {"env": [{"name": "1.a"}]},
        {"env": [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels"}}}]},
        {"resources": {"requests": {"example.com/gpu": 1}}}, {"resources": {"limits": {"example.com/gpu": 1}}},
        {"resources": {"limits": {"example.com/gpu": "500m"}}}, {"resources": {"limits": {"gpu": 1}}},
        {"resources": {"limits": {"hugepages-2Mi": "4Mi"}}}, {"resources": {"limits": {"cpu": -1}}},
        {"volumeMounts": [{"name": "v", "mountPath": ""}]}, {"volumeMounts": [{"name": "w", "mountPath": "/w"}]},
        {"volumeMounts": [{"name": "v", "mountPath": "/v", "subPath": "../x"}]},
        {"volumeMounts": [{"name": "v", "mountPath": "/v", "subPath": "..x"}]},
        {"ports": [{"containerPort": 70000}]}, {"ports": [{"containerPort": 1, "name": "a-name-of-16-long"}]},
        {"ports": [{"containerPort": 1, "name": "nccl", "protocol": "UDP"}]},
        {"readinessProbe": {}}, {"readinessProbe": {"tcpSocket": {"port": "80"}}},
        {"readinessProbe": {"tcpSocket": {"port": 80}, "successThreshold": 2}},
        {"startupProbe": {"tcpSocket": {"port": 80}, "successThreshold": 2}},
    ]);
    let of_pod = json!([
        {"restartPolicy": "Always"}, {"hostname": "a.b"}, {"dnsPolicy": "None"}, {"serviceAccountName": "A"},
        {"nodeSelector": {"a/b/c": "x"}}, {"nodeSelector": {"example.com/a": "x"}},
        {"tolerations": [{"operator": "Exists", "value": "x"}]}, {"tolerations": [{"operator": "Exists"}]},
        {"volumes": [{"name": "v", "emptyDir": {}}, {"name": "v", "emptyDir": {}}]},
        {"volumes": [{"name": "v", "configMap": {}}]}, {"initContainers": [{"name": "main", "image": "x"}]},
    ]);
    let of_job = json!([
        {"backoffLimit": -1}, {"maxFailedIndexes": 1}, {"selector": {"matchLabels": {"a": "b"}}}, {"selector": {}},
        {"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [0]}}]}},
        {"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0]}}]}},
    ]);
    let places = [("/template/spec/containers/0", of_container), ("/template/spec", of_pod), ("", of_job)];
    for (place, changes) in &places {
        for change in items(changes) {
            let (field, value) = change.as_object().unwrap().iter().next().unwrap();
            let stage = stage("w", 1)
                .with_pod("/spec/volumes", json!([{"name": "v", "emptyDir": {}}]))
                .with(&format!("/template/spec{place}/{field}"), value.clone());
            let job = stage["template"].clone().with("/metadata/name", "job");
            let answer = space.api.post(&(space.path("Job") + "?dryRun=All"), &job).await;
            let verdict = jobset_webhook::lint(&mut jobset("js", [stage]), FeatureGates::default());
            let objects = !verdict.is_accepted() || !verdict.warnings.is_empty();
            assert_eq!(objects, answer.is_err(), "{change}: {verdict:?}, {:?}", answer.err());
        }
    }
    Ok(())
}
