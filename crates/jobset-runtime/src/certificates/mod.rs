//! A webhook certificate that the replicas keep in a Secret and renew themselves.
//!
//! The Secret holds `ca.crt`, `tls.crt` and `tls.key`. A renewal takes two steps, so that the API
//! server never meets a certificate that it does not trust: first the new CA joins `ca.crt` and the
//! new pair waits in `next.crt` and `next.key`; once the webhook configurations have carried that
//! bundle for a while, the pair moves up. Every write is conditional, so replicas agree.
//!
//! No CA key is kept. That also makes upstream's controller, which can read only an RSA key, start
//! afresh after a rollback.

mod issue;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, PostParams};
use kube::{Api, Client};
use serde_json::json;

use crate::Certificate;

const POLL_INTERVAL: Duration = Duration::from_secs(3);
/// The API server learns of a new bundle through a watch, and so a little later.
const POLLS_BEFORE_SWITCH: u32 = 3;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Data = BTreeMap<String, ByteString>;

/// Keeps a webhook's certificate valid and trusted. Run one in every replica.
///
/// It needs `get` and `update` on the Secret and on the webhook configurations.
#[derive(Clone)]
pub struct ManagedCertificates {
    client: Client,
    secrets: Api<Secret>,
    secret_name: String,
    dns_name: String,
    configurations: Vec<(ApiResource, String)>,
    lifetime: Duration,
}

impl ManagedCertificates {
    /// For the Service of this name, with the Secret beside it.
    pub fn new(client: Client, namespace: &str, service_name: &str, secret_name: &str) -> Self {
        Self {
            secrets: Api::namespaced(client.clone(), namespace),
            client,
            secret_name: secret_name.to_owned(),
            dns_name: format!("{service_name}.{namespace}.svc"),
            configurations: Vec::new(),
            lifetime: Duration::from_hours(24 * 365),
        }
    }

    /// Keeps the CA bundle in the mutating and the validating configuration of these names.
    #[must_use]
    pub fn inject_into(mut self, mutating: &str, validating: &str) -> Self {
        self.configurations.push((ApiResource::erase::<MutatingWebhookConfiguration>(&()), mutating.to_owned()));
        self.configurations.push((ApiResource::erase::<ValidatingWebhookConfiguration>(&()), validating.to_owned()));
        self
    }

    /// Sets how long a certificate lasts, up to ten years. It is renewed with a third of that left.
    /// The default is a year.
    #[must_use]
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self { lifetime: lifetime.clamp(Duration::from_secs(3), Duration::from_hours(24 * 3650)), ..self }
    }

    /// Keeps `serving` current. It loads it only once the API server trusts it, and never completes.
    pub async fn run(&self, serving: &Certificate) {
        let interval = POLL_INTERVAL.min(self.lifetime / 30);
        let mut trusted_for = 0;
        let mut presented = Data::new();
        loop {
            let step =
                tokio::time::timeout(Duration::from_secs(20), self.step(trusted_for >= POLLS_BEFORE_SWITCH)).await;
            match step.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(Some(data)) => {
                    trusted_for = if data == presented { trusted_for.saturating_add(1) } else { 0 };
                    if data != presented && serving.set(entry(&data, "tls.crt"), entry(&data, "tls.key")).is_ok() {
                        serving.set_authority(entry(&data, "ca.crt"));
                        presented = data;
                    }
                    tokio::time::sleep(interval).await;
                    continue;
                }
                Ok(None) => {}
                Err(error) if matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 409) => {}
                Err(error) => {
                    tracing::warn!(secret = self.secret_name, %error, "cannot manage the webhook's certificate");
                    tokio::time::sleep(interval).await;
                }
            }
            trusted_for = 0;
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..100))).await;
        }
    }

    /// Makes one change; or if none is needed, returns the Secret's data.
    async fn step(&self, may_switch: bool) -> Result<Option<Data>, Failure> {
        // Read before the Secret, so that a conditional write can never put back an older bundle.
        let mut configurations = Vec::new();
        for (resource, name) in &self.configurations {
            let api: Api<DynamicObject> = Api::all_with(self.client.clone(), resource);
            configurations.extend(api.get_opt(name).await?.map(|found| (api, name, found)));
        }
        let found = self.secrets.get_opt(&self.secret_name).await?;
        let mut secret = found.clone().unwrap_or_default();
        let data = secret.data.take().unwrap_or_default();
        if let Some(renewed) = self.renewed(&data, may_switch)? {
            secret.data = Some(renewed);
            secret.metadata.name = Some(self.secret_name.clone());
            match found {
                Some(_) => self.secrets.replace(&self.secret_name, &PostParams::default(), &secret).await?,
                None => self.secrets.create(&PostParams::default(), &secret).await?,
            };
            tracing::info!(secret = self.secret_name, "renewed the webhook's certificate");
            return Ok(None);
        }
        let bundle = json!(data.get("ca.crt"));
        let mut is_trusted = true;
        for (api, name, mut configuration) in configurations {
            let webhooks = configuration.data.get_mut("webhooks").and_then(|webhooks| webhooks.as_array_mut());
            let bundles = webhooks.into_iter().flatten().map(|webhook| &mut webhook["clientConfig"]["caBundle"]);
            if bundles.filter(|each| **each != bundle).map(|each| each.clone_from(&bundle)).count() > 0 {
                api.replace(name, &PostParams::default(), &configuration).await?;
                is_trusted = false;
            }
        }
        Ok(is_trusted.then_some(data))
    }

    /// The data that the Secret should have instead, if any.
    fn renewed(&self, data: &Data, may_switch: bool) -> Result<Option<Data>, Failure> {
        let bundle = entry(data, "ca.crt");
        let signer = |[chain, key]: [&str; 2], ahead| {
            issue::signer(bundle, entry(data, chain), entry(data, key), &self.dns_name, ahead)
        };
        let current = ["tls.crt", "tls.key"];
        let next = ["next.crt", "next.key"];
        let margin = self.lifetime / 3;
        let mut renewed = data.clone();
        renewed.remove("ca.key");
        if signer(current, margin).is_some() {
            return Ok(None);
        }
        let serving_ca = signer(current, Duration::ZERO);
        if signer(next, Duration::ZERO).is_some() {
            for (from, to) in next.into_iter().zip(current) {
                let moved = renewed.remove(from).unwrap_or_default();
                renewed.insert(to.to_owned(), moved);
            }
            return Ok((may_switch || serving_ca.is_none()).then_some(renewed));
        }
        let issued = issue::issue(&self.dns_name, self.lifetime)?;
        let [chain, key] = if serving_ca.is_some() { next } else { current };
        let entries =
            [("ca.crt", serving_ca.unwrap_or_default() + &issued.ca), (chain, issued.chain), (key, issued.key)];
        renewed.extend(entries.map(|(name, pem)| (name.to_owned(), ByteString(pem.into_bytes()))));
        Ok(Some(renewed))
    }
}

impl Debug for ManagedCertificates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ManagedCertificates").field("dns_name", &self.dns_name).finish_non_exhaustive()
    }
}

fn entry<'a>(data: &'a Data, key: &str) -> &'a [u8] {
    data.get(key).map_or(&[], |bytes| &bytes.0)
}
