//! The Workload and PodGroups of `spec.scheduling`. The names are upstream's, so either controller can take over.

use jobset_api::scheduling::{Entry, MAX_GROUPS, Scheduling};
use jobset_api::{JobSet, JobSetSpec};
use jobset_syntax::json::{fields, object_at};
use jobset_syntax::names::MAX_LABEL_LENGTH;
use k8s_openapi::Resource;
use serde_json::{Value, json};

use crate::child::gang::spelling::wanted;
use crate::model::companion::{Kind, Wanted, sizes_in};
use crate::model::gang::{Layout, Needs, StageLayout};
use crate::model::key::digest;
use crate::model::resolved::ResolvedStage;

/// On a Job: the Workload's template for its group.
pub(super) const TEMPLATE_NAME: &str = "scheduling.k8s.io/group-template-name";
const DIGEST_LENGTH: usize = 10;

/// The error is for a block that was stored without admission.
pub(super) fn stage_layouts(spec: &JobSetSpec, scheduling: &Scheduling) -> Result<Vec<StageLayout>, String> {
    let mut first_stages = vec![None; scheduling.replicated_jobs.len().max(1)];
    let mut stages = Vec::with_capacity(spec.replicated_jobs.len());
    let mut groups: usize = 0;
    for (position, stage) in spec.replicated_jobs.iter().enumerate() {
        let entry = entry_of(scheduling, &stage.name);
        if entry.is_none() && !scheduling.replicated_jobs.is_empty() {
            return Err(format!("spec.scheduling has no effect: no entry targets {}", stage.name));
        }
        let per_job = entry.is_some_and(|(_, entry)| entry.job.is_some());
        let first = *first_stages[entry.map_or(0, |(number, _)| number)].get_or_insert(position);
        let own_groups =
            if per_job { usize::try_from(stage.replicas).unwrap_or(0) } else { usize::from(first == position) };
        groups = groups.saturating_add(own_groups);
        stages.push(StageLayout { leader: if per_job { position } else { first }, per_job, ..StageLayout::default() });
    }
    if groups > MAX_GROUPS {
        return Err(format!(
            "spec.scheduling has no effect: it needs {groups} groups, and a Workload holds {MAX_GROUPS}"
        ));
    }
    Ok(stages)
}

fn entry_of<'a>(scheduling: &'a Scheduling, stage: &String) -> Option<(usize, &'a Entry)> {
    scheduling.replicated_jobs.iter().enumerate().find(|(_, entry)| entry.target_replicated_jobs.contains(stage))
}

fn entry_at(jobset: &JobSet, stage: usize) -> Option<&Entry> {
    let (_, entry) = entry_of(jobset.spec.scheduling.as_ref()?, &jobset.spec.replicated_jobs[stage].name)?;
    Some(entry)
}

fn with_digest(readable: &str, identity: &str) -> String {
    let readable = &readable[..readable.floor_char_boundary(MAX_LABEL_LENGTH - DIGEST_LENGTH - 1)];
    format!("{readable}-{}", digest(identity, DIGEST_LENGTH))
}

fn workload_name(jobset: &JobSet) -> String {
    let namespace = jobset.metadata.namespace.as_deref().unwrap_or_default();
    with_digest(jobset.name(), &format!("JobSet/{namespace}/{}", jobset.name()))
}

pub(super) fn template_name(jobset: &JobSet, stage: usize, index: i32) -> String {
    let Some(entry) = entry_at(jobset, stage) else { return workload_name(jobset) };
    let owner = format!("{}/{}", jobset.metadata.namespace.as_deref().unwrap_or_default(), jobset.name());
    if entry.job.is_some() {
        let stage = &jobset.spec.replicated_jobs[stage].name;
        return with_digest(&format!("{stage}-{index}"), &format!("Job/{owner}/{stage}/{index}"));
    }
    let targets = entry.target_replicated_jobs.join("-");
    with_digest(&targets, &format!("ReplicatedJobGroup/{owner}/{targets}"))
}

pub(super) fn group_name(jobset: &JobSet, template: &str) -> String {
    let joined = format!("{}-{template}", jobset.name());
    if template == workload_name(jobset) {
        template.to_owned()
    } else if joined.len() > MAX_LABEL_LENGTH {
        with_digest(jobset.name(), &format!("{}/{template}", jobset.name()))
    } else {
        joined
    }
}

