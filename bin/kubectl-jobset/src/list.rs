//! `list`.

use std::pin::pin;

use anyhow::Result;
use futures::StreamExt;
use jobset_api::{JobSet, Progress, Step};
use kube::ResourceExt;
use kube::api::ListParams;
use kube::core::DeserializeGuard;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use serde_json::json;

use crate::cli::{Form, ListOptions};
use crate::cluster::{Cluster, is_refusal};
use crate::exit::Exit;
use crate::output::{self, ListWriter, safe};
use crate::table::{Table, or_dash};
use crate::{targets, training};

const HEADINGS: [&str; 12] = [
    "NAMESPACE",
    "NAME",
    "PHASE",
    "READY",
    "SUCCEEDED",
    "RESTARTS",
    "AGE",
    "STEP",
    "LEFT",
    "AT RISK",
    "METRICS",
    "MESSAGE",
];

struct Printer<'a> {
    form: &'a Form,
    table: Table,
    first_column: usize,
    /// Unset for a single name and while watching, when each object is a document of its own.
    list: Option<ListWriter<'a>>,
    is_watching: bool,
    printed: usize,
}

pub(crate) async fn run(cluster: &Cluster, options: &ListOptions, form: &Form) -> Result<Exit> {
    let scope = cluster.widened(options.scope.all_namespaces);
    let first_column = usize::from(!options.scope.all_namespaces);
    let columns = &HEADINGS[first_column..HEADINGS.len() - usize::from(*form != Form::Wide)];
    let list =
        if form.is_data() && !options.watch && options.names.len() != 1 { Some(ListWriter::new(form)) } else { None };
    let mut printer = Printer {
        form,
        table: Table::new(columns, !options.scope.no_headers),
        first_column,
        list,
        is_watching: options.watch,
        printed: 0,
    };
    let mut exit = Exit::Success;
    let mut found = Vec::new();
    for name in &options.names {
        match scope.get(name).await {
            Ok(jobset) => found.push(jobset),
            Err(error) => exit = targets::report(error)?,
        }
    }
    if options.watch {
        if exit == Exit::Success {
            watch(&scope, options, &mut printer).await?;
        }
        return Ok(exit);
    }
    let params = ListParams {
        label_selector: options.scope.selector.clone(),
        field_selector: options.field_selector.clone(),
        ..ListParams::default()
    };
    match (&options.scope.sort_by, options.names.is_empty()) {
        // Nothing is kept, however many there are.
        (None, true) => scope.each::<JobSet, JobSet>(params, |jobset| printer.add(&jobset)).await?,
        (Some(_), true) => found = scope.list(params, Some).await?,
        (_, false) => {}
    }
    if let Some(field) = &options.scope.sort_by {
        found = field.sort(found, |jobset| json!(jobset))?;
    }
    found.iter().try_for_each(|jobset| printer.add(jobset))?;
    printer.table.flush()?;
    if let Some(list) = printer.list {
        list.finish()?;
    } else if printer.printed == 0 && options.names.is_empty() && *form != Form::Name {
        eprintln!("There is no JobSet in {}.", scope.place());
    }
    Ok(exit)
}

async fn watch(scope: &Cluster, options: &ListOptions, printer: &mut Printer<'_>) -> Result<()> {
    let config = watcher::Config {
        label_selector: options.scope.selector.clone(),
        field_selector: options.field_selector.clone(),
        ..watcher::Config::default()
    };
    let mut events = pin!(watcher(scope.api::<DeserializeGuard<JobSet>>(), config).default_backoff());
    let mut has_listed = false;
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::InitApply(guard) | Event::Apply(guard) | Event::Delete(guard)) => match &guard.0 {
                Ok(jobset) if options.names.is_empty() || options.names.contains(&jobset.name_any()) => {
                    printer.add(jobset)?;
                }
                Ok(_) => {}
                Err(invalid) => eprintln!("warning: cannot read {}: {}", safe(&guard.name_any()), safe(&invalid.error)),
            },
            Ok(Event::InitDone) => has_listed = true,
            Ok(Event::Init) => {}
            Err(error) if has_listed && !is_refusal(&error) => {
                eprintln!("warning: {}", output::describe(&error.into()));
            }
            Err(error) => return Err(error.into()),
        }
        if has_listed {
            printer.table.flush()?;
        }
    }
    Ok(())
}

impl Printer<'_> {
    fn add(&mut self, jobset: &JobSet) -> Result<()> {
        self.printed += 1;
        if let Some(list) = &mut self.list {
            list.add(&json!(jobset))
        } else if self.form.is_data() {
            if self.is_watching {
                output::begin_document(self.form)?;
            }
            output::print_data(&json!(jobset), self.form)
        } else if *self.form == Form::Name {
            output::print(format!("jobset.jobset.x-k8s.io/{}", safe(jobset.name())))
        } else {
            self.table.add(&row(jobset)[self.first_column..])
        }
    }
}

fn row(jobset: &JobSet) -> [String; 12] {
    let progress = Progress::of(jobset);
    let share = |count: fn(&Step) -> i32| {
        format!("{}/{}", progress.steps.iter().map(count).map(i64::from).sum::<i64>(), jobset.spec.total_jobs())
    };
    [
        jobset.namespace().unwrap_or_default(),
        jobset.name().to_owned(),
        progress.phase.to_string(),
        share(|step| step.ready),
        share(|step| step.succeeded),
        progress.restarts.to_string(),
        output::age(jobset.metadata.creation_timestamp.as_ref()),
        or_dash(progress.training.as_deref().and_then(training::step)),
        or_dash(training::time_left(&progress)),
        or_dash(training::seconds_at_risk(&progress).map(output::span)),
        or_dash(progress.training.as_deref().and_then(|it| training::metrics(it, training::rounded))),
        progress.message.clone().unwrap_or_default(),
    ]
}
