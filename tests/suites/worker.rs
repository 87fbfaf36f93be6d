//! What the real agent does with a worker's processes and its text.

use jobset_agent_core::setup::{AUTHORITY_FILE, TOKEN_FILE};
use jobset_testkit::{Process, agent_token};

use crate::common::*;

/// The agent of a pod that no node runs, with a shell script as its worker.
struct Agent {
    space: Space,
    folder: tempfile::TempDir,
    process: Process,
}

impl Agent {
    async fn start(name: &str, script: &str, variables: &[(&str, &str)]) -> Result<Self> {
        let (cluster, controller) = installed().await;
        let space = space(name).await?;
        let pod = crate::supervision::unscheduled_pod(&space).await?;
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(TOKEN_FILE), agent_token(&space.api, &pod).await?)?;
        std::fs::copy(cluster.file("ca.crt"), folder.path().join(AUTHORITY_FILE))?;
        std::fs::write(folder.path().join("trainer.sh"), TRAINER)?;
        let url = format!("https://127.0.0.1:{}", controller.webhook_port);
        let mut command = program("jobset-agent");
        command.args(["supervise", &url, "60", "--", "sh", "-c", script]).current_dir(folder.path());
        command.env("JOBSET_AGENT_HOME", ".").env("JOBSET_AGENT_CREDENTIALS", ".").envs(variables.iter().copied());
        Ok(Self { process: cluster.spawn(name, &mut command)?, space, folder })
    }

    fn has_made(&self, file: &str) -> bool {
        self.folder.path().join(file).exists()
    }
}

/// It saves at SIGTERM, provided that its loader is still there and its output can be written.
const TRAINER: &str = r#"
sleep 600 & loader=$!
trap 'sleep 1; grep -q "^State:.S" /proc/$loader/status && echo saving && touch saved; exit 0' TERM
trap 'touch heard' USR1
touch started
while :; do sleep 0.1; done
"#;

#[tokio::test]
async fn a_stop_lets_the_trainer_save_and_its_script_go_no_further() -> Result<()> {
    // Like torchrun, this launcher stops its ranks' whole groups when it is told to stop, or when one of them fails.
    let launcher = r#"
        LOCAL_RANK=0 setsid sh trainer.sh & rank=$!
        trap 'kill -TERM -$rank' TERM
        LOCAL_RANK=1 sh -c 'trap "exit 1" TERM; while :; do sleep 0.1; done' || kill -TERM -$rank
        wait"#;
    let scripts = ["sh trainer.sh && touch published", "sh trainer.sh 2>&1 | tee log; touch published", launcher];
    for (number, script) in scripts.into_iter().enumerate() {
        let mut agent = Agent::start(&format!("stop-{number}"), script, &[]).await?;
        eventually("the trainer", async || holds(agent.has_made("started"))).await?;
        agent.process.signal("USR1")?;
        eventually("SIGUSR1", async || holds(agent.has_made("heard"))).await?;
        agent.process.signal("TERM")?;
        assert_ne!(agent.process.exit().await?.code(), Some(0), "{script}");
        assert!(agent.has_made("saved") && !agent.has_made("published"), "{script}: {}", agent.process.log());
    }
    Ok(())
}

#[tokio::test]
async fn the_agent_masks_secrets_and_only_the_attempt_quotes_the_worker() -> Result<()> {
    let script = r#"echo "step 1/2 loss $(cat token)"; echo "private $HF_TOKEN at https://me:pw@hub" >&2; exit 3"#;
    let variables = [
        ("HF_TOKEN", "made-up-value"),
        ("JOBSET_AGENT_SECRET_0", "made-up-value"),
        ("JOBSET_AGENT_SETUP", r#"{"secret_paths": ["token"]}"#),
    ];
    let agent = Agent::start("masks", script, &variables).await?;
    let mut status = agent.space.await_status("js", "/phase", "Failed").await?;
    assert_eq!(status["attempts"][0]["message"].take(), "step 1/2 loss ***\nprivate *** at https://***@hub");
    assert_eq!(status["progress"]["metrics"], json!({"loss": "***"}));
    let events = eventually("the event", async || {
        let events = json!(agent.space.list("Event").await?).to_string();
        holds(events.contains("exit code 3")).map(|()| events)
    });
    for text in [status.to_string(), events.await?, installed().await.1.process.log()] {
        assert!(!text.contains("private"), "{text}");
    }
    Ok(())
}
