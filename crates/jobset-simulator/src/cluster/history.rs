//! The lines that tell of a run which has failed.

use serde_json::Value;

use jobset_planner::decode::jobset::StoredJobSet;
use jobset_planner::decode::metadata::Seen;
use jobset_reconciler::ObservedJob;
use jobset_reconciler::internals::Change;
use jobset_reconciler::internals::Request;
use jobset_reconciler::internals::Update;

pub(crate) fn of_request(request: &Request) -> String {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let value = &body[2]["value"];
    let detail = if body["metadata"]["name"].is_string() {
        body["metadata"]["name"].to_string()
    } else if request.path.contains("jobsets/") && !value.is_null() {
        format!("{} {} {}", value["phase"], value["restarts"], value["message"])
    } else if value.is_boolean() {
        format!("suspend={value}")
    } else {
        body["spec"].to_string()
    };
    format!("{} {} {detail}", request.method, request.path.rsplit("namespaces/").next().unwrap_or_default())
}

pub(crate) fn of_update(update: &Update) -> String {
    let text = match update {
        Update::JobSets(_, change) => of_change(change, |seen| of_jobset(&seen.object)),
        Update::Jobs(_, change) => of_change(change, |seen| of_job(&seen.object)),
        Update::Companions(_, kind, change) => of_change(change, |seen| format!("{kind:?} {}", seen.key)),
        Update::Nodes(_, change) => of_change(change, |seen| format!("node {} {:?}", seen.key.name(), seen.object)),
        Update::Pods(_, change) => of_change(change, |seen| {
            let pod = &seen.object;
            format!(
                "pod {} ended={} deleted={} {:?}",
                pod.name,
                pod.has_ended(),
                pod.deletion.is_some(),
                pod.in_place_attempt
            )
        }),
    };
    format!("    {text}")
}

fn of_change<T>(change: &Change<T>, object: impl Fn(&Seen<T>) -> String) -> String {
    match change {
        Change::Listed(all, _) => format!("lists [{}]", all.iter().map(object).collect::<Vec<_>>().join("; ")),
        Change::Applied(seen) => format!("sees {}", object(seen)),
        Change::Deleted(seen) => format!("sees the end of {}", object(seen)),
        Change::Failing(why) => why.clone(),
    }
}

fn of_jobset(jobset: &StoredJobSet) -> String {
    let jobset = jobset.as_ref().unwrap();
    let replicas: Vec<i32> = jobset.spec.replicated_jobs.iter().map(|stage| stage.replicas).collect();
    let uid = jobset.metadata.uid.as_deref().unwrap_or_default();
    format!("JobSet {uid} {replicas:?} suspend={} {}", jobset.spec.is_suspended(), jobset.phase())
}

fn of_job(job: &ObservedJob) -> String {
    let flags =
        [("suspended", job.suspended), ("active", job.active), ("ready", job.ready), ("deleting", job.deleting)];
    let flags: Vec<&str> = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect();
    let state = format!("{:?}", job.state);
    let state = state.split(", at:").next().unwrap();
    format!(
        "{} {} attempt {}.{} {} {state}",
        job.name,
        job.uid,
        job.generation.of_jobset,
        job.generation.of_job,
        flags.join(",")
    )
}
