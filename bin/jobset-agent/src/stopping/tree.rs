//! Choosing which of a worker's processes get a signal next.

use std::collections::HashMap;

use jobset_agent_core::launchers::program_name;
use rustix::process::Pid;

const SHELLS: [&str; 10] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh"];
/// Parts of the command lines of the Python processes that a trainer starts to help it.
const HELPERS: [&str; 3] = ["multiprocessing.", "compile_worker", "wandb"];

pub struct Process {
    pub id: Pid,
    pub parent: Pid,
    pub leads_a_group: bool,
    pub is_stopped: bool,
    /// It handles the signal in question.
    pub handles: bool,
    pub command: String,
    /// The values of `LOCAL_RANK` and `TORCHELASTIC_RUN_ID` that it was started with.
    pub local_rank: Option<String>,
    pub torchrun_id: Option<String>,
}

/// One step of a stop. The next is chosen when its receivers have ended.
#[derive(Debug, Default)]
pub struct Step {
    pub receivers: Vec<Pid>,
    /// The shells above the receivers, which must not go on to their next command.
    pub paused_shells: Vec<Pid>,
    /// The other processes above the receivers, if those are ranks.
    pub launchers: Vec<Pid>,
    /// The processes that must run again if they are stopped.
    pub resumed: Vec<Pid>,
}

pub struct Tree {
    /// Each comes after its parent.
    all: Vec<Process>,
    positions: HashMap<Pid, usize>,
}

impl Process {
    fn program(&self) -> &str {
        let mut words = self.command.split(' ').map(program_name).skip_while(|name| *name == "busybox");
        words.next().unwrap_or_default().trim_start_matches('-')
    }

    fn is_shell(&self) -> bool {
        SHELLS.contains(&self.program())
    }

    fn is_python(&self) -> bool {
        self.program().starts_with("python")
    }
}

impl Tree {
    pub fn new(all: Vec<Process>) -> Self {
        let positions = all.iter().enumerate().map(|(position, process)| (process.id, position)).collect();
        Self { all, positions }
    }

    fn parent(&self, process: &Process) -> Option<&Process> {
        Some(&self.all[*self.positions.get(&process.parent)?])
    }

    fn ancestors<'a>(&'a self, process: &Process) -> impl Iterator<Item = &'a Process> + use<'a> {
        std::iter::successors(self.parent(process), |ancestor| self.parent(ancestor))
    }

    fn is_within(&self, process: &Process, top: Pid) -> bool {
        process.id == top || self.ancestors(process).any(|ancestor| ancestor.id == top)
    }

    fn ids(&self, select: impl Fn(&Process) -> bool) -> Vec<Pid> {
        self.all.iter().filter(|process| select(process)).map(|process| process.id).collect()
    }

    /// `first` is the worker's own command, which may have ended.
    pub fn next_step(&self, first: Pid) -> Step {
        let ranks = self.saving_ranks();
        let is_behind_a_launcher = !ranks.is_empty();
        // A daemon that the worker's script has started may be something that the trainer needs.
        let of_command = self.ids(|process| self.is_topmost_handler(process) && self.is_within(process, first));
        let choices = [ranks, of_command, self.topmost_handlers(), self.ids(|_| true)];
        let receivers = choices.into_iter().find(|choice| !choice.is_empty()).unwrap_or_default();

        let chosen = self.all.iter().filter(|process| receivers.contains(&process.id));
        let above: Vec<Pid> = chosen.flat_map(|process| self.ancestors(process)).map(|ancestor| ancestor.id).collect();
        let is_above = |process: &Process| above.contains(&process.id) && !receivers.contains(&process.id);
        let is_told = |process: &Process| receivers.iter().any(|receiver| self.is_within(process, *receiver));
        Step {
            paused_shells: self.ids(|process| is_above(process) && process.is_shell()),
            launchers: self.ids(|process| is_behind_a_launcher && is_above(process) && !process.is_shell()),
            // A process that has been sent SIGSTOP shows that only once it has had a turn to run.
            resumed: self.ids(|process| is_told(process) || (process.is_stopped && !process.is_shell())),
            receivers,
        }
    }

    pub fn topmost_handlers(&self) -> Vec<Pid> {
        self.ids(|process| self.is_topmost_handler(process))
    }

    fn is_topmost_handler(&self, process: &Process) -> bool {
        process.handles && self.ancestors(process).all(|ancestor| !ancestor.handles)
    }

    /// The processes of a paused shell's pipeline that no later step would single out.
    pub fn readers(&self) -> Vec<Pid> {
        let is_in_a_pipeline =
            |process: &Process| self.parent(process).is_some_and(|it| it.is_shell() && it.is_stopped);
        if self.topmost_handlers().is_empty() {
            self.ids(|it| is_in_a_pipeline(it) && !it.is_stopped)
        } else {
            Vec::new()
        }
    }

    /// The ranks that handle the signal. A rank may be a shell script, and its trainer is then below it.
    ///
    /// If none handles it, the signal would only kill them, whereas their launcher may have a way to make them save.
    fn saving_ranks(&self) -> Vec<Pid> {
        let ranks = self.ids(|process| self.is_rank(process));
        let is_wrapper = |process: &&Process| process.is_shell() && !process.handles;
        self.ids(|process| {
            let mut wrappers = self.ancestors(process).take_while(is_wrapper);
            process.handles && (ranks.contains(&process.id) || wrappers.any(|wrapper| ranks.contains(&wrapper.id)))
        })
    }

    fn is_rank(&self, process: &Process) -> bool {
        let Some(parent) = self.parent(process).filter(|parent| looks_like_a_rank(process, parent)) else {
            return false;
        };
        if process.torchrun_id != parent.torchrun_id || !parent.is_python() {
            return true;
        }
        // Lightning's first process starts the other ranks and is rank 0 itself. It passes a signal on to them.
        let mut siblings = self.all.iter().filter(|other| other.parent == parent.id);
        siblings.any(|other| other.local_rank.as_deref() == Some("0") && looks_like_a_rank(other, parent))
    }
}

