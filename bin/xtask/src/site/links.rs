//! Checking the links between the built pages, and from the README to their sources.

use std::fs;
use std::path::Path;

use anyhow::Result;
use jobset_testkit::tools;
use regex::Regex;

pub fn broken(book: &Path) -> Result<Vec<String>> {
    let in_html = Regex::new(r#"<(?:a|img)\b[^>]*\b(?:href|src)="([^"]*)""#)?;
    let in_markdown = Regex::new(r"\]\(([^)#]*)")?;
    let mut broken = check(&tools::root().join("README.md"), &in_markdown)?;
    let mut folders = vec![book.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "html") {
                broken.extend(check(&path, &in_html)?);
            }
        }
    }
    Ok(broken)
}

fn check(page: &Path, link: &Regex) -> Result<Vec<String>> {
    let text = fs::read_to_string(page)?;
    let leads_nowhere = |target: &&str| {
        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let file = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
        let has_anchor = || fs::read_to_string(&file).is_ok_and(|text| text.contains(&format!("id=\"{anchor}\"")));
        !target.contains("://") && !(file.exists() && (anchor.is_empty() || has_anchor()))
    };
    let targets = link.captures_iter(&text).map(|found| found.extract::<1>().1[0]).filter(leads_nowhere);
    Ok(targets.map(|target| format!("{}: {target}", page.display())).collect())
}