/// The Workload, then a PodGroup for each of its templates.
pub(super) fn objects(jobset: &JobSet, layout: &Layout, stages: &[ResolvedStage], needs: &[Needs]) -> Vec<Wanted> {
    let mut templates = templates(jobset, layout, stages, needs);
    let entries = jobset.spec.scheduling.as_ref().map_or(&[][..], |scheduling| &scheduling.replicated_jobs);
    templates.sort_by_key(|(stage, _)| entries.iter().position(|entry| Some(entry) == entry_at(jobset, *stage)));
    let templates: Vec<Value> = templates.into_iter().map(|(_, template)| template).collect();
    let name = workload_name(jobset);
    let controller = json!({"apiGroup": JobSet::GROUP, "kind": JobSet::KIND, "name": jobset.name()});
    let workload = json!({"spec": {"controllerRef": controller, "podGroupTemplates": templates}});
    let mut objects = vec![wanted(jobset, Kind::Workload, &name, workload)];
    for mut spec in templates {
        let template = object_at(&mut spec, &[]).remove("name").unwrap_or_default();
        let group = group_name(jobset, jobset_syntax::json::text(&template));
        spec["workloadRef"] = json!({"workloadName": name, "templateName": template});
        objects.push(wanted(jobset, Kind::NativeGroup, &group, json!({"spec": spec})));
    }
    objects
}

/// Each with the position of its first stage.
fn templates(jobset: &JobSet, layout: &Layout, stages: &[ResolvedStage], needs: &[Needs]) -> Vec<(usize, Value)> {
    let replicas = |stage: usize| jobset.spec.replicated_jobs[stage].replicas;
    let parallelism = |stage: usize| i64::from(stages[stage].parallelism.unwrap_or(1));
    let mut templates = Vec::new();
    for (stage, stage_layout) in
        layout.stages.iter().enumerate().filter(|(stage, stage_layout)| stage_layout.leader == *stage)
    {
        let members = (stage..stages.len()).filter(|member| layout.stages[*member].leader == stage);
        let all_pods = members.map(|member| parallelism(member) * i64::from(replicas(member))).sum();
        let settings = settings_of(jobset, stage);
        let (count, pods) = if stage_layout.per_job { (replicas(stage), parallelism(stage)) } else { (1, all_pods) };
        for index in 0..count {
            let mut template = template(&settings, pods, &needs[stage]);
            template["name"] = template_name(jobset, stage, index).into();
            templates.push((stage, template));
        }
    }
    templates
}

fn settings_of(jobset: &JobSet, stage: usize) -> Value {
    match entry_at(jobset, stage) {
        Some(Entry { job: Some(job), .. }) => json!(job),
        Some(entry) => json!(entry),
        None => json!(jobset.spec.scheduling),
    }
}

/// The groups of gangs that have no `minCount` of their own.
pub(super) fn shrinking(jobset: &JobSet) -> Vec<String> {
    let mut names = Vec::new();
    for (stage, spec) in jobset.spec.replicated_jobs.iter().enumerate() {
        let policy = &settings_of(jobset, stage)["schedulingPolicy"];
        if policy["basic"].is_object() || !policy["gang"]["minCount"].is_null() {
            continue;
        }
        let groups = if entry_at(jobset, stage).is_some_and(|entry| entry.job.is_some()) { spec.replicas } else { 1 };
        names.extend((0..groups).map(|index| group_name(jobset, &template_name(jobset, stage, index))));
    }
    names
}

/// A group under the Workload, for only this many pods.
pub(crate) fn resized(group: &Wanted, pods: i64) -> Wanted {
    let mut object = group.object.as_deref().cloned().unwrap_or_default();
    let min_count = &mut object["spec"]["schedulingPolicy"]["gang"]["minCount"];
    *min_count = min_count.as_i64().map_or(pods, |whole| whole.min(pods)).into();
    Wanted { companion: group.companion.clone(), spec_hash: sizes_in(&object["spec"]), object: Some(object.into()) }
}

fn template(settings: &Value, pods: i64, needs: &Needs) -> Value {
    let policy = &settings["schedulingPolicy"];
    let min_count = policy["gang"]["minCount"].as_i64().unwrap_or(pods).clamp(1, i32::MAX.into());
    let policy =
        if policy["basic"].is_object() { json!({"basic": {}}) } else { json!({"gang": {"minCount": min_count}}) };
    let mut template = json!({
        "schedulingPolicy": policy,
        "schedulingConstraints": settings["schedulingConstraints"],
        "disruptionMode": settings["disruptionMode"],
        "resourceClaims": settings["resourceClaims"],
        "priorityClassName": needs.settings.spec.get("priorityClassName"),
    });
    object_at(&mut template, &[]).retain(|_, value| !value.is_null());
    template
}

/// Whether a stored spec differs from the wanted one in a way that no update can mend.
///
/// A field that only one of them has does not count: the API server defaults some, and drops those
/// whose gate is off. A choice such as `basic` or `gang` is a field with no value, and does count.
pub(crate) fn has_drifted(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (Value::Object(has), Value::Object(_)) => {
            fields(wanted).any(|(key, wanted)| match (key.as_str(), has.get(key)) {
                ("minCount", _) => false,
                ("basic" | "gang" | "single" | "all", None) => true,
                (_, stored) => stored.is_some_and(|stored| has_drifted(stored, wanted)),
            })
        }
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() != wanted.len()
                || stored.iter().zip(wanted).any(|(stored, wanted)| has_drifted(stored, wanted))
        }
        (Value::Null, _) => false,
        _ => stored != wanted,
    }
}
