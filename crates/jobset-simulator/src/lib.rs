//! The real caches, planner, executor and agents' state machine, against a model cluster on a virtual clock.
//!
//! Each seed is run twice over. `training` gives it a workload, any set of options and some incidents, and compares
//! the run with its twin, which has no options. `api_faults` gives it JobSets whose every request can go wrong.
//! `cargo xtask simulate` runs more seeds than the tests do, and replays one.
#![cfg(test)]

mod api_faults;
mod cluster;
mod seeds;
mod training;

/// The controller's own allocator, under which seeds run faster too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[test]
fn imports_follow_the_layers() {
    let modules = jobset_testkit::layers::Modules::of(env!("CARGO_MANIFEST_DIR")).unwrap();
    assert_eq!(modules.faults(&[&["cluster", "seeds"], &["api_faults", "training"]]), [""; 0]);
}
