//! The variables that the worker is given, unless its container has them already.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use jobset_api::protocol::{Launch, Round};

const MASTER_PORT: u16 = 29500;

pub fn of(round: Round, launch: &Launch, grace: Duration) -> Vec<(&'static str, String)> {
    let Launch { rank, leader, cast } = launch;
    vec![
        ("JOBSET_RANK", rank.to_string()),
        ("JOBSET_WORLD_SIZE", cast.world_size.to_string()),
        ("JOBSET_LEADER", leader.to_string()),
        ("JOBSET_ATTEMPT", round.attempt.to_string()),
        ("PET_NNODES", cast.world_size.to_string()),
        ("PET_NODE_RANK", rank.to_string()),
        ("PET_MASTER_ADDR", leader.to_string()),
        ("PET_MASTER_PORT", MASTER_PORT.to_string()),
        // By default, torchrun kills a worker that is still saving after 30 s.
        ("TORCH_ELASTIC_SHUTDOWN_TIMEOUT", grace.as_secs().saturating_sub(2).max(1).to_string()),
        // A stall's stacks need the first, and a buffered line of progress would look like a stall.
        ("PYTHONFAULTHANDLER", "1".to_owned()),
        ("PYTHONUNBUFFERED", "1".to_owned()),
    ]
}

/// The kubelet leaves a `$(NAME)` in the command as it is if the container lacks that variable, so ours are filled in here.
pub fn expand(word: &OsStr, variables: &[(&str, String)]) -> OsString {
    let Some(word) = word.to_str() else { return word.to_owned() };
    variables.iter().fold(word.to_owned(), |word, (name, value)| word.replace(&format!("$({name})"), value)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_variables_are_filled_into_the_command() {
        let variables = of(Round::default(), &Launch { rank: 3, ..Launch::default() }, Duration::from_mins(10));
        let word = "--rank=$(JOBSET_RANK) $(hostname) $JOBSET_RANK $(TORCH_ELASTIC_SHUTDOWN_TIMEOUT)";
        assert_eq!(expand(word.as_ref(), &variables), "--rank=3 $(hostname) $JOBSET_RANK 598");
    }
}
