//! `kubectl jobset doctor --probe`, on a sound installation and on two that are broken on purpose.

use std::process::Command;

use anyhow::{Result, ensure};
use jobset_testkit::{Cluster, tools};

pub fn check(cluster: &Cluster) -> Result<()> {
    expect(cluster, 0, "its agent reached the controller")?;
    for (setting, finding) in [
        ("agent.image=absent.invalid/jobset-agent:1", "cannot pull the agent's image"),
        (
            "controller.extraArgs={--agent-url=https://jobset-webhook-service.jobset-system.svc:9}",
            "an agent cannot reach",
        ),
    ] {
        let upgrade =
            ["upgrade", "jobset", "deploy/chart", "-n", "jobset-system", "--wait", "--reset-values", "--set", setting];
        tools::output(cluster.command("helm")?.args(upgrade))?;
        // The old leader outlasts the rollout by its `preStop` hook.
        std::thread::sleep(std::time::Duration::from_secs(10));
        expect(cluster, 1, finding)?;
    }
    println!("ok: doctor passes the chart, and finds an image that cannot be pulled and a port that is closed");
    Ok(())
}

fn expect(cluster: &Cluster, code: i32, words: &str) -> Result<()> {
    let mut plugin = Command::new(tools::target_folder().join("debug/kubectl-jobset"));
    let output = plugin.env("KUBECONFIG", cluster.kubeconfig()).args(["doctor", "--probe"]).output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.code() == Some(code) && said.contains(words), "doctor says:\n{said}");
    Ok(())
}
