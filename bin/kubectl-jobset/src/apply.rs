//! `run`: applying manifests, and following their JobSets.

use anyhow::{Context, Result, ensure};
use jobset_api::Phase;
use jobset_api::wait::WaitError;
use jobset_syntax::json::{object_at, text};
use kube::Resource;
use kube::api::{DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::core::{GroupVersion, Request};
use kube::discovery::Scope;
use serde_json::Value;

use crate::cli::Input;
use crate::cluster::{Cluster, MANAGER};
use crate::exit::Exit;
use crate::{explain, files, status};

/// What `kubectl get -o yaml` adds.
const STAMPS: [&str; 5] = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation"];

pub(crate) async fn run(cluster: &Cluster, input: &Input) -> Result<Exit> {
    let objects = files::objects(&files::expand(&input.files, input.recursive)?)?;
    let mut exit = Exit::Success;
    for (home, name) in cluster.apply(objects).await? {
        match status::show_until_the_end(&home, home.get(&name).await?).await {
            Ok(ended) if ended.phase() == Phase::Completed => continue,
            Ok(failed) => eprintln!("{}", explain::text(&explain::causes(&home, &failed).await?)),
            Err(error) if matches!(error.downcast_ref(), Some(WaitError::Deleted | WaitError::Replaced)) => {
                eprintln!("error: {error}");
            }
            Err(error) => return Err(error),
        }
        exit = Exit::Ended;
    }
    Ok(exit)
}

impl Cluster {
    /// Creates the objects, or applies them where they exist. Returns each JobSet's cluster and name.
    pub async fn apply(&self, objects: Vec<Value>) -> Result<Vec<(Self, String)>> {
        ensure!(objects.iter().any(files::is_jobset), "there is no JobSet in the input");
        let homes = objects.iter().map(|object| self.home_of(object)).collect::<Result<Vec<_>>>()?;
        let mut jobsets = Vec::new();
        for (object, home) in objects.into_iter().zip(homes) {
            let what = format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"]));
            let stored = home.apply_one(object).await.with_context(|| format!("cannot apply {}", what.trim()))?;
            if !files::is_jobset(&stored) {
                continue;
            }
            let name = text(&stored["metadata"]["name"]);
            if stored["status"]["terminalState"].is_string() {
                eprintln!(
                    "warning: {name} had already ended, so nothing runs now; `kubectl jobset retry {name}` runs it again"
                );
            }
            jobsets.push((home, name.to_owned()));
        }
        Ok(jobsets)
    }

    async fn apply_one(&self, mut object: Value) -> Result<Value> {
        let version: GroupVersion = text(&object["apiVersion"]).parse()?;
        let kind = GroupVersionKind::gvk(&version.group, &version.version, text(&object["kind"]));
        let found = kube::discovery::pinned_kind(&self.client, &kind).await;
        let (resource, abilities) = found.context("the cluster does not serve that kind")?;
        object_at(&mut object, &[]).remove("status");
        object_at(&mut object, &["metadata"]).retain(|key, _| !STAMPS.contains(&key.as_str()));

        let namespace = if abilities.scope == Scope::Namespaced { Some(self.namespace.as_str()) } else { None };
        let requests = Request::new(DynamicObject::url_path(&resource, namespace));
        let params = PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() };
        let mut create = requests.create(&params, object.to_string().into_bytes())?;
        *create.uri_mut() = format!("{}&fieldValidation=Strict", create.uri()).parse()?;
        let created = self.send(create).await?;
        if !created.already_exists() {
            return created.object();
        }
        let name = text(&object["metadata"]["name"]);
        self.send(requests.patch(name, &PatchParams::apply(MANAGER).force(), &Patch::Apply(&object))?).await?.object()
    }
}
