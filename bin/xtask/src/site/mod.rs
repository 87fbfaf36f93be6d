//! `cargo xtask site`.

mod chart;
mod links;
mod reference;

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use jobset_testkit::tools;

pub fn run() -> Result<()> {
    let site = tools::root().join("site");
    let generated = site.join("src/generated");
    fs::create_dir_all(&generated)?;
    let help = |program: &str| tools::output(Command::new(tools::binary(program)?).arg("--help"));
    for (name, content) in [
        ("api.md", reference::page()?),
        ("ratios.svg", chart::draw(&fs::read_to_string(site.join("src/performance.md"))?)?),
        ("controller-help.txt", help("jobset-controller")?),
        ("agent-help.txt", help("jobset-agent")?),
        ("plugin-help.txt", help("kubectl-jobset")?),
    ] {
        fs::write(generated.join(name), content)?;
    }
    tools::run(Command::new(tools::program("mdbook")?).arg("build").arg(&site))?;
    let broken = links::broken(&site.join("book"))?;
    ensure!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    println!("{}", site.join("book/index.html").display());
    Ok(())
}
