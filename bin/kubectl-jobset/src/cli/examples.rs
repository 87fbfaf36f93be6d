//! The examples at the end of each command's help.

/// Each begins with its command.
const EXAMPLES: [&str; 30] = [
    "lint -f manifests/",
    "lint -f train.yaml --log rank-0.log",
    "render -f train.yaml",
    "graph -f train.yaml -o mermaid",
    "graph train",
    "list -A -o wide",
    "top -A",
    "nodes",
    "nodes --clear gpu-17",
    "status train --watch",
    "explain train",
    "history train",
    "stacks train",
    "wait train --for Running,Completed --timeout 10m",
    "logs train -f --replicated-job workers",
    "logs train --attempt 2",
    "run -f train.yaml",
    "suspend -l team=vision --dry-run",
    "suspend train",
    "resume train",
    "restart train",
    "restart train --now",
    "terminate train --reason superseded",
    "scale train workers --replicas 8",
    "retry train --skip-completed",
    "doctor",
    "doctor --probe --namespace team-a",
    "version",
    "completion bash",
    "completion zsh",
];

pub(super) fn help_of(command: &str) -> String {
    let own = EXAMPLES.iter().filter(|example| example.split(' ').next() == Some(command));
    own.fold("Examples:".to_owned(), |help, example| format!("{help}\n  kubectl jobset {example}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_argument_has_a_description_and_every_command_an_example_that_parses() {
        for command in Cli::definition().get_subcommands() {
            let name = command.get_name();
            assert!(help_of(name).contains("kubectl jobset"), "{name}");
            for argument in command.get_arguments() {
                assert!(argument.get_help().is_some(), "{name} {}", argument.get_id());
            }
        }
        for example in EXAMPLES {
            let words = std::iter::once("kubectl-jobset").chain(example.split(' '));
            assert!(Cli::definition().try_get_matches_from(words).is_ok(), "{example}");
        }
    }
}