fn looks_like_a_rank(process: &Process, parent: &Process) -> bool {
    if process.local_rank.is_none() {
        return false;
    }
    if process.torchrun_id != parent.torchrun_id {
        return true;
    }
    // A trainer may set `LOCAL_RANK` for itself. `/proc` then shows it only in the helpers that it starts afterwards.
    let is_a_program = process.is_python() || (process.is_shell() && process.leads_a_group);
    let is_a_helper =
        parent.is_python() && (!is_a_program || HELPERS.iter().any(|part| process.command.contains(part)));
    process.local_rank != parent.local_rank && !is_a_helper
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Processes are numbered from 1, and written as `PARENT COMMAND`. `!` marks a handler, `@N` a `LOCAL_RANK`, and
    /// `+` a process that torchrun has started.
    fn tree(description: &str) -> Tree {
        let process = |(position, text): (usize, &str)| {
            let (parent, command) = text.split_once(' ').unwrap();
            Process {
                id: Pid::from_raw(i32::try_from(position).unwrap() + 1).unwrap(),
                parent: Pid::from_raw(parent.parse().unwrap()).unwrap_or(Pid::from_raw(99).unwrap()),
                leads_a_group: false,
                is_stopped: false,
                handles: command.contains('!'),
                local_rank: command.split_once('@').map(|(_, rank)| rank[..1].to_owned()),
                torchrun_id: command.contains('+').then(String::new),
                command: command.to_owned(),
            }
        };
        Tree::new(description.split(", ").enumerate().map(process).collect())
    }

    #[test]
    fn the_signal_goes_to_what_saves_and_to_nothing_that_it_needs() {
        // The receivers, the paused shells and the launchers.
        let table = [
            ("0 python !, 1 python !, 1 python !", "1 / /"),
            ("0 /bin/bash -c, 1 python !, 1 tee, 2 python !", "2 / 1 /"),
            ("0 sh !, 1 python !", "1 / /"),
            ("0 sh, 1 python, 1 tee", "1 2 3 / /"),
            ("0 sh, 1 python !, 0 raylet !", "2 / 1 /"),
            ("0 tail, 0 python !", "2 / /"),
            ("0 sh !, 1 python !, 1 tee, 2 python !@0+, 2 python !@1+, 4 python !@0+", "4 5 / 1 / 2"),
            ("0 python !, 1 python !@1+", "2 / / 1"),
            ("0 python !@0, 1 python !@0+", "2 / / 1"),
            ("0 python !, 1 bash @0+, 2 python !@0+, 3 python !@0+", "3 / 2 / 1"),
            ("0 python !, 1 python @0+, 2 python !@0+", "1 / /"),
            ("0 python !, 1 python !@0, 1 python !@1", "2 3 / / 1"),
            ("0 busybox sh !, 1 sh !@0, 2 sleep @0", "2 / 1 /"),
            ("0 python !, 1 python !@1, 1 python -c multiprocessing.spawn !@0, 1 wandb-core !@0", "1 / /"),
        ];
        for (description, expected) in table {
            let Step { receivers, paused_shells, launchers, .. } = tree(description).next_step(Pid::INIT);
            let ids =
                |all: Vec<Pid>| all.iter().map(|id| format!("{} ", id.as_raw_nonzero())).collect::<Vec<_>>().concat();
            assert_eq!([receivers, paused_shells, launchers].map(ids).join("/ ").trim(), expected, "{description}");
        }
    }
}
