//! The planner, rendering, decoding and admission, with no cluster: `cargo bench -p jobset-tests`.

#![allow(missing_docs, reason = "criterion's macros add undocumented functions")]

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use jobset_api::{FeatureGates, JobSet};
use jobset_reconciler::{Observed, ObservedJob, Settings, plan, render};
use jobset_testkit::fixtures::{self, Edit};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

/// The controller's own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn manifest(jobs: i32) -> Value {
    fixtures::jobset("js", [fixtures::training_stage("w", jobs)]).with("/metadata/uid", "own")
}

fn running_job() -> Value {
    let job = render::job(&JobSet::deserialize(manifest(1)).unwrap(), 0, 0, &Settings::default()).unwrap();
    let status = fixtures::job_status(&job, "ready")["status"].take();
    job.with("/status", status)
}

fn planning(criterion: &mut Criterion) {
    for size in [1000, 10_000, 100_000] {
        let jobset = JobSet::deserialize(manifest(size)).unwrap();
        let mut observed = Observed::default();
        let mut job = running_job();
        for index in 0..size {
            job["metadata"]["name"] = jobset.job_name("w", index).into();
            observed.add_job(ObservedJob::deserialize(&job).unwrap());
        }
        criterion.bench_function(&format!("plan/{size}"), |bencher| {
            bencher.iter(|| plan(&jobset, &observed, Timestamp::UNIX_EPOCH));
        });
    }
}

fn objects(criterion: &mut Criterion) {
    let jobset = JobSet::deserialize(manifest(2000)).unwrap();
    let settings = Settings::default();
    let job = running_job().to_string();
    criterion.bench_function("render", |bencher| bencher.iter(|| render::job(&jobset, 0, 7, &settings)));
    criterion.bench_with_input(BenchmarkId::new("decode", "kept fields"), &job, |bencher, job| {
        bencher.iter(|| serde_json::from_str::<ObservedJob>(job).unwrap());
    });
    criterion.bench_with_input(BenchmarkId::new("decode", "whole Job"), &job, |bencher, job| {
        bencher.iter(|| serde_json::from_str::<k8s_openapi::api::batch::v1::Job>(job).unwrap());
    });
    let manifest = manifest(2000);
    criterion.bench_function("admission", |bencher| {
        bencher.iter(|| jobset_webhook::lint(&mut manifest.clone(), FeatureGates::default()));
    });
}

criterion_group!(benches, planning, objects);
criterion_main!(benches);
