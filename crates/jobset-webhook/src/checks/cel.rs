//! Evaluates the CEL rules: those in the CRD, and those that only admission can afford.

use std::collections::HashMap;
use std::sync::LazyLock;

use cel::{Context, Program};
use jobset_syntax::json::{fields, items, text};
use serde_json::{Value, json};

use super::subject::Subject;
use crate::{Verdict, meaning, schema};

/// An expression that must be true, and what to say when it is not.
struct Rule {
    rule: &'static str,
    message: &'static str,
}

const IMMUTABLE: Rule = Rule { rule: "self == oldSelf", message: "field is immutable" };
const FIRST_HAS_NO_DEPENDENCY: Rule =
    Rule { rule: "position > 0 || size(self) == 0", message: "the first ReplicatedJob cannot have dependencies" };
const DEPENDENCY_COMES_EARLIER: Rule = Rule {
    rule: "self.name in positions && positions[self.name] < position",
    message: "must name a ReplicatedJob that comes earlier in the list",
};

static PROGRAMS: LazyLock<HashMap<&str, Program>> = LazyLock::new(|| {
    let mut expressions = vec![IMMUTABLE.rule, FIRST_HAS_NO_DEPENDENCY.rule, DEPENDENCY_COMES_EARLIER.rule];
    collect_expressions(schema::spec(), &mut expressions);
    expressions.into_iter().filter_map(|each| Some((each, Program::compile(each).ok()?))).collect()
});

fn collect_expressions(schema: &'static Value, found: &mut Vec<&'static str>) {
    found.extend(items(&schema["x-kubernetes-validations"]).iter().map(|rule| text(&rule["rule"])));
    let properties = fields(&schema["properties"]).map(|(_, property)| property);
    for child in properties.chain(schema.get("items")) {
        collect_expressions(child, found);
    }
}

pub(super) fn check(subject: &Subject<'_>, old_spec: Option<&Value>, verdict: &mut Verdict) {
    let mut context = Context::default();
    let stages = &subject.jobset.spec.replicated_jobs;
    let positions: HashMap<String, i64> = (0..).zip(stages).map(|(index, job)| (job.name.clone(), index)).collect();
    context.add_variable_from_value("positions", positions);
    let mut evaluator = Evaluator { context: &context, verdict };
    evaluator.schema_rules(subject.spec, old_spec, schema::spec(), "spec");

    let old_stages = items(old_spec.map_or(&Value::Null, |old| &old["replicatedJobs"]));
    let old_stages: HashMap<&str, &Value> = old_stages.iter().map(|each| (text(&each["name"]), each)).collect();
    for (position, stage) in subject.stages().enumerate() {
        let path = format!("{}.dependsOn", stage.path);
        let dependencies = json!(stage.job.depends_on);
        match old_stages.get(stage.job.name.as_str()) {
            // Unlike the CRD's rule, this also sees the list being added or removed.
            Some(old) => evaluator.unchanged(&sorted(&dependencies), &sorted(&old["dependsOn"]), &path),
            None if old_spec.is_none() => evaluator.ordered(&dependencies, position, &path),
            None => {}
        }
    }
}

/// A map list has no order.
fn sorted(dependencies: &Value) -> Value {
    let mut list = items(dependencies).to_vec();
    list.sort_by(|a, b| text(&a["name"]).cmp(text(&b["name"])));
    list.into()
}

struct Evaluator<'a> {
    context: &'a Context<'a, 'a>,
    verdict: &'a mut Verdict,
}

impl Evaluator<'_> {
    fn schema_rules(&mut self, value: &Value, old: Option<&Value>, schema: &Value, path: &str) {
        for rule in items(&schema["x-kubernetes-validations"]) {
            let expression = text(&rule["rule"]);
            let message = text(&rule["message"]);
            if !expression.contains("oldSelf") {
                self.expect(expression, &[("self", value)], path, message);
            } else if let Some(old) = old {
                let [new, old] = [value, old].map(|each| meaning::of(each, schema));
                if self.holds(expression, &[("self", &new), ("oldSelf", &old)]) != Ok(true) {
                    for field in meaning::differences(&old, &new, schema, path) {
                        self.verdict.refuse(field, message);
                    }
                }
            }
        }
        match value {
            Value::Object(fields) => {
                for (key, child) in fields.iter().filter(|(key, child)| *key != JOB_TEMPLATE && !child.is_null()) {
                    let old = old.and_then(|old| old.get(key));
                    self.schema_rules(child, old, schema::field(schema, key), &schema::path_to(path, schema, key));
                }
            }
            // The only transition rule under a list is that of `dependsOn`, which `check` pairs by name.
            Value::Array(list) => {
                for (index, item) in list.iter().enumerate() {
                    self.schema_rules(item, None, &schema["items"], &format!("{path}[{index}]"));
                }
            }
            _ => {}
        }
    }

    fn unchanged(&mut self, new: &Value, old: &Value, path: &str) {
        let Rule { rule, message } = IMMUTABLE;
        self.expect(rule, &[("self", new), ("oldSelf", old)], path, message);
    }

    fn ordered(&mut self, dependencies: &Value, position: usize, path: &str) {
        let position = ("position", &json!(position));
        let Rule { rule, message } = FIRST_HAS_NO_DEPENDENCY;
        let may_depend = self.expect(rule, &[("self", dependencies), position], path, message);
        if !may_depend {
            return;
        }
        let Rule { rule, message } = DEPENDENCY_COMES_EARLIER;
        for (index, each) in items(dependencies).iter().enumerate() {
            let message = format!("{message}, and {} does not", each["name"]);
            self.expect(rule, &[("self", each), position], &format!("{path}[{index}].name"), &message);
        }
    }

    fn expect(&mut self, expression: &str, variables: &[(&str, &Value)], path: &str, message: &str) -> bool {
        match self.holds(expression, variables) {
            Ok(true) => return true,
            Ok(false) => self.verdict.refuse(path, message),
            Err(error) => self.verdict.refuse(path, format!("cannot check the rule {expression:?}: {error}")),
        }
        false
    }

    fn holds(&self, expression: &str, variables: &[(&str, &Value)]) -> Result<bool, String> {
        let program = PROGRAMS.get(expression).ok_or("it does not compile")?;
        let mut scope = self.context.new_inner_scope();
        for (name, value) in variables {
            scope.add_variable_from_value(*name, to_cel(value));
        }
        program.execute(&scope).map(|result| result == cel::Value::Bool(true)).map_err(|error| error.to_string())
    }
}

/// No rule reads a Job template, and templates are most of a JobSet.
const JOB_TEMPLATE: &str = "template";

/// A field's name as a rule spells it. This is the only reserved word that a rule reads.
fn escaped(key: &str) -> String {
    if key == "namespace" { "__namespace__" } else { key }.to_owned()
}

/// By hand, because the crate's own conversion makes positive integers unsigned.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => cel::Value::Bool(*truth),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| cel::Value::Float(number.as_f64().unwrap_or_default()), cel::Value::Int)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(list) => list.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            let is_stage = fields.contains_key("replicas") && fields.get(JOB_TEMPLATE).is_some_and(Value::is_object);
            let read = fields.iter().filter(|(key, child)| !(child.is_null() || (is_stage && *key == JOB_TEMPLATE)));
            read.map(|(key, child)| (escaped(key), to_cel(child))).collect::<HashMap<_, _>>().into()
        }
    }
}
