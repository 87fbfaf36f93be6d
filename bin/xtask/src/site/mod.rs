//! `cargo xtask site`.

mod chart;
mod copies;
mod links;
mod reference;

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use jobset_testkit::tools;

pub fn run() -> Result<()> {
    for (file, content) in copies::stale()? {
        println!("Refreshing {}", file.display());
        fs::write(file, content)?;
    }
    let site = tools::root().join("site");
    tools::run(Command::new(tools::program("mdbook")?).arg("build").arg(&site))?;
    let broken = links::broken(&site.join("book"))?;
    ensure!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    println!("{}", site.join("book/index.html").display());
    Ok(())
}
