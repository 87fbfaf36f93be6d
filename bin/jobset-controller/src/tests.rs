//! Flags and configuration files.

use std::time::Duration;

use jobset_api::Feature;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::config::Configuration;
use crate::flags::Flags;
use crate::options::{CertificateSource, Options};

const HEADER: &str = "apiVersion: config.jobset.x-k8s.io/v1alpha1\nkind: Configuration\n";
const EVERY_FIELD: &str = "
webhook: {port: 1443, host: 10.0.0.1, certDir: /certs}
leaderElection: {leaderElect: true, leaseDuration: 1m30s, renewDeadline: 1m, retryPeriod: 500ms, resourceLock: leases, resourceName: mine, resourceNamespace: there}
metrics: {bindAddress: '[::1]:1080', certDir: /metrics}
health: {healthProbeBindAddress: '0', readinessEndpointName: ready, livenessEndpointName: /live}
tls: {minVersion: VersionTLS12, cipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_RSA_WITH_AES_128_CBC_SHA]}
internalCertManagement: {enable: false, webhookServiceName: a, webhookSecretName: b}
clientConnection: {qps: 12.5, burst: 20}
featureGates: {RestartJob: true, InPlaceRestart: true, TLSOptions: true}
";

fn resolve(flags: &str, file: &str) -> anyhow::Result<Options> {
    let flags = Flags::from_go_style(["jobset-controller"].into_iter().chain(flags.split_whitespace()))?;
    Options::resolve(&flags, Configuration::parse(format!("{HEADER}{file}").as_bytes())?)
}

#[test]
fn the_defaults_are_upstreams() {
    let options = resolve("", "webhook:\n").unwrap();
    let service = "jobset-webhook-service".to_owned();
    let secret = "jobset-webhook-server-cert".to_owned();
    assert_eq!(options.webhook, Some(((String::new(), 9443), CertificateSource::Managed { service, secret })));
    assert_eq!((options.metrics, options.probes), (Some(((String::new(), 8443), None)), Some((String::new(), 8081))));
    let reconciler = options.reconciler.unwrap();
    let lease = reconciler.lease.unwrap();
    assert_eq!((&*lease.name, lease.timing), ("6d4f6a47.jobset.x-k8s.io", [15, 10, 2].map(Duration::from_secs)));
    assert_eq!((reconciler.budget.per_second.to_string(), reconciler.budget.burst), ("500".to_owned(), 500));
}

#[test]
fn every_field_of_the_file_is_read() {
    let options = resolve("", EVERY_FIELD).unwrap();
    assert_eq!(options.webhook, Some((("10.0.0.1".to_owned(), 1443), CertificateSource::Files("/certs".into()))));
    assert_eq!((options.metrics, options.probes), (Some((("::1".to_owned(), 1080), Some("/metrics".into()))), None));
    assert_eq!([options.readiness_path, options.liveness_path], ["/ready", "/live"]);
    assert_eq!(options.ignored, ["tls.cipherSuites: TLS_RSA_WITH_AES_128_CBC_SHA"]);
    let lease = options.reconciler.unwrap().lease.unwrap();
    assert_eq!((&*lease.namespace, lease.timing), ("there", [90_000, 60_000, 500].map(Duration::from_millis)));
}

#[test]
fn flags_in_either_spelling_override_the_file() {
    let flags = "-leader-elect=false -kube-api-qps -1 --feature-gates=RestartJob=false,ElasticJobSet=true -zap-devel -zap-log-level=2 --webhooks=0 -namespaces a,b";
    let options = resolve(flags, EVERY_FIELD).unwrap();
    let gates = [Feature::RestartJob, Feature::ElasticJobSet, Feature::InPlaceRestart]
        .map(|feature| options.config.gates.enabled(feature));
    assert_eq!((gates, &options.webhook, &*options.ignored[0]), ([false, true, true], &None, "--zap-devel"));
    let reconciler = options.reconciler.unwrap();
    assert!(
        reconciler.lease.is_none() && reconciler.budget.per_second.is_infinite() && reconciler.namespaces == ["a", "b"]
    );
}

#[test]
fn an_unknown_gate_that_is_off_earns_only_a_warning() {
    let options = resolve("--feature-gates=Hover=false", "featureGates: {Teleport: false}").unwrap();
    assert_eq!(options.ignored, ["the unknown feature gate Teleport", "the unknown feature gate Hover"]);
}

#[test]
fn a_wrong_setting_is_refused_with_its_place() {
    for (flags, file, part) in [
        ("", "webhook:\n  prot: 1", "4:3: webhook.prot: unknown field"),
        ("", "webhook:\n  port: 70000", "4:3: webhook.port"),
        ("", "leaderElection:\n  leaseDuration: soon", "4:3: leaderElection.leaseDuration"),
        ("", "leaderElection:\n  leaseDuration: 5s", "3:1: leaderElection: leaseDuration must be longer"),
        ("", "metrics: {bindAddress: here}", "3:11: metrics.bindAddress"),
        ("", "tls:\n  cipherSuites:\n  - ROT13", "5:5: tls.cipherSuites[0]"),
        ("--feature-gates=Teleport=true", "", "the known ones are ElasticJobSet"),
        ("", "featureGates: {Teleport: true}", "featureGates.Teleport"),
        (
            "--default-annotation=jobset-rs/ready-timeout=soon",
            "",
            "jobset-rs/ready-timeout: \"soon\" is not a duration",
        ),
        ("--default-annotation=jobset-rs/terminate=now", "", "cannot be a default"),
        ("--default-annotation=jobset-rs/suspend-policy=Drop", "", "KeepJobs, DeleteJobs"),
        ("--controllers=false --webhooks=false", "", "nothing to do"),
    ] {
        let error = resolve(flags, file).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(3000) })]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_a_line(at in 0..EVERY_FIELD.len() - 8, cut in 0..8usize, noise in "[-0-9a-zé:{}\\[\\],&*!.'\" \n]{0,12}") {
        if let Err(error) = resolve("", &format!("{}{noise}{}", &EVERY_FIELD[..at], &EVERY_FIELD[at + cut..])) {
            prop_assert!(error.to_string().starts_with(|c: char| c.is_ascii_digit()), "{error}");
        }
    }
}
