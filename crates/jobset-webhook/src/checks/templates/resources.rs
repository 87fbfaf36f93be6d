//! A container's requests and limits.

use jobset_syntax::json::{fields, items};
use jobset_syntax::names::is_key;
use jobset_syntax::pod::is_extended;
use jobset_syntax::quantity::Quantity;
use serde_json::Value;

use super::report::Report;

const NANOS: i128 = 1_000_000_000;
const HUGE_PAGES: &str = "hugepages-";

pub(super) fn check(resources: &Value, pod: &Value, report: &mut Report<'_>) {
    let all = || fields(&resources["requests"]).chain(fields(&resources["limits"]));
    for list in ["requests", "limits"] {
        for (name, amount) in fields(&resources[list]) {
            if let Some(problem) = problem_of_amount(name, amount) {
                report.problem(&format!("{list}[{name}]"), problem);
            }
        }
    }
    for (name, request) in fields(&resources["requests"]) {
        if let Some(problem) = problem_of_request(name, request, &resources["limits"][name]) {
            report.problem(&format!("requests[{name}]"), &problem);
        }
    }
    let has_huge_pages = all().any(|(name, _)| name.starts_with(HUGE_PAGES));
    if has_huge_pages && !all().any(|(name, _)| name == "cpu" || name == "memory") {
        report.problem("limits", "must have cpu or memory beside huge pages");
    }
    for (index, claim) in items(&resources["claims"]).iter().enumerate() {
        if !items(&pod["resourceClaims"]).iter().any(|declared| declared["name"] == claim["name"]) {
            report.item("claims", index).problem("name", "must name one of the pod's resourceClaims");
        }
    }
}

fn problem_of_amount(name: &str, amount: &Value) -> Option<&'static str> {
    let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with(HUGE_PAGES);
    if !is_key(name) || !(is_standard || name.contains('/')) {
        return Some("must be cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as nvidia.com/gpu");
    }
    let nanos = Quantity::from_json(amount)?.nanos();
    let page = name.strip_prefix(HUGE_PAGES).and_then(Quantity::parse);
    if nanos < 0 {
        Some("must not be negative")
    } else if is_extended(name) && nanos % NANOS != 0 {
        Some("must be a whole number")
    } else if page.is_some_and(|page| nanos.checked_rem(page.nanos()) != Some(0)) {
        Some("must be a whole number of pages")
    } else {
        None
    }
}

fn problem_of_request(name: &str, request: &Value, limit: &Value) -> Option<String> {
    let request = Quantity::from_json(request)?.nanos();
    let cannot_be_shared = is_extended(name) || name.starts_with(HUGE_PAGES);
    match Quantity::from_json(limit) {
        None if cannot_be_shared => Some("must have a limit of the same amount".to_owned()),
        Some(limit) if cannot_be_shared && request != limit.nanos() => Some(format!("must equal the limit of {limit}")),
        Some(limit) if request > limit.nanos() => Some(format!("must be at most the limit of {limit}")),
        _ => None,
    }
}
