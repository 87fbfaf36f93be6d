//! Holds this crate's imports to its layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A module imports only from earlier rows, and from itself.
const LAYERS: [&[&str]; 7] = [
    &["settings", "rbac"],
    &["model"],
    &["render", "transport", "metrics"],
    &["plan", "observe"],
    &["execute"],
    &["driver"],
    &["reconciler"],
];

/// In each of these folders, every file but the named one is a policy.
const POLICIES: [(&str, &str); 3] = [("plan::judge", "verdict"), ("plan::hold", "holds"), ("plan::act", "effects")];

/// The modules that each module imports, by their full paths.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn imports() -> Imports {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for file in files_in(&root) {
        let steps: Vec<_> = file
            .strip_prefix(&root)
            .unwrap()
            .with_extension("")
            .iter()
            .map(|step| step.display().to_string())
            .collect();
        let module = steps.join("::").trim_end_matches("::mod").to_owned();
        if layer_of(&module).is_some() && !module.contains("tests") {
            sources.insert(module, std::fs::read_to_string(&file).unwrap());
        }
    }
    let module_of = |path: &String| {
        let holders = sources.keys().filter(|module| path == *module || path.starts_with(&format!("{module}::")));
        holders
            .max_by_key(|module| module.len())
            .unwrap_or_else(|| panic!("{path} is not imported by its full path"))
            .clone()
    };
    sources.iter().map(|(module, source)| (module.clone(), paths_in(source).iter().map(module_of).collect())).collect()
}

/// What follows each `crate::` outside comments and tests.
fn paths_in(source: &str) -> Vec<String> {
    let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = product.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    assert!(!code.contains("super::"), "import by full path:\n{source}");
    let mut paths = Vec::new();
    for tail in code.split("crate::").skip(1) {
        let (stem, rest) =
            tail.split_at(tail.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(tail.len()));
        match rest.strip_prefix('{').and_then(|list| list.split_once('}')) {
            Some((list, _)) => paths.extend(list.split(',').map(|name| format!("{stem}{}", name.trim()))),
            None => paths.push(stem.to_owned()),
        }
    }
    paths
}

fn top(module: &str) -> &str {
    module.split("::").next().unwrap()
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&top(module)))
}

fn is_policy(module: &str) -> bool {
    module
        .rsplit_once("::")
        .is_some_and(|(folder, file)| POLICIES.iter().any(|each| each.0 == folder && each.1 != file))
}

fn against_the_layers(imports: &Imports) -> Vec<String> {
    let mut wrong = Vec::new();
    for (module, imported) in imports.iter().flat_map(|(module, all)| all.iter().map(move |each| (module, each))) {
        let goes_down = top(module) == top(imported) || layer_of(imported) < layer_of(module);
        let plan_knows_http = top(module) == "plan" && matches!(top(imported), "transport" | "metrics");
        if !goes_down || plan_knows_http || (is_policy(module) && is_policy(imported)) {
            wrong.push(format!("{module} imports {imported}"));
        }
    }
    wrong
}

/// What is left once the modules that import nothing have been taken away, again and again.
fn in_cycles(mut imports: Imports) -> Vec<String> {
    loop {
        let left: BTreeSet<String> = imports.keys().cloned().collect();
        imports.retain(|module, imported| imported.iter().any(|each| each != module && left.contains(each)));
        if imports.len() == left.len() {
            return left.into_iter().collect();
        }
    }
}

#[test]
fn no_import_runs_against_the_layers_or_in_a_circle() {
    let imports = imports();
    assert_eq!(against_the_layers(&imports), [""; 0]);
    assert_eq!(in_cycles(imports), [""; 0]);
}

#[test]
fn a_wrong_import_is_found() {
    let table = [
        ("render::job", "observe::cache"),
        ("observe::cache", "plan"),
        ("plan::act::start", "transport::request"),
        ("plan::act::start", "plan::hold::backoff"),
    ];
    for (module, imported) in table {
        let mut imports = imports();
        imports.get_mut(module).unwrap().insert(imported.to_owned());
        assert_eq!(against_the_layers(&imports), [format!("{module} imports {imported}")]);
    }
    let mut imports = imports();
    imports.get_mut("model::key").unwrap().insert("model::job".to_owned());
    assert!(in_cycles(imports).contains(&"model::key".to_owned()));
}
