//! The worker's command and its variables. A variable that its container already has is left as it is.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use jobset_agent_core::launchers::{self, Launcher};
use jobset_agent_core::protocol::{Launch, PlaceInWorld, Round};
use jobset_agent_core::setup::{SECRET_PREFIX, SETUP_VARIABLE};

const MASTER_PORT: u16 = 29500;
const LOOPBACK: &str = "127.0.0.1";
const MAX_SCRIPT: u64 = 256 << 10;

type Variables = Vec<(&'static str, String)>;

/// All about the worker that is the same in each round.
pub struct Template {
    pub command: Vec<OsString>,
    pub environment: BTreeMap<OsString, OsString>,
    pub grace: Duration,
    pub gpus: i64,
    /// The variables that point Kubeflow Trainer's reports at the agent.
    pub for_trainer: Variables,
}

impl Template {
    pub fn command(&self, round: Round, launch: &Launch) -> Command {
        let mut ours = self.variables(round, launch);
        for (name, value) in &mut ours {
            *value = self.given(name).map_or_else(|| std::mem::take(value), str::to_owned);
        }
        // The kubelet leaves a `$(NAME)` as it is if the container lacks that variable.
        let expand = |text: &OsStr| match text.to_str() {
            Some(text) => ours
                .iter()
                .fold(text.to_owned(), |text, (name, value)| text.replace(&format!("$({name})"), value))
                .into(),
            None => text.to_owned(),
        };
        let is_for_the_worker =
            |name: &OsStr| name != SETUP_VARIABLE && !name.to_string_lossy().starts_with(SECRET_PREFIX);
        let inherited = self.environment.iter().filter(|(name, _)| is_for_the_worker(name));

        let mut words = self.command.iter().map(|word| expand(word));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).env_clear().envs(ours.iter().cloned());
        command.envs(inherited.map(|(name, value)| (name, expand(value)))).envs(self.proxy_exceptions());
        command
    }

    fn given(&self, name: &str) -> Option<&str> {
        self.environment.get(OsStr::new(name))?.to_str()
    }

    fn variables(&self, round: Round, launch: &Launch) -> Variables {
        let launchers = self.launchers();
        let PlaceInWorld { rank, size, first_host } = match &launch.world {
            // torchrun would otherwise wait for other nodes, which could never join it.
            _ if launchers::is_on_one_node(&launchers) => {
                PlaceInWorld { rank: 0, size: 1, first_host: LOOPBACK.into() }
            }
            Some(world) => world.clone(),
            None => PlaceInWorld {
                rank: launch.rank,
                size: launch.membership.world_size,
                first_host: launch.leader.clone(),
            },
        };
        let mut all = vec![
            ("JOBSET_RANK", launch.rank.to_string()),
            ("JOBSET_WORLD_SIZE", launch.membership.world_size.to_string()),
            ("JOBSET_LEADER", launch.leader.to_string()),
            ("JOBSET_ATTEMPT", round.attempt.to_string()),
            // By default, torchrun kills a worker that is still saving after 30 s.
            ("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", self.grace.as_secs().saturating_sub(2).max(1).to_string()),
            // A stall's stacks need the first, and a buffered line of progress would look like a stall.
            ("PYTHONFAULTHANDLER", "1".to_owned()),
            ("PYTHONUNBUFFERED", "1".to_owned()),
        ];
        for (names, value) in [
            (&["PET_NNODES", "WORLD_SIZE"][..], size.to_string()),
            (&["PET_NODE_RANK", "NODE_RANK", "RANK"], rank.to_string()),
            (&["PET_MASTER_ADDR", "MASTER_ADDR"], first_host.to_string()),
            (&["PET_MASTER_PORT", "MASTER_PORT"], MASTER_PORT.to_string()),
        ] {
            all.extend(names.iter().map(|name| (*name, value.clone())));
        }
        if self.gpus > 0 {
            all.push(("PET_NPROC_PER_NODE", self.gpus.to_string()));
        }
        // Transformers joins the other pods' GPUs only if this is set. With several GPUs, Lightning would take it to
        // mean that the other processes have been started for it.
        if self.gpus == 1 && launchers::is_plain_python(&launchers) {
            all.push(("LOCAL_RANK", "0".to_owned()));
        }
        all.extend(self.for_trainer.iter().cloned());
        all
    }

    /// Those of the command, and of the shell scripts that it names.
    fn launchers(&self) -> Vec<Launcher> {
        let line = self.command.join(OsStr::new(" ")).to_string_lossy().into_owned();
        let is_script = |path: &&Path| {
            path.extension().is_some_and(|extension| extension == "sh")
                && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SCRIPT)
        };
        let scripts = line.split([' ', '\n', ';', '"', '\'']).map(Path::new).filter(is_script);
        let scripts = scripts.filter_map(|path| std::fs::read_to_string(path).ok());
        scripts.chain([line.clone()]).flat_map(|text| launchers::find(&text)).collect()
    }

    /// Trainer's reports go to the loopback address, and a proxy must not be asked for that.
    fn proxy_exceptions(&self) -> Variables {
        let proxies = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
        if proxies.iter().all(|name| self.given(name).is_none_or(str::is_empty)) {
            return Vec::new();
        }
        let extended = |list: &str| match list {
            "" => LOOPBACK.to_owned(),
            _ if list == "*" || list.split(',').any(|host| host.trim() == LOOPBACK) => list.to_owned(),
            _ => format!("{list},{LOOPBACK}"),
        };
        // Programs differ in which spelling they read first, so neither may hide what the other has.
        let [lower, upper] = ["no_proxy", "NO_PROXY"].map(|name| self.given(name));
        vec![
            ("no_proxy", extended(lower.or(upper).unwrap_or_default())),
            ("NO_PROXY", extended(upper.or(lower).unwrap_or_default())),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The arguments and the variables of the second pod of three, as words.
    fn given(command: &str, environment: &str, gpus: i64) -> Vec<String> {
        let variables = environment.split_whitespace().map(|each| each.split_once('=').unwrap());
        let template = Template {
            command: command.split(' ').map(Into::into).collect(),
            environment: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            grace: Duration::from_mins(10),
            gpus,
            for_trainer: Vec::new(),
        };
        let world = Some(PlaceInWorld { rank: 1, size: 3, first_host: "first".into() });
        let command =
            template.command(Round::default(), &Launch { rank: 4, leader: "lead".into(), world, ..Launch::default() });
        let variables =
            command.get_envs().map(|(name, value)| format!("{}={}", name.display(), value.unwrap().display()));
        command.get_args().map(|word| word.display().to_string()).chain(variables).collect()
    }

    #[test]
    fn a_worker_gets_its_place_unless_its_container_says_otherwise() {
        let script = tempfile::Builder::new().suffix(".sh").tempfile().unwrap();
        std::fs::write(script.path(), "set -e\ntorchrun --standalone train.py\n").unwrap();
        let in_a_script = format!("bash {}", script.path().display());
        // A word that begins with `!` must begin none of those that are given.
        let table = [
            (
                "torchrun a.py",
                "",
                8,
                "PET_NNODES=3 RANK=1 MASTER_ADDR=first JOBSET_LEADER=lead PET_NPROC_PER_NODE=8 !LOCAL_RANK",
            ),
            ("torchrun a.py", "RANK=9 PET_NPROC_PER_NODE=2", 8, "RANK=9 NODE_RANK=1 PET_NPROC_PER_NODE=2"),
            ("torchrun --nnodes=1 a.py", "", 0, "PET_NNODES=1 PET_NODE_RANK=0 PET_MASTER_ADDR=127.0.0.1 !PET_NPROC"),
            (&in_a_script, "", 0, "PET_NNODES=1 JOBSET_RANK=4"),
            ("python a.py", "", 1, "LOCAL_RANK=0 WORLD_SIZE=3"),
            ("python a.py", "", 2, "!LOCAL_RANK !no_proxy"),
            (
                "a --rank=$(JOBSET_RANK) $(hostname) $(TORCH_ELASTIC_SHUTDOWN_TIMEOUT)",
                "",
                0,
                "--rank=4 $(hostname) 598",
            ),
            ("a", "MINE=r$(RANK) JOBSET_AGENT_SECRET_0=x JOBSET_AGENT_SETUP={}", 0, "MINE=r1 !JOBSET_AGENT"),
            ("a", "HTTPS_PROXY=p NO_PROXY=.svc", 0, "no_proxy=.svc,127.0.0.1 NO_PROXY=.svc,127.0.0.1"),
            ("a", "http_proxy=p no_proxy=*", 0, "no_proxy=*"),
        ];
        for (command, environment, gpus, expected) in table {
            let given = given(command, environment, gpus);
            for word in expected.split(' ') {
                let holds = match word.strip_prefix('!') {
                    Some(absent) => !given.iter().any(|each| each.starts_with(absent)),
                    None => given.iter().any(|each| each == word),
                };
                assert!(holds, "{command} with {environment}: {word} in {given:?}");
            }
        }
    }
}
