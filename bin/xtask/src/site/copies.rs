//! The parts of the manual that are copies. They are committed, so that it reads whole without being built.
//!
//! A copy stands between `<!-- copy: SOURCE -->` and `<!-- end -->`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use jobset_testkit::tools;

use super::{chart, reference};

const BEGIN: &str = "<!-- copy: ";
const END: &str = "<!-- end -->";

/// Each file that is out of date, with what it should hold.
pub fn stale() -> Result<Vec<(PathBuf, String)>> {
    let pages = tools::root().join("site/src");
    let mut files = vec![(pages.join("ratios.svg"), chart::draw(&fs::read_to_string(pages.join("performance.md"))?)?)];
    for entry in pages.read_dir()?.chain(pages.join("tasks").read_dir()?) {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "md") {
            let page = refresh(&fs::read_to_string(&path)?).with_context(|| path.display().to_string())?;
            files.push((path, page));
        }
    }
    files.retain(|(path, wanted)| fs::read_to_string(path).ok().as_ref() != Some(wanted));
    Ok(files)
}

fn refresh(page: &str) -> Result<String> {
    let mut parts = page.split(BEGIN);
    let mut fresh = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (source, rest) = part.split_once(" -->").context("a copy names no source")?;
        let (_, after) = rest.split_once(END).context("a copy has no end")?;
        fresh.extend([BEGIN, source, " -->\n\n", content(source)?.trim(), "\n\n", END, after]);
    }
    Ok(fresh)
}

fn content(source: &str) -> Result<String> {
    let fenced = |language: &str, text: &str| format!("```{language}\n{}\n```", text.trim_end());
    if let Some(program) = source.strip_suffix(" --help") {
        return Ok(fenced("text", &tools::output(Command::new(tools::binary(program)?).arg("--help"))?));
    }
    match source {
        "api" => reference::page(),
        "options" => reference::options(),
        file => {
            let text = fs::read_to_string(tools::root().join(file)).with_context(|| format!("cannot read {file}"))?;
            Ok(fenced(&file.rsplit('.').next().unwrap_or_default().replace("rs", "rust"), &text))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_copy_in_the_manual_equals_its_source() {
        let stale: Vec<PathBuf> = stale().unwrap().into_iter().map(|(path, _)| path).collect();
        assert!(stale.is_empty(), "run `cargo xtask site` to refresh {stale:?}");
    }

    #[test]
    fn the_manual_lists_every_reason() {
        let read = |file: &str| fs::read_to_string(tools::root().join(file)).unwrap();
        let page = read("site/src/troubleshooting.md");
        let source = read("crates/jobset-api/src/reason.rs");
        let variant = regex::Regex::new(r"(?m)^    ([A-Z]\w+),$").unwrap();
        let reasons: Vec<&str> = variant.captures_iter(&source).map(|found| found.extract::<1>().1[0]).collect();
        assert!(reasons.contains(&"JobsReady"));
        for reason in reasons {
            assert!(page.contains(&format!("| `{reason}` |")), "{reason}");
        }
    }
}
