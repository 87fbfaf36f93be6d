//! Keeping the record of failures by node in a ConfigMap, so that it outlasts the JobSets and this process.
//!
//! It runs beside the engine, and nothing waits for it but the first read. Where the ConfigMap cannot be used,
//! the record lasts as long as the process does.

use std::time::Duration;

use futures::channel::mpsc::UnboundedReceiver;
use futures::{Stream, StreamExt};
use jobset_api::nodes::{NodeRecord, RecordKeeper, Suspect};
use k8s_openapi::api::core::v1::{ConfigMap, Node, ObjectReference};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ListParams, PostParams};
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout};

use crate::transport::send::describe;
use crate::watched::NodeBlame;

/// Failures that come together share one write.
const GATHER_FOR: Duration = Duration::from_secs(1);
/// While there are suspects, this is how soon one that has been cleared, or has expired, is noticed.
const READ_AGAIN_AFTER: Duration = Duration::from_secs(10);
/// The first Jobs of a JobSet that avoids suspects wait for the first read, so it must end soon.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a refusal is believed, in case the role is brought up to date.
const RETRY_REFUSAL_AFTER: Duration = Duration::from_mins(10);
/// More than the record holds.
const MAX_UNSTORED: usize = 2000;

struct Keeper {
    client: Client,
    may_read_nodes: bool,
    failures: UnboundedReceiver<NodeBlame>,
    record: NodeRecord,
    settings: RecordKeeper,
    /// Those that the ConfigMap lacks.
    unstored: Vec<NodeBlame>,
    /// Unset until the first read has ended.
    suspects: Option<Vec<String>>,
    is_behind: bool,
    refused_until: Option<Instant>,
}

/// Takes failures, and gives the suspects after the first read and whenever they change.
pub(crate) fn suspects(
    client: Client,
    may_read_nodes: bool,
    settings: RecordKeeper,
    failures: UnboundedReceiver<NodeBlame>,
) -> impl Stream<Item = Vec<String>> {
    let mut record = NodeRecord::default();
    record.keeper = settings.clone();
    let keeper = Keeper {
        client,
        may_read_nodes,
        failures,
        record,
        settings,
        unstored: Vec::new(),
        suspects: None,
        is_behind: false,
        refused_until: None,
    };
    futures::stream::unfold(keeper, |mut keeper| async { Some((keeper.next().await, keeper)) })
}

