//! Any scheduler's groups and marks, by the layout.

use jobset_api::options::GangScheduler;
use jobset_api::{JobSet, gangs};
use jobset_syntax::gang::{COSCHEDULING_GROUP, KAI_GROUP, VOLCANO_GROUP};
use jobset_syntax::grouper::KAI_SCHEDULER;
use jobset_syntax::json::{object_at, text};
use jobset_syntax::pod;
use serde_json::Value;

use crate::child::gang::spelling::{Sized, set, wanted};
use crate::child::gang::{coscheduling, kai, layout, native, volcano, workload};
use crate::model::companion::Wanted;
use crate::model::gang::{Gang, Layout, Needs, ResolvedGangs, Scheduler};
use crate::model::resolved::ResolvedStage;

/// On a Job: its [`GroupMembership`](crate::model::gang::GroupMembership).
pub(crate) const MEMBERSHIP: &str = "jobset-rs/pod-group";

pub(crate) fn resolve(jobset: &JobSet, templates: &[Value], layout: Layout, stages: &[ResolvedStage]) -> ResolvedGangs {
    let needs: Vec<Needs> = templates.iter().map(|template| needs(jobset, template, layout.scheduler)).collect();
    let mut resolved = ResolvedGangs { layout, needs, workload: Vec::new(), shrinking: Vec::new() };
    if resolved.layout.scheduler == Scheduler::Workload {
        resolved.workload = workload::objects(jobset, &resolved.layout, stages, &resolved.needs);
        resolved.shrinking = workload::shrinking(jobset);
    }
    resolved
}

fn needs(jobset: &JobSet, template: &Value, scheduler: Scheduler) -> Needs {
    let reader = match scheduler {
        Scheduler::Volcano => GangScheduler::Volcano,
        Scheduler::Coscheduling => GangScheduler::Coscheduling,
        Scheduler::Kai => GangScheduler::KAI,
        Scheduler::Native | Scheduler::Workload => GangScheduler::Native,
    };
    let pod_spec = &template["spec"]["template"]["spec"];
    Needs {
        requests: pod::requests(pod_spec),
        settings: gangs::settings(jobset, template, reader),
        names_its_scheduler: !text(&pod_spec["schedulerName"]).is_empty(),
    }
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
pub(crate) fn mark(job: &mut Value, jobset: &JobSet, layout: &Layout, stage: usize, index: i32) {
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
        Scheduler::Kai if layout.stages[stage].has_sub_groups => {
            let index = layout.stages[stage].has_job_groups.then_some(index);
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
        Scheduler::Kai => KAI_SCHEDULER,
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
