//! `kubectl jobset`.

fn main() -> std::process::ExitCode {
    kubectl_jobset::main()
}