impl Keeper {
    async fn next(&mut self) -> Vec<String> {
        loop {
            if self.suspects.is_some() {
                self.gather().await;
            }
            self.synchronise().await;
            let node_count = self.node_count().await;
            let suspects = self.record.suspects(node_count, Timestamp::now());
            let names: Vec<String> = suspects.iter().map(|suspect| suspect.node.to_owned()).collect();
            // A new leader does not announce its predecessor's suspects again.
            let is_new = |suspect: &&Suspect<'_>| {
                self.suspects.as_ref().is_some_and(|known| !known.iter().any(|name| name == suspect.node))
            };
            for suspect in suspects.iter().filter(is_new) {
                self.announce(suspect).await;
            }
            if self.suspects.as_ref() != Some(&names) {
                return self.suspects.insert(names).clone();
            }
        }
    }

    /// Waits for failures, or until it is time to read the record again.
    async fn gather(&mut self) {
        let has_suspects = self.suspects.as_ref().is_some_and(|suspects| !suspects.is_empty());
        let wait = if has_suspects || self.is_behind { READ_AGAIN_AFTER } else { Duration::MAX };
        let Ok(Some(first)) = timeout(wait, self.failures.next()).await else { return };
        sleep(GATHER_FOR).await;
        for failure in std::iter::once(first).chain(std::iter::from_fn(|| self.failures.try_recv().ok())) {
            enter(&failure, &mut self.record);
            self.unstored.push(failure);
        }
        self.unstored.drain(..self.unstored.len().saturating_sub(MAX_UNSTORED));
    }

    async fn synchronise(&mut self) {
        if self.refused_until.is_some_and(|until| Instant::now() < until) {
            return;
        }
        let outcome = timeout(REQUEST_TIMEOUT, self.read_and_write()).await;
        self.is_behind = !matches!(outcome, Ok(Ok(())));
        if let Ok(Err(kube::Error::Api(status))) = &outcome
            && matches!(status.code, 403 | 404)
        {
            if self.refused_until.is_none() {
                tracing::warn!(error = status.message, "the record of failures by node will not outlast this process");
            }
            self.refused_until = Some(Instant::now() + RETRY_REFUSAL_AFTER);
            self.is_behind = false;
        }
    }

    /// The write is conditional, so that it cannot bring back a node that someone has just cleared.
    async fn read_and_write(&mut self) -> kube::Result<()> {
        let api = Api::<ConfigMap>::default_namespaced(self.client.clone());
        let found = api.get_opt(NodeRecord::NAME).await?;
        let mut stored = found.clone().unwrap_or_default();
        self.record = NodeRecord::read(&stored);
        let stored_settings = std::mem::replace(&mut self.record.keeper, self.settings.clone());
        let has_new_settings = self.suspects.is_none() && stored_settings != self.settings;
        if self.unstored.is_empty() && !has_new_settings {
            return Ok(());
        }
        for failure in &self.unstored {
            enter(failure, &mut self.record);
        }
        self.record.write(&mut stored);
        match found {
            Some(_) => api.replace(NodeRecord::NAME, &PostParams::default(), &stored).await?,
            None => api.create(&PostParams::default(), &stored).await?,
        };
        self.unstored.clear();
        Ok(())
    }

    /// Any cluster may have one suspect, so the nodes are counted only if there would be more.
    async fn node_count(&self) -> usize {
        if !self.may_read_nodes || self.record.suspects(usize::MAX, Timestamp::now()).len() <= 1 {
            return 0;
        }
        let nodes = Api::<Node>::all(self.client.clone());
        let Ok(Ok(page)) = timeout(REQUEST_TIMEOUT, nodes.list_metadata(&ListParams::default().limit(1))).await else {
            // As many as before are believed.
            return self.suspects.as_ref().map_or(0, |suspects| 10 * suspects.len());
        };
        page.items.len() + page.metadata.remaining_item_count.and_then(|count| count.try_into().ok()).unwrap_or(0)
    }

    /// Anyone may be able to read a node's events, so they name no JobSet.
    async fn announce(&self, suspect: &Suspect<'_>) {
        let note = format!(
            "failures of {} JobSets began here within a day; `kubectl jobset nodes` has the evidence",
            suspect.failures.len()
        );
        tracing::warn!(node = suspect.node, "{note}");
        if !self.may_read_nodes {
            return;
        }
        // The kubelet too gives a node's name as its UID, and `kubectl describe` looks for that.
        let name = Some(suspect.node.to_owned());
        let subject = ObjectReference {
            api_version: Some("v1".to_owned()),
            kind: Some("Node".to_owned()),
            uid: name.clone(),
            name,
            ..ObjectReference::default()
        };
        let event = Event {
            type_: EventType::Warning,
            reason: "SuspectNode".to_owned(),
            note: Some(note),
            action: "Reconciling".to_owned(),
            secondary: None,
        };
        let recorder = Recorder::new(self.client.clone(), "jobset".into());
        if let Ok(Err(error)) = timeout(REQUEST_TIMEOUT, recorder.publish(&event, &subject)).await {
            tracing::warn!(node = suspect.node, error = describe(&error), "cannot record an event");
        }
    }
}

fn enter(blame: &NodeBlame, record: &mut NodeRecord) {
    match blame {
        NodeBlame::Laid(failure) => record.add(failure.clone()),
        NodeBlame::Retracted(failure) => record.retract(failure),
    }
}
