//! Upstream's `Configuration` file.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use jobset_api::FeatureGates;
use jobset_runtime::LeaderElection;
use jobset_syntax::yaml;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

const API_VERSION: &str = "config.jobset.x-k8s.io/v1alpha1";

/// An empty string or a zero means the default, as it does in Go.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Configuration {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    pub webhook: Webhook,
    pub leader_election: Election,
    pub metrics: Metrics,
    pub health: Health,
    pub tls: Tls,
    pub internal_cert_management: Certificates,
    pub client_connection: Connection,
    pub feature_gates: BTreeMap<String, bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Webhook {
    pub port: u16,
    pub host: String,
    pub cert_dir: PathBuf,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Election {
    pub leader_elect: Option<bool>,
    lease_duration: GoDuration,
    renew_deadline: GoDuration,
    retry_period: GoDuration,
    resource_lock: String,
    pub resource_name: String,
    pub resource_namespace: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Metrics {
    pub bind_address: String,
    pub cert_dir: PathBuf,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Health {
    #[serde(rename = "healthProbeBindAddress")]
    pub bind_address: String,
    pub readiness_endpoint_name: String,
    pub liveness_endpoint_name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Tls {
    pub min_version: String,
    pub cipher_suites: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Certificates {
    pub enable: Option<bool>,
    pub webhook_service_name: Option<String>,
    pub webhook_secret_name: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    pub qps: Option<f64>,
    pub burst: Option<u32>,
}

/// Such as `1m30s`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
struct GoDuration(Duration);

impl TryFrom<String> for GoDuration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        jobset_syntax::go::duration(&text).map(Self)
    }
}

impl Election {
    /// The Lease's duration, the renewal deadline and the retry period.
    pub fn timing(&self) -> [Duration; 3] {
        let or = |GoDuration(set), seconds| if set.is_zero() { Duration::from_secs(seconds) } else { set };
        [or(self.lease_duration, 15), or(self.renew_deadline, 10), or(self.retry_period, 2)]
    }
}

/// A field's path, and what is wrong with it.
type Problem = (String, String);

impl Configuration {
    pub fn load(file: &Path) -> Result<Self> {
        // Kubernetes mounts an empty folder in place of a file whose optional ConfigMap does not exist.
        if file.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            tracing::info!(path = %file.display(), "no configuration is mounted, so the defaults apply");
            return Ok(Self::default());
        }
        let mut bytes = Vec::new();
        let read =
            std::fs::File::open(file).and_then(|file| file.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {}", file.display()))?;
        Self::parse(&bytes).map_err(|error| anyhow!("{}:{error}", file.display()))
    }

    /// An error begins with the line and column.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let documents = yaml::read(bytes)?;
        let Some(document) = documents.first() else { bail!("1:1: apiVersion: the file is empty") };
        Self::decode(&document.value).map_err(|(field, problem)| {
            let at = document.position_of(&field);
            anyhow!("{}:{}: {field}: {problem}", at.line, at.column)
        })
    }

    fn decode(document: &Value) -> Result<Self, Problem> {
        // Later errors quote values, and a file of another kind may hold a secret.
        for (field, wanted) in [("apiVersion", API_VERSION), ("kind", "Configuration")] {
            if document[field] != wanted {
                return Err((field.to_owned(), format!("must be {wanted}")));
            }
        }
        let decoded = serde_path_to_error::deserialize(without_nulls(document));
        let configuration: Self = decoded.map_err(|error| (error.path().to_string(), error.inner().to_string()))?;
        configuration.check()?;
        Ok(configuration)
    }

    fn check(&self) -> Result<(), Problem> {
        let ensure = |holds: bool, field: &str, problem: &str| {
            if holds { Ok(()) } else { Err((field.to_owned(), problem.to_owned())) }
        };
        for (name, on) in &self.feature_gates {
            FeatureGates::from_named([(name.as_str(), *on)])
                .map_err(|unknown| (format!("featureGates.{name}"), unknown.to_string()))?;
        }
        ensure(self.feature_gates.get("TLSOptions") != Some(&false), "featureGates.TLSOptions", "is always on")?;

        let [lease, renew, retry] = self.leader_election.timing();
        LeaderElection::check_timing(lease, renew, retry)
            .map_err(|error| ("leaderElection".to_owned(), error.to_string()))?;
        ensure(
            matches!(&*self.leader_election.resource_lock, "" | "leases"),
            "leaderElection.resourceLock",
            "must be leases",
        )?;

        for (field, address) in [
            ("metrics.bindAddress", &self.metrics.bind_address),
            ("health.healthProbeBindAddress", &self.health.bind_address),
        ] {
            crate::address::address(address, "0").map_err(|problem| (field.to_owned(), problem))?;
        }
        let Health { readiness_endpoint_name: ready, liveness_endpoint_name: live, .. } = &self.health;
        for (field, name) in [("health.readinessEndpointName", ready), ("health.livenessEndpointName", live)] {
            ensure(
                name.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c)),
                field,
                "must be a plain URL path",
            )?;
        }
        let Certificates { webhook_service_name: service, webhook_secret_name: secret, .. } =
            &self.internal_cert_management;
        for (field, name, extra) in [("webhookServiceName", service, "-"), ("webhookSecretName", secret, "-.")] {
            let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
            let is_name = |name: &str| {
                name.starts_with(is_plain)
                    && name.ends_with(is_plain)
                    && name.chars().all(|c| is_plain(c) || extra.contains(c))
            };
            ensure(
                name.as_deref().is_none_or(is_name),
                &format!("internalCertManagement.{field}"),
                "is not a valid object name",
            )?;
        }

        let Tls { min_version, cipher_suites } = &self.tls;
        ensure(
            matches!(&**min_version, "" | "VersionTLS12" | "VersionTLS13"),
            "tls.minVersion",
            "must be VersionTLS12 or VersionTLS13",
        )?;
        ensure(
            min_version != "VersionTLS13" || cipher_suites.is_empty(),
            "tls.cipherSuites",
            "cannot be chosen for VersionTLS13",
        )?;
        for (index, suite) in cipher_suites.iter().enumerate() {
            let is_known = jobset_runtime::Tls::supports_suite(suite) || is_legacy_suite(suite);
            ensure(is_known, &format!("tls.cipherSuites[{index}]"), "is not a known cipher suite")?;
        }
        Ok(())
    }
}

/// A suite that Go has and rustls leaves out as weak.
fn is_legacy_suite(name: &str) -> bool {
    let Some((exchange, cipher)) = name.split_once("_WITH_") else { return false };
    let ciphers = "RC4_128_SHA 3DES_EDE_CBC_SHA AES_128_CBC_SHA AES_256_CBC_SHA AES_128_CBC_SHA256 AES_128_GCM_SHA256 AES_256_GCM_SHA384";
    matches!(exchange, "TLS_RSA" | "TLS_ECDHE_RSA" | "TLS_ECDHE_ECDSA") && ciphers.split(' ').any(|each| each == cipher)
}

/// To Go, a null is an absent field.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, child)| !child.is_null())
            .map(|(key, child)| (key.clone(), without_nulls(child)))
            .collect(),
        other => other.clone(),
    }
}
