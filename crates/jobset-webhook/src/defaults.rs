//! Defaults. They work on JSON, because the API server has not yet checked the object's shape.

use jobset_syntax::quantity::Quantity;
use serde_json::{Value, json};

use crate::schema;

/// A default, and its path from the object that it belongs to.
pub(crate) type Default = (&'static [&'static str], Value);

pub(crate) fn of_spec() -> [Default; 4] {
    [
        (&["successPolicy"], json!({"operator": "All"})),
        (&["startupPolicy"], json!({"startupPolicyOrder": "AnyOrder"})),
        (&["network", "enableDNSHostnames"], true.into()),
        (&["network", "publishNotReadyAddresses"], true.into()),
    ]
}

pub(crate) fn of_replicated_job() -> [Default; 2] {
    [
        (&["template", "spec", "completionMode"], "Indexed".into()),
        (&["template", "spec", "template", "spec", "restartPolicy"], "OnFailure".into()),
    ]
}

pub(crate) fn of_rule(index: usize) -> Default {
    (&["name"], format!("failurePolicyRule{index}").into())
}

pub(crate) fn of_claim_policy() -> Default {
    (&["retentionPolicy"], json!({"whenDeleted": "Delete"}))
}

pub(crate) fn on_create(object: &mut Value) {
    fill(object, (&["spec"], json!({})));
    let Some(spec) = object.get_mut("spec") else { return };
    for default in of_spec() {
        fill(spec, default);
    }
    for each in list_at(spec, "/replicatedJobs") {
        for default in of_replicated_job() {
            fill(each, default);
        }
    }
    for (index, rule) in list_at(spec, "/failurePolicy/rules").iter_mut().enumerate() {
        fill(rule, of_rule(index));
    }
    for policy in list_at(spec, "/volumeClaimPolicies") {
        fill(policy, of_claim_policy());
    }
    of_scheduling(spec);
    spell_quantities(spec);
}

/// A block that says nothing else is one gang.
pub(crate) fn of_scheduling(spec: &mut Value) {
    if spec["scheduling"].is_object() && jobset_syntax::json::items(&spec["scheduling"]["replicatedJobs"]).is_empty() {
        fill(spec, (&["scheduling", "schedulingPolicy"], json!({"gang": {}})));
    }
}

/// The schema takes no bare float, so `cpu: 0.5` is stored only because this makes it `500m`.
pub(crate) fn spell_quantities(spec: &mut Value) {
    schema::walk_mut(spec, schema::spec(), &mut |value, schema| {
        if schema::is_quantity(schema)
            && let Some(quantity) = Quantity::from_json(value)
        {
            *value = quantity.to_string().into();
        }
    });
}

pub(crate) fn list_at<'a>(value: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Sets a field that is unset. Something of the wrong type on the way is left for the schema to refuse.
pub(crate) fn fill(value: &mut Value, (path, default): Default) {
    match path.split_first() {
        None if value.is_null() || value == "" => *value = default,
        Some((key, rest)) if value.is_object() || value.is_null() => fill(&mut value[*key], (rest, default)),
        _ => {}
    }
}
