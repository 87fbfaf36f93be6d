//! The headless Service, which gives pods their DNS names.

use std::collections::HashSet;

use jobset_api::{JobSet, keys};
use jobset_syntax::json::items;
use serde_json::{Value, json};

use crate::child::object;
use crate::model::companion::Port;

/// The default is true, also where no webhook has filled it in.
pub(super) fn is_wanted(jobset: &JobSet) -> bool {
    jobset.spec.network.as_ref().is_none_or(|network| network.enable_dns_hostnames != Some(false))
}

pub(super) fn render(jobset: &JobSet, name: &str) -> Value {
    let publish = jobset.spec.network.as_ref().and_then(|network| network.publish_not_ready_addresses).unwrap_or(true);
    let mut spec = json!({"clusterIP": "None", "selector": {keys::JOBSET_NAME: jobset.name()}, "publishNotReadyAddresses": publish});
    let ports = ports_of(jobset);
    if !ports.is_empty() {
        spec["ports"] = json!(ports);
    }
    let mut service = object::from_template(jobset, "v1", "Service", name, json!({"spec": spec}));
    object::set_owner(&mut service, jobset);
    service
}

/// Each port that a container declares, once. A mesh routes only to the ports that a Service lists.
pub(super) fn ports_of(jobset: &JobSet) -> Vec<Port> {
    let stages = jobset.spec.replicated_jobs.iter().filter(|stage| stage.template.as_str().contains("containerPort"));
    let templates: Vec<Value> = stages.map(|stage| stage.template.to_json()).collect();
    let containers = templates.iter().flat_map(|template| items(&template["spec"]["template"]["spec"]["containers"]));
    let mut seen = HashSet::new();
    let mut ports = Vec::new();
    for port in containers.flat_map(|container| items(&container["ports"])).filter_map(port) {
        let is_new = seen.insert(port.name.clone());
        if is_new {
            ports.push(port);
        }
    }
    ports
}

/// One that no Service can have is left out, so that the refusal to be reported is the Job's.
fn port(declared: &Value) -> Option<Port> {
    let number = declared["containerPort"].as_i64().filter(|number| (1..=65535).contains(number))?;
    let protocol = match declared["protocol"].as_str() {
        None | Some("") => "TCP",
        Some(known @ ("TCP" | "UDP" | "SCTP")) => known,
        Some(_) => return None,
    };
    let name = format!("{}-{number}", protocol.to_lowercase());
    Some(Port { name, protocol: protocol.to_owned(), number, target: number.into() })
}
