//! Leader election on a Lease, compatible with client-go's.
//!
//! No clock is compared across machines: a Lease has expired when this process has seen it stay
//! unchanged for its duration.

use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::PostParams;
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// One process's bid for a Lease. It needs `get`, `create` and `update` on it.
pub struct LeaderElection {
    api: Api<Lease>,
    name: String,
    identity: String,
    lease_duration: Duration,
    renew_deadline: Duration,
    retry_period: Duration,
    /// The Lease as last seen, and since when it has looked like that.
    seen: Option<(Lease, Instant)>,
    /// When the last successful renewal was sent.
    renewed_at: Instant,
}

/// Timings under which two processes could lead at once.
#[derive(Debug, thiserror::Error)]
#[error("leaseDuration must be longer than renewDeadline, which must be longer than 1.2 times a positive retryPeriod")]
#[non_exhaustive]
pub struct InvalidTiming;

impl LeaderElection {
    /// A bid with client-go's default timings: 15, 10 and 2 seconds.
    pub fn new(client: Client, namespace: &str, lease_name: &str) -> Self {
        let host = std::env::var("HOSTNAME").or_else(|_| std::fs::read_to_string("/etc/hostname")).unwrap_or_default();
        Self {
            api: Api::namespaced(client, namespace),
            name: lease_name.to_owned(),
            identity: format!("{}_{:016x}", host.trim(), fastrand::u64(..)),
            lease_duration: Duration::from_secs(15),
            renew_deadline: Duration::from_secs(10),
            retry_period: Duration::from_secs(2),
            seen: None,
            renewed_at: Instant::now(),
        }
    }

    /// Sets how long others wait for a silent leader, how long a leader tries to renew before it
    /// stops, and the pause between tries.
    pub fn with_timing(
        self,
        lease_duration: Duration,
        renew_deadline: Duration,
        retry_period: Duration,
    ) -> Result<Self, InvalidTiming> {
        Self::check_timing(lease_duration, renew_deadline, retry_period)?;
        Ok(Self { lease_duration, renew_deadline, retry_period, ..self })
    }

    /// Checks timings as [`with_timing`](Self::with_timing) does.
    pub fn check_timing(
        lease_duration: Duration,
        renew_deadline: Duration,
        retry_period: Duration,
    ) -> Result<(), InvalidTiming> {
        let fits = lease_duration > renew_deadline && renew_deadline > retry_period.saturating_add(retry_period / 5);
        (fits && !retry_period.is_zero() && i32::try_from(lease_duration.as_secs()).is_ok())
            .then_some(())
            .ok_or(InvalidTiming)
    }

    /// Completes when this process holds the Lease.
    pub async fn acquire(&mut self) {
        while self.try_in_time().await != Some(true) {
            sleep(self.retry_period.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
        tracing::info!(lease = self.name, identity = self.identity, "leading");
    }

    /// Renews the Lease, and completes when it can no longer be counted on. Stop all writing then:
    /// another process may lead once the rest of the Lease's duration has passed.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed_at + self.renew_deadline;
            let renewal = async {
                sleep(self.retry_period).await;
                self.try_in_time().await
            };
            if matches!(timeout_at(deadline, renewal).await, Err(_) | Ok(Some(false))) {
                return tracing::warn!(lease = self.name, "no longer leading");
            }
        }
    }

    /// Lets another process lead at once, if this one holds the Lease.
    pub async fn release(&mut self) {
        let release = async {
            let mut lease = self.api.get(&self.name).await?;
            if let Some(spec) = lease.spec.as_mut().filter(|spec| spec.holder_identity.as_ref() == Some(&self.identity))
            {
                spec.holder_identity = Some(String::new());
                spec.lease_duration_seconds = Some(1);
                self.api.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            Ok::<_, kube::Error>(())
        };
        if self.seen.is_some() && !matches!(timeout(Duration::from_secs(2), release).await, Ok(Ok(()))) {
            tracing::warn!(lease = self.name, "cannot release the Lease; it will expire");
        }
    }

    /// Whether the Lease is ours, or `None` if that could not be found out.
    async fn try_in_time(&mut self) -> Option<bool> {
        let sent = Instant::now();
        // Half, so that one dead connection leaves time for another try.
        match timeout(self.renew_deadline / 2, self.try_to_lead()).await {
            Ok(Ok(leads)) => {
                self.renewed_at = if leads { sent } else { self.renewed_at };
                return Some(leads);
            }
            Ok(Err(kube::Error::Api(status))) if status.code == 409 => {}
            Ok(Err(error)) => tracing::warn!(lease = self.name, %error, "cannot reach the Lease"),
            Err(_) => tracing::warn!(lease = self.name, "the API server did not answer in time"),
        }
        None
    }

    async fn try_to_lead(&mut self) -> kube::Result<bool> {
        let found = self.api.get_opt(&self.name).await?;
        // A Lease that was deleted still binds whoever held it.
        let since = match (self.seen.take(), &found) {
            (Some((before, since)), None) => Some((before, since)),
            (Some((before, since)), Some(now)) if before.spec == now.spec => Some((before, since)),
            (_, now) => now.clone().map(|now| (now, Instant::now())),
        };
        let before = since.as_ref().and_then(|(lease, _)| lease.spec.clone()).unwrap_or_default();
        let holder = before.holder_identity.as_deref().unwrap_or_default();
        let duration = Duration::from_secs(before.lease_duration_seconds.unwrap_or(0).try_into().unwrap_or(0));
        let is_valid = since.as_ref().is_some_and(|(_, since)| since.elapsed() < duration);
        self.seen = since;
        if !holder.is_empty() && holder != self.identity && is_valid {
            return Ok(false);
        }

        let now = MicroTime(Timestamp::now());
        let renews = holder == self.identity;
        let seconds = self.lease_duration.as_secs() + u64::from(self.lease_duration.subsec_nanos() > 0);
        let transitions = before.lease_transitions.map_or(0, |count| count.saturating_add((!renews).into()));
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(seconds.try_into().unwrap_or(i32::MAX)),
            acquire_time: if renews { before.acquire_time.or(Some(now.clone())) } else { Some(now.clone()) },
            renew_time: Some(now),
            lease_transitions: Some(transitions),
            ..LeaseSpec::default()
        };
        let mut lease = Lease { spec: Some(spec), ..found.clone().unwrap_or_default() };
        lease.metadata.name = Some(self.name.clone());
        let stored = match found {
            Some(_) => self.api.replace(&self.name, &PostParams::default(), &lease).await?,
            None => self.api.create(&PostParams::default(), &lease).await?,
        };
        self.seen = Some((stored, Instant::now()));
        Ok(true)
    }
}
