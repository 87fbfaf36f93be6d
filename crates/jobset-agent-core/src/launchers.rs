//! Which programs a worker's command starts its training with.

/// A program that decides how many processes train, and whether they join those of other pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// torchrun, which reads its place from the `PET_` variables.
    Torchrun,
    /// torchrun with `--standalone` or `--nnodes=1`.
    TorchrunOnOneNode,
    /// `accelerate launch`, which takes its place only from flags.
    Accelerate { has_rank: bool },
    /// DeepSpeed's launcher, which takes its place from flags or reaches the other hosts itself.
    DeepSpeed { has_peers: bool },
    /// mpirun or mpiexec.
    Mpi,
    /// Python itself, with a script or a module that is none of the above.
    Python,
}

/// The launchers in a command line or a shell script, in order.
pub fn find(script: &str) -> Vec<Launcher> {
    let script = script.replace("\\\n", " ");
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(|line| line.split([';', '|', '&'])).filter_map(of_command).collect()
}

/// Whether the launchers start one Python process, and no more.
pub fn is_plain_python(launchers: &[Launcher]) -> bool {
    !launchers.is_empty() && launchers.iter().all(|launcher| *launcher == Launcher::Python)
}

/// Whether every torchrun among the launchers keeps to its own node.
pub fn is_on_one_node(launchers: &[Launcher]) -> bool {
    launchers.contains(&Launcher::TorchrunOnOneNode) && !launchers.contains(&Launcher::Torchrun)
}

/// The last part of a program's path.
pub fn program_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn of_command(command: &str) -> Option<Launcher> {
    let words: Vec<&str> = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')'])).collect();
    // What follows a script's name is that script's own, and what follows `install` names packages.
    let end = words.iter().position(|word| is_python_script(word) || *word == "install").unwrap_or(words.len());
    let launcher = (0..end).find_map(|position| of_program(program_name(words[position]), &words[position + 1..end]));
    let runs_python = words.iter().any(|word| program_name(word).starts_with("python") || is_python_script(word));
    launcher.or((runs_python && !words.contains(&"pip")).then_some(Launcher::Python))
}

#[expect(clippy::case_sensitive_file_extension_comparisons, reason = "Python's own spelling")]
fn is_python_script(word: &str) -> bool {
    word.ends_with(".py")
}

fn of_program(program: &str, arguments: &[&str]) -> Option<Launcher> {
    let has = |name| flag(arguments, name).is_some();
    match program {
        "torchrun" | "torch.distributed.run" | "torch.distributed.launch" => {
            let is_alone = has("standalone") || matches!(flag(arguments, "nnodes"), Some("1" | "1:1"));
            Some(if is_alone { Launcher::TorchrunOnOneNode } else { Launcher::Torchrun })
        }
        "accelerate" if arguments.first() != Some(&"launch") => None,
        "accelerate" | "accelerate-launch" | "accelerate.commands.launch" => {
            Some(Launcher::Accelerate { has_rank: has("machine_rank") })
        }
        "deepspeed" => Some(Launcher::DeepSpeed { has_peers: has("node_rank") || has("hostfile") }),
        "mpirun" | "mpiexec" => Some(Launcher::Mpi),
        _ => None,
    }
}

/// The value of `--name=VALUE` or `--name VALUE`. Python's parsers take a hyphen for an underscore.
fn flag<'a>(arguments: &[&'a str], name: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(position, word)| {
        let word = word.strip_prefix("--")?;
        let next = arguments.get(position + 1).copied().unwrap_or_default();
        let (given, value) = word.split_once('=').unwrap_or((word, next));
        (given.replace('-', "_") == name).then(|| value.trim_matches(['"', '\'']))
    })
}

#[cfg(test)]
mod tests {
    use super::Launcher::*;
    use super::*;

    #[test]
    fn launchers_are_found_in_commands_and_scripts() {
        let table: [(&str, &[Launcher]); 14] = [
            ("torchrun train.py --standalone", &[Torchrun]),
            ("/opt/bin/torchrun --standalone train.py", &[TorchrunOnOneNode]),
            ("sh -c exec torchrun --nnodes 1 train.py 2>&1 | tee log", &[TorchrunOnOneNode]),
            ("python3 -m torch.distributed.run --nnodes=\"1\" train.py", &[TorchrunOnOneNode]),
            ("torchrun --nnodes=1:4 train.py", &[Torchrun]),
            ("# torchrun --standalone\ntorchrun \\\n  --nnodes=$N train.py", &[Torchrun]),
            ("pip install accelerate deepspeed && python -m pip install jax; python -u train.py", &[Python]),
            ("accelerate launch train.py", &[Accelerate { has_rank: false }]),
            ("accelerate env; accelerate launch --machine-rank $(RANK) train.py", &[Accelerate { has_rank: true }]),
            ("deepspeed train.py --deepspeed ds.json", &[DeepSpeed { has_peers: false }]),
            ("python train.py --strategy deepspeed", &[Python]),
            ("mpirun -np 2 python train.py", &[Mpi]),
            ("./train.py", &[Python]),
            ("sh /code/run.sh", &[]),
        ];
        for (command, expected) in table {
            assert_eq!(find(command), expected, "{command}");
        }
    }
}
