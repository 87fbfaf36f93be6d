//! Filing the pods of Jobs under the JobSets whose name they carry.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jobset_planner::decode::metadata::Seen;
use jobset_planner::model::key::Key;
use jobset_planner::model::pod::ObservedPod;

use crate::observe::entries::{CacheChange, Cached, Entries};
use crate::watched::Change;

#[derive(Default)]
pub(super) struct Pods {
    /// Where each pod is filed, by UID, since its owner and label can change.
    homes: HashMap<Arc<str>, Key>,
}

impl Pods {
    pub(super) fn apply(&mut self, entries: &mut Entries, scope: &str, change: Change<Box<ObservedPod>>) {
        match change {
            Change::Applied(mut seen) => {
                seen.object.seen_at(seen.version);
                self.store(entries, seen);
            }
            Change::Deleted(mut seen) => {
                let key = seen.key.clone();
                let name = Arc::clone(&seen.object.name);
                // Its last state may show how it ended.
                seen.object.seen_at(seen.version);
                self.store(entries, seen);
                self.remove(entries, &key, &name);
            }
            Change::Listed(all, _) => self.replace(entries, scope, all),
            Change::Failing(_) => {}
        }
    }

    fn replace(&mut self, entries: &mut Entries, scope: &str, all: Vec<Seen<Box<ObservedPod>>>) {
        let listed: HashSet<&str> = all.iter().map(|seen| &*seen.object.uid).collect();
        for key in entries.keys_in(scope) {
            let pods = entries.get_or_add(&key).observed.pods.values();
            let vanished = pods.filter(|pod| !listed.contains(&*pod.uid)).map(|pod| Arc::clone(&pod.name));
            for name in vanished.collect::<Vec<_>>() {
                self.remove(entries, &key, &name);
            }
        }
        for seen in all {
            self.store(entries, seen);
        }
    }

    fn store(&mut self, entries: &mut Entries, Seen { key, object: mut pod, .. }: Seen<Box<ObservedPod>>) {
        if let Some(former) = self.homes.get(&pod.uid).filter(|home| **home != key).cloned() {
            self.remove(entries, &former, &pod.name);
        }
        // No Job of any JobSet controls it.
        if key.name().is_empty() {
            return;
        }
        let key = entries.own_key(key);
        let observed = &mut entries.get_or_add(&key).observed;
        let mut is_untroubled = pod.is_untroubled();
        let mut is_new = true;
        if let Some(cached) = observed.pods.get(&pod.name) {
            pod.inherit(cached);
            if *cached == pod {
                return;
            }
            is_untroubled &= cached.is_untroubled();
            is_new = cached.uid != pod.uid;
            self.homes.remove(&cached.uid);
        }
        let mut change = if is_untroubled { CacheChange::UntroubledPod } else { CacheChange::Children };
        if let Some(job) = observed.jobs.get_mut(&pod.job_name).filter(|job| job.uid == pod.job_uid) {
            // All the pods of a Job share its two strings.
            pod.job_name = Arc::clone(&job.name);
            pod.job_uid = Arc::clone(&job.uid);
            job.note_pod(&pod, false);
            if is_new && !pod.has_ended() && !job.may_make_pods() {
                change = CacheChange::LatePod;
            }
        }
        self.homes.insert(Arc::clone(&pod.uid), key.clone());
        // The key of a replaced entry would keep a second copy of the name.
        observed.pods.remove(&pod.name);
        observed.pods.insert(Arc::clone(&pod.name), pod);
        entries.changed(&key, change);
    }

    fn remove(&mut self, entries: &mut Entries, key: &Key, name: &str) {
        let Some(Cached { observed, .. }) = entries.get(key) else { return };
        let Some(pod) = observed.pods.remove(name) else { return };
        self.homes.remove(&pod.uid);
        if let Some(job) = observed.jobs.get_mut(&pod.job_name).filter(|job| job.uid == pod.job_uid) {
            job.note_pod(&pod, true);
        }
        if observed.pods.is_empty() {
            observed.domains.clear();
        }
        entries.changed(key, CacheChange::Children);
    }

    pub(super) fn len(&self) -> usize {
        self.homes.len()
    }
}

#[cfg(test)]
mod tests {
    use jobset_planner::ObservedJob;
    use jobset_planner::decode::metadata::Decode;
    use jobset_testkit::fixtures::{self, Edit};
    use serde_json::{Value, json};

    use super::*;
    use crate::observe::jobs::Jobs;
    use crate::{Settings, render};

    #[test]
    fn a_new_pod_is_late_if_its_job_is_being_stopped() {
        let table: [(&str, Value, CacheChange); 3] = [
            ("/spec/suspend", false.into(), CacheChange::UntroubledPod),
            ("/spec/suspend", true.into(), CacheChange::LatePod),
            ("/metadata/deletionTimestamp", "2026-01-01T00:00:00Z".into(), CacheChange::LatePod),
        ];
        for (field, value, expected) in table {
            let jobset = fixtures::jobset("js", [fixtures::stage("a", 1)]).with("/metadata/uid", "own");
            let job = render::job(&serde_json::from_value(jobset).unwrap(), 0, 0, &Settings::default()).unwrap();
            let job = job.with("/metadata/uid", "job").with(field, value);
            let owner = json!({"kind": "Job", "name": "js-a-0", "uid": "job", "controller": true});
            let pod = job["spec"]["template"].clone().with("/metadata/ownerReferences", json!([owner]));
            let pod = pod.with("/metadata/name", "p").with("/metadata/uid", "p");

            let mut entries = Entries::default();
            let job = Box::<ObservedJob>::decode(&job.to_string()).unwrap();
            Jobs::default().apply(&mut entries, "", Change::Applied(job));
            entries.changes.clear();
            Pods::default().apply(&mut entries, "", Change::Applied(Decode::decode(&pod.to_string()).unwrap()));
            assert_eq!(entries.changes.pop().map(|(_, change)| change), Some(expected), "{field}");
        }
    }
}
