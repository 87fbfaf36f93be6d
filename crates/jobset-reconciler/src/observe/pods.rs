//! Filing pods under the JobSets whose name they carry.

use std::collections::HashSet;
use std::sync::Arc;

use crate::observe::entries::{CacheChange, Cached, Entries};
use crate::observe::update::Change;
use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::pod::ObservedPod;

pub(super) fn apply(entries: &mut Entries, scope: &str, change: Change<ObservedPod>) {
    match change {
        Change::Applied(seen) => store(entries, seen),
        Change::Deleted(Seen { key, object: pod, .. }) => {
            let Some(Cached { observed, .. }) = entries.get(&key) else { return };
            observed.pods.remove(&pod.name);
            if observed.pods.is_empty() {
                observed.domains.clear();
            }
            entries.changed(&key, CacheChange::Pods);
        }
        Change::Listed(all, _) => {
            let listed: HashSet<_> = all.iter().map(|seen| (&seen.key, &seen.object.uid)).collect();
            for key in entries.keys_in(scope) {
                entries.get_or_add(&key).observed.pods.retain(|_, pod| listed.contains(&(&key, &pod.uid)));
                entries.changed(&key, CacheChange::Pods);
            }
            for seen in all {
                store(entries, seen);
            }
        }
        Change::Failing(_) => {}
    }
}

fn store(entries: &mut Entries, Seen { key, object: mut pod, .. }: Seen<ObservedPod>) {
    let pods = &mut entries.get_or_add(&key).observed.pods;
    if let Some(cached) = pods.get(&pod.name) {
        pod.inherit(cached);
        if *cached == pod {
            return;
        }
    }
    pods.insert(Arc::clone(&pod.name), pod);
    entries.changed(&key, CacheChange::Pods);
}
