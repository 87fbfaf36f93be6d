//! PodGroups, under stand-ins for the schedulers' CRDs. No scheduler runs.

use crate::common::*;

const SCHEDULERS: [(&str, &str, &str); 4] = [
    ("Volcano", "scheduling.volcano.sh/v1beta1", "/spec/minMember"),
    ("Coscheduling", "scheduling.x-k8s.io/v1alpha1", "/spec/minMember"),
    ("KAI", "scheduling.run.ai/v2alpha2", "/spec/minMember"),
    ("Native", "scheduling.k8s.io/v1beta1", "/spec/schedulingPolicy/gang/minCount"),
];

fn stand_in(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap();
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

async fn groups(space: &Space, api_version: &str) -> Result<Vec<Value>> {
    let list = space.api.get(&format!("/apis/{api_version}/namespaces/{}/podgroups", space.name)).await?;
    Ok(items(&list["items"]).to_vec())
}

async fn await_sizes(space: &Space, api_version: &str, size: &str, wanted: &[i64]) -> Result<Vec<Value>> {
    eventually(&format!("groups of {wanted:?} in {}", space.name), async || {
        let groups = groups(space, api_version).await?;
        let sizes: Vec<i64> = groups.iter().filter_map(|group| group.pointer(size)?.as_i64()).collect();
        ensure!(sizes == wanted, "they are {groups:?}");
        Ok(groups)
    })
    .await
}

async fn follow_a_run(cluster: &Cluster, (scheduler, api_version, size): (&str, &str, &str)) -> Result<()> {
    let space = cluster.namespace(&scheduler.to_lowercase()).await?;
    let stages = [stage("a", 1), stage("w", 2).pods(3).after(&[("a", "Complete")])];
    space.create(&jobset("js", stages).annotated(keys::GANG_SCHEDULER, scheduler)).await?;
    space.await_message("js", "PodGroup").await?;
    assert_eq!(space.names("Job").await?, [""; 0], "a Job was made with no group");

    cluster.install_crd(&stand_in(api_version, "PodGroup")).await?;
    let first = await_sizes(&space, api_version, size, &[1]).await?;
    space.set_job("js-a-0", "succeeded").await?;
    // Kubernetes 1.34 drops the pod field that names a native group.
    if scheduler != "Native" {
        let job = space.get("Job", "js-a-0").await?;
        assert_mentions(&job["spec"]["template"]["metadata"].to_string(), &[text(&first[0]["metadata"]["name"])]);
    }
    await_sizes(&space, api_version, size, &[6]).await?;
    space.set_job("js-w-0", "succeeded").await?;
    await_sizes(&space, api_version, size, &[3]).await?;
    space.suspend("js", true).await?;
    await_sizes(&space, api_version, size, &[]).await?;
    space.suspend("js", false).await?;
    await_sizes(&space, api_version, size, &[3]).await?;
    space.await_field("Job", "js-w-1", "/spec/suspend", false).await?;
    space.set_job("js-w-1", "succeeded").await?;
    await_sizes(&space, api_version, size, &[]).await.map(drop)
}

async fn follow_spec_scheduling(cluster: &Cluster) -> Result<()> {
    let (_, native, size) = SCHEDULERS[3];
    cluster.install_crd(&stand_in(native, "Workload")).await?;
    let space = cluster.namespace("workload").await?;
    space.create(&read("examples/gangs/scheduling.yaml")?[0]).await?;
    space.await_names("Job", &["workload-workers-0", "workload-workers-1"]).await?;
    let groups = await_sizes(&space, native, size, &[4]).await?;
    let workloads = space.api.get(&format!("/apis/{native}/namespaces/workload/workloads")).await?;
    assert_eq!(workloads["items"][0]["metadata"]["name"], groups[0]["metadata"]["name"]);
    Ok(())
}

#[tokio::test]
async fn a_group_comes_before_its_jobs_shrinks_with_them_and_goes_when_they_stop() -> Result<()> {
    // While the server has a version of that group built in, it serves no CRD of it.
    let flags = ["--runtime-config=scheduling.k8s.io/v1=false", "--disable-admission-plugins=Priority"];
    let cluster = ClusterSetup { apiserver_flags: flags.map(String::from).into(), ..ClusterSetup::without_pods() }
        .start()
        .await?;
    let _controller = ControllerSetup::ours()?.with_all_gates().start(&cluster).await?;
    let plain = cluster.namespace("plain").await?;
    plain.create(&jobset("js", [stage("w", 1)])).await?;
    plain.await_names("Job", &["js-w-0"]).await?;
    assert!(cluster.audit_from(&mut 0)?.iter().all(|record| record.resource != "podgroups"));

    futures::future::try_join_all(SCHEDULERS.map(|scheduler| follow_a_run(&cluster, scheduler))).await?;
    follow_spec_scheduling(&cluster).await
}

#[tokio::test]
async fn each_example_is_rendered_with_its_group_and_drawn_with_its_gang() {
    for name in ["volcano", "coscheduling", "kai", "native", "scheduling"] {
        let file = format!("examples/gangs/{name}.yaml");
        let mut render = program("kubectl-jobset");
        render.args(["render", "-f", &file, "--feature-gates=AllAlpha=true"]);
        assert_mentions(&run(render, "").await.text, &["kind: PodGroup", "kind: Job"]);
        let mut graph = program("kubectl-jobset");
        graph.args(["graph", "-f", &file]);
        assert_mentions(&run(graph, "").await.stdout.to_lowercase(), &["gang"]);
    }
}
