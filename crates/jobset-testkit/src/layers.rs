//! The imports between the files of a crate, for tests that hold them to its layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A crate's modules, without their tests and comments, by their full paths.
pub struct Modules(pub BTreeMap<String, String>);

impl Modules {
    /// Reads the crate in this folder.
    pub fn of(folder: &str) -> std::io::Result<Self> {
        let root = Path::new(folder).join("src");
        let mut modules = BTreeMap::new();
        for file in files_in(&root)? {
            let path = file.strip_prefix(&root).unwrap_or(&file).with_extension("");
            let module = path.display().to_string().replace('/', "::").trim_end_matches("::mod").to_owned();
            let source = std::fs::read_to_string(&file)?;
            let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
            if !module.contains("tests") && module != "lib" {
                modules.insert(module, product.lines().filter(|line| !line.trim_start().starts_with("//")).collect());
            }
        }
        Ok(Self(modules))
    }

    /// Each module with one that it names after `crate::`, `super::` or `self::`.
    pub fn imports(&self) -> BTreeSet<(&str, &str)> {
        let mut imports = BTreeSet::new();
        for (module, code) in &self.0 {
            let parent = module.rsplit_once("::").map_or(String::new(), |(parent, _)| format!("{parent}::"));
            let own = if module == "main" { String::new() } else { format!("{module}::") };
            let code = code.replace("super::", &format!("crate::{parent}")).replace("self::", &format!("crate::{own}"));
            for path in paths_in(&code) {
                let holders = self.0.keys().filter(|each| path == **each || path.starts_with(&format!("{each}::")));
                imports.extend(holders.max_by_key(|each| each.len()).map(|imported| (&**module, &**imported)));
            }
        }
        imports
    }

    /// The imports from a later row of `layers` or from a neighbour in the same row, and the modules in a cycle.
    pub fn faults(&self, layers: &[&[&str]]) -> Vec<String> {
        let layer_of = |module| layers.iter().position(|layer| layer.contains(&top(module))).unwrap_or(usize::MAX);
        let mut imports = self.imports();
        imports.retain(|(module, imported)| module != imported);
        let upward = imports
            .iter()
            .filter(|(module, imported)| top(module) != top(imported) && layer_of(imported) >= layer_of(module));
        let mut faults: Vec<String> = upward.map(|(module, imported)| format!("{module} imports {imported}")).collect();

        // Only cycles are left once the imports of modules that import nothing have been taken away, again and again.
        loop {
            let before = imports.len();
            let importers: BTreeSet<&str> = imports.iter().map(|(module, _)| *module).collect();
            imports.retain(|(_, imported)| importers.contains(imported));
            if imports.len() == before {
                faults.extend(importers.iter().map(|module| format!("{module} leads into a cycle")));
                return faults;
            }
        }
    }
}

fn top(module: &str) -> &str {
    module.split("::").next().unwrap_or_default()
}

fn files_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_in(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(files)
}

fn paths_in(code: &str) -> Vec<String> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upward_import_and_a_cycle_are_found() {
        let faults = |low: &str| {
            let modules = [("high", "use crate::low::a::A;"), ("low::a", low), ("low::b", "use crate::low::{a, c};")];
            Modules(modules.map(|(name, code)| (name.to_owned(), code.to_owned())).into())
                .faults(&[&["low"], &["high"]])
        };
        assert_eq!(faults(""), [""; 0]);
        assert_eq!(faults("use crate::high;")[0], "low::a imports high");
        for import in ["use crate::low::b::B;", "use super::b::B;"] {
            assert!(faults(import).contains(&"low::b leads into a cycle".to_owned()));
        }
    }
}
