//! Applying manifests.

use anyhow::{Context, Result, ensure};
use jobset_api::JobSet;
use jobset_syntax::json::{object_at, text};
use kube::Resource;
use kube::api::{DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::core::{GroupVersion, Request};
use kube::discovery::Scope;
use serde_json::Value;

use crate::cli::DryRun;
use crate::cluster::{Cluster, MANAGER};
use crate::files;

/// What `kubectl get -o yaml` adds.
const STAMPS: [&str; 5] = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation"];

impl Cluster {
    /// Creates the objects, or applies them where they exist. Returns each JobSet as stored, with its cluster.
    pub async fn apply(&self, objects: Vec<Value>) -> Result<Vec<(Self, JobSet)>> {
        self.apply_or_try(objects, DryRun::None).await
    }

    /// Nothing is changed if one of the JobSets cannot run because it has already ended.
    pub(crate) async fn apply_or_try(&self, objects: Vec<Value>, dry_run: DryRun) -> Result<Vec<(Self, JobSet)>> {
        ensure!(objects.iter().any(files::is_jobset), "there is no JobSet in the input");
        let homes = objects.iter().map(|object| self.home_of(object)).collect::<Result<Vec<_>>>()?;
        for (object, home) in objects.iter().zip(&homes).filter(|(object, _)| files::is_jobset(object)) {
            let name = text(&object["metadata"]["name"]);
            if jobset_syntax::names::is_subdomain(name)
                && let Some(existing) = home.api().get_opt(name).await?
            {
                ensure_can_run(&existing)?;
            }
        }
        let mut jobsets = Vec::new();
        for (object, home) in objects.into_iter().zip(homes) {
            let what = format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"]));
            let stored = home.apply_one(object, dry_run == DryRun::Server).await;
            let stored = stored.with_context(|| format!("cannot apply {}", what.trim()))?;
            if files::is_jobset(&stored) {
                jobsets.push((home, serde_json::from_value(stored)?));
            }
        }
        Ok(jobsets)
    }

    async fn apply_one(&self, mut object: Value, dry_run: bool) -> Result<Value> {
        let version: GroupVersion = text(&object["apiVersion"]).parse()?;
        let kind = GroupVersionKind::gvk(&version.group, &version.version, text(&object["kind"]));
        let found = kube::discovery::pinned_kind(&self.client, &kind).await;
        let (resource, abilities) = found.context("the cluster does not serve that kind")?;
        object_at(&mut object, &[]).remove("status");
        object_at(&mut object, &["metadata"]).retain(|key, _| !STAMPS.contains(&key.as_str()));

        let namespace = if abilities.scope == Scope::Namespaced { Some(self.namespace.as_str()) } else { None };
        let requests = Request::new(DynamicObject::url_path(&resource, namespace));
        let params = PostParams { field_manager: Some(MANAGER.to_owned()), dry_run };
        let mut create = requests.create(&params, object.to_string().into_bytes())?;
        *create.uri_mut() = format!("{}&fieldValidation=Strict", create.uri()).parse()?;
        let mut answer = self.send(create).await?;
        if answer.already_exists() {
            let params = PatchParams { dry_run, ..PatchParams::apply(MANAGER).force() };
            answer =
                self.send(requests.patch(text(&object["metadata"]["name"]), &params, &Patch::Apply(&object))?).await?;
        }
        if kind.kind == "Secret" { answer.secret() } else { answer.object() }
    }
}

fn ensure_can_run(existing: &JobSet) -> Result<()> {
    let name = existing.name();
    ensure!(existing.metadata.deletion_timestamp.is_none(), "{name} is still being deleted, so nothing was run");
    ensure!(
        existing.terminal_state().is_none(),
        "{name} has already ended as {}, so nothing was run; delete it first, or use `kubectl jobset retry {name}`",
        existing.phase()
    );
    Ok(())
}
