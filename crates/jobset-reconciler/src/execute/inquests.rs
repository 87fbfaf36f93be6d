//! Reading a failed Job's pods, once, before the restart deletes them.

use std::sync::Arc;
use std::time::Duration;

use jobset_syntax::pod::JOB_UID;

use crate::observe::culprit;
use crate::transport::reply::Reply;
use crate::transport::request::{Request, Resource};
use jobset_planner::model::key::Key;
use jobset_planner::model::observed::Observed;
use jobset_planner::model::plan::Inquest;

/// How long a restart waits for them. After that it goes ahead without.
const TIMEOUT: Duration = Duration::from_secs(1);
/// A reply is held whole, so this bounds its memory.
const MOST_PODS: u32 = 1000;

#[derive(Default)]
pub(crate) struct Inquests {
    to_send: Vec<Inquest>,
    /// The Jobs whose pods have been asked for, and until when they are waited for.
    open: Vec<(Arc<str>, Duration)>,
}

impl Inquests {
    /// Takes a plan's inquests. Returns until when its status should wait for them.
    pub(crate) fn hold(&mut self, wanted: Vec<Inquest>, observed: &mut Observed, now: Duration) -> Option<Duration> {
        let is_wanted = |uid: &Arc<str>| wanted.iter().any(|inquest| inquest.job_uid == *uid);
        let is_cached = |uid: &Arc<str>| observed.jobs.values().any(|job| job.uid == *uid);
        observed.culprits.retain(|uid, _| is_wanted(uid) || is_cached(uid));
        self.open.retain(|(uid, _)| is_wanted(uid) && !observed.culprits.contains_key(uid));
        self.to_send.retain(|inquest| is_wanted(&inquest.job_uid));
        for inquest in wanted {
            let is_open = self.open.iter().any(|(uid, _)| *uid == inquest.job_uid);
            if !is_open && !observed.culprits.contains_key(&inquest.job_uid) {
                self.open.push((Arc::clone(&inquest.job_uid), now + TIMEOUT));
                self.to_send.push(inquest);
            }
        }
        self.open.iter().map(|(_, until)| *until).filter(|until| *until > now).max()
    }

    pub(crate) fn has_next(&self) -> bool {
        !self.to_send.is_empty()
    }

    pub(crate) fn next(&mut self, key: &Key) -> Option<(Inquest, Request)> {
        let inquest = self.to_send.pop()?;
        let pods = Resource::Pods.labelled(key.namespace(), JOB_UID, std::iter::once(&*inquest.job_uid));
        Some((inquest, Request { timeout: 5 * TIMEOUT, ..pods.list(MOST_PODS) }))
    }
}

pub(crate) fn on_reply(key: &Key, inquest: Inquest, reply: &Reply, observed: &mut Observed) {
    if reply.json().is_none() {
        tracing::warn!(jobset = %key, error = reply.message(), "cannot read the pods of a failed Job");
    }
    let culprit = reply.json().and_then(|pods| culprit::find(pods, &inquest));
    observed.culprits.insert(inquest.job_uid, culprit);
}
