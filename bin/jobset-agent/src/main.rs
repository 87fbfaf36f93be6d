//! The agent in a JobSet's pod. It serves supervised runs, and upstream's `InPlaceRestart`.

mod dns;
mod in_place;
mod init;
mod processes;
mod ranks;
mod signals;
mod stopping;
mod supervise;
mod worker;

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};

const USAGE: &str = "The agent in a JobSet's pod. The controller gives a supervised pod these two commands:

  jobset-agent install FILE                            Copy this program to FILE
  jobset-agent supervise URL SECONDS -- COMMAND...     Run COMMAND as the controller at URL says, with SECONDS to stop

`kubectl jobset stacks` runs the first of these, and the chart's agent.keepOnNodes the second:

  jobset-agent stacks                                  Print where this container's ranks are, as JSON
  jobset-agent idle                                    Do nothing until told to stop";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let words: Vec<&str> = arguments.iter().map(|argument| argument.to_str().unwrap_or_default()).collect();
    let help = format!("{USAGE}\n\n{}", in_place::settings::HELP);
    let outcome = match words[..] {
        [] | ["supervise", ..] if init::is_needed() => init::run(&arguments).await,
        [] => in_place::run().await,
        ["install", file] => install(file).map(|()| 0),
        ["supervise", url, grace, "--", _, ..] => supervise(url, grace, &arguments[4..]).await,
        ["stacks"] => supervise::ask_for_stacks().map(|json| print(&json)),
        ["read-ranks", pod_rank] => read_ranks(pod_rank),
        ["idle"] => idle().await,
        ["--version"] => Ok(print(concat!("jobset-agent ", env!("CARGO_PKG_VERSION")))),
        ["--help" | "-h"] => Ok(print(&help)),
        _ => {
            eprintln!("{help}");
            Ok(2)
        }
    };
    std::process::exit(outcome.unwrap_or_else(|error| {
        eprintln!("jobset-agent: {error:#}");
        1
    }));
}

/// Returns the exit code. `println!` would panic on a closed pipe.
fn print(text: &str) -> i32 {
    i32::from(writeln!(std::io::stdout(), "{text}").is_err())
}

fn install(file: &str) -> Result<()> {
    std::fs::copy(std::env::current_exe()?, file).map(drop).with_context(|| format!("cannot copy the agent to {file}"))
}

async fn idle() -> Result<i32> {
    let mut signals = signals::Signals::listen()?;
    while !signals::is_a_stop(signals.next().await) {}
    Ok(0)
}

/// The agent runs this as its child.
fn read_ranks(pod_rank: &str) -> Result<i32> {
    let agent = rustix::process::getppid().context("there is no agent")?;
    Ok(print(&serde_json::to_string(&ranks::read(agent, pod_rank.parse()?))?))
}

async fn supervise(url: &str, grace: &str, command: &[OsString]) -> Result<i32> {
    let grace = Duration::from_secs(grace.parse::<u32>().context("SECONDS must be a whole number")?.into());
    supervise::run(url.parse().context("URL is not valid")?, grace, command).await
}

#[cfg(test)]
mod tests {
    #[test]
    fn imports_follow_the_layers() {
        let modules = jobset_testkit::layers::Modules::of(env!("CARGO_MANIFEST_DIR")).unwrap();
        let layers: [&[&str]; 5] = [
            &["dns", "processes", "signals"],
            &["ranks", "stopping"],
            &["worker"],
            &["init", "in_place", "supervise"],
            &["main"],
        ];
        assert_eq!(modules.faults(&layers), [""; 0]);
    }
}
