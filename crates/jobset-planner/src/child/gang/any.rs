//! Any scheduler's groups and marks, by the layout.

use jobset_api::JobSet;
use jobset_syntax::gang::{
    COSCHEDULING_GROUP, KAI_GROUP, KAI_NODE_POOL, KAI_PRIORITY, KAI_QUEUE, VOLCANO_GROUP, VOLCANO_QUEUES,
};
use jobset_syntax::json::{object_at, text};
use jobset_syntax::pod;
use serde_json::Value;

use crate::child::gang::spelling::{Sized, set, wanted};
use crate::child::gang::{coscheduling, kai, layout, native, volcano, workload};
use crate::model::companion::Wanted;
use crate::model::gang::{Gang, Layout, Needs, ResolvedGangs, Scheduler};
use crate::model::resolved::ResolvedStage;

/// On a Job: its [`Membership`](crate::model::gang::Membership).
pub(crate) const MEMBERSHIP: &str = "jobset-rs/pod-group";

pub(crate) fn resolve(jobset: &JobSet, layout: Layout, stages: &[ResolvedStage]) -> ResolvedGangs {
    let templates = jobset.spec.replicated_jobs.iter().map(|stage| stage.template.to_json());
    let needs: Vec<Needs> = templates.map(|template| needs(jobset, &template, layout.scheduler)).collect();
    let workload = match layout.scheduler {
        Scheduler::Workload => workload::objects(jobset, &layout, stages, &needs),
        _ => Vec::new(),
    };
    ResolvedGangs { layout, needs, workload }
}

fn needs(jobset: &JobSet, template: &Value, scheduler: Scheduler) -> Needs {
    let pod = &template["spec"]["template"];
    // The JobSet's own mark comes first, as it does for the schedulers' own controllers.
    let mark = |marks: &str, key: &str| {
        let own = if marks == "labels" { &jobset.metadata.labels } else { &jobset.metadata.annotations };
        let own = own.as_ref().and_then(|own| own.get(key)).map(String::as_str);
        let inner = [template, pod].map(|owner| owner["metadata"][marks][key].as_str());
        own.or(inner[0]).or(inner[1]).map(str::to_owned)
    };
    let priority_class = pod["spec"]["priorityClassName"].as_str().filter(|name| !name.is_empty());
    let mut needs = Needs {
        requests: pod::requests(&pod["spec"]),
        priority_class: priority_class.map(str::to_owned),
        names_its_scheduler: !text(&pod["spec"]["schedulerName"]).is_empty(),
        ..Needs::default()
    };
    if scheduler == Scheduler::Volcano {
        needs.queue =
            VOLCANO_QUEUES.into_iter().find_map(|key| mark("annotations", key).or_else(|| mark("labels", key)));
    } else if scheduler == Scheduler::Kai {
        needs.queue = mark("labels", KAI_QUEUE);
        needs.node_pool = mark("labels", KAI_NODE_POOL);
        needs.priority_class = mark("labels", KAI_PRIORITY).or(needs.priority_class);
    }
    needs
}

/// The group of one gang. Under a Workload, that does not depend on what runs now.
pub(crate) fn group(jobset: &JobSet, resolved: &ResolvedGangs, gang: &Gang) -> Option<Wanted> {
    let sized = Sized { jobset, resolved, gang };
    let scheduler = resolved.layout.scheduler;
    let template = match scheduler {
        Scheduler::Volcano => volcano::group(&sized),
        Scheduler::Coscheduling => coscheduling::group(&sized),
        Scheduler::Kai => kai::group(&sized),
        Scheduler::Native => native::group(&sized),
        Scheduler::Workload => return None,
    };
    Some(wanted(jobset, scheduler.group_kind(), &gang.name, template))
}

/// Makes a Job's pods name their group.
pub(crate) fn mark(
    job: &mut Value,
    jobset: &JobSet,
    layout: &Layout,
    resolved: &ResolvedStage,
    stage: usize,
    index: i32,
) {
    let membership = layout::membership(jobset, layout, layout::run_of(jobset), stage, index);
    let group = layout::group_name(jobset, &membership);
    match layout.scheduler {
        Scheduler::Workload => set(job, "annotations", workload::TEMPLATE_NAME, &membership.group),
        _ => set(job, "annotations", MEMBERSHIP, &membership.to_string()),
    }
    let pod = &mut job["spec"]["template"];
    match layout.scheduler {
        Scheduler::Volcano => volcano::mark(pod, &group),
        Scheduler::Coscheduling => coscheduling::mark(pod, &group),
        Scheduler::Kai if layout.seats[stage].beside_a_quorum => {
            let index = resolved.jobs_needed.and(Some(index));
            kai::mark(pod, &group, Some(kai::sub_group_name(stage, index)));
        }
        Scheduler::Kai => kai::mark(pod, &group, None),
        Scheduler::Native | Scheduler::Workload => native::mark(pod, &group),
    }
}

/// Gives a pod template that names no scheduler the usual one.
pub(crate) fn choose_scheduler(pod: &mut Value, scheduler: Scheduler) {
    let usual = match scheduler {
        Scheduler::Volcano => volcano::SCHEDULER_NAME,
        Scheduler::Coscheduling => coscheduling::SCHEDULER_NAME,
        Scheduler::Kai => kai::SCHEDULER_NAME,
        Scheduler::Native | Scheduler::Workload => return,
    };
    if text(&pod["spec"]["schedulerName"]).is_empty() {
        pod["spec"]["schedulerName"] = usual.into();
    }
}

/// Takes off a Job whatever [`mark`] put in its labels and annotations.
pub(crate) fn unmark(job: &mut Value) {
    let was_marked = object_at(job, &["metadata", "annotations"]).remove(MEMBERSHIP).is_some();
    if !was_marked {
        return;
    }
    for marks in ["labels", "annotations"] {
        let marks = object_at(job, &["spec", "template", "metadata", marks]);
        for key in [VOLCANO_GROUP, COSCHEDULING_GROUP, KAI_GROUP, kai::SKIP_GROUPER, kai::SUB_GROUP] {
            marks.remove(key);
        }
    }
}
