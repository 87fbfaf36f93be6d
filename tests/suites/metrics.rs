//! Each namespace's figures, as a scrape of the real controller shows them.

use crate::common::*;

async fn scrape() -> Result<String> {
    let (cluster, controller) = installed().await;
    let token = account_token(&cluster.namespace(SYSTEM).await?, "jobset-controller-manager").await?;
    let client = direct(cluster, controller.metrics_port, Some(&token))?;
    Ok(exchange(&client, http::Request::get("/metrics"), "").await?.1)
}

/// The value of a series that has this name, and at least these labels.
fn value(scraped: &str, series: &str) -> Option<f64> {
    let (name, labels) = series.trim_end_matches('}').split_once('{')?;
    let has_name = |line: &&str| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['{', ' ']));
    let line = scraped.lines().filter(has_name).find(|line| labels.split(',').all(|label| line.contains(label)))?;
    line.rsplit(' ').next()?.parse().ok()
}

#[tokio::test]
async fn a_namespaces_series_begin_at_0_and_are_those_that_the_alerts_are_tested_on() -> Result<()> {
    let space = space("figures").await?;
    let stage = endless(stage("w", 2)).with_pod("/spec/containers/0/resources/limits", json!({"nvidia.com/gpu": "8"}));
    space.create(&jobset("js", [stage]).with("/spec/suspend", true)).await?;
    space.await_status("js", "/phase", "Suspended").await?;
    let scraped = eventually("its series", async || {
        scrape().await.and_then(|text| holds(text.contains("\"figures\"")).map(|()| text))
    })
    .await?;
    for test in items(&read("tests/alerts.yaml")?[0]["tests"]) {
        let all = items(&test["input_series"]).iter().map(|each| text(&each["series"]));
        // A JobSet has series of its own only once it has started.
        for series in all.filter(|series| !series.starts_with("jobset_run_")) {
            let (name, labels) = series.trim_end_matches('}').split_once('{').unwrap();
            let own = labels
                .split(',')
                .skip(1)
                .map(|label| if label.starts_with("namespace") { "\"figures\"" } else { label });
            let found = value(&scraped, &format!("{name}{{{}}}", own.collect::<Vec<_>>().join(",")));
            assert!(found.is_some_and(|found| found == 0.0 || !name.contains("namespace")), "{series}: {found:?}");
        }
    }

    space.suspend("js", false).await?;
    space.await_status("js", "/phase", "Running").await?;
    space.patch("JobSet", "js", &json!({}).annotated(keys::RESTART, "1")).await?;
    eventually("the figures to rise", async || {
        let scraped = scrape().await?;
        let figure =
            |name: &str, label: &str| value(&scraped, &format!("jobset_namespace_{name}{{\"figures\",{label}}}"));
        let have_risen = ["queued", "starting", "recovering"]
            .iter()
            .all(|state| figure("accelerator_seconds_total", state) > Some(0.0));
        holds(
            have_risen
                && figure("accelerator_seconds_total", "working") > Some(16.0)
                && figure("restarts_total", "Requested") == Some(1.0),
        )
    })
    .await
}

#[tokio::test]
async fn a_jobset_has_series_of_its_own_until_it_is_gone() -> Result<()> {
    let space = space("own-series").await?;
    let run = supervised("js", [stage("w", 1).simulating(simulate::STEPS, "9000")]);
    space.create(&run.annotated(keys::CHECKPOINT_PATTERN, "saved")).await?;
    let await_names = async |wanted: &str| {
        let are_those = async || {
            let scraped = scrape().await?;
            let own = scraped.lines().filter(|line| line.contains("\"own-series\""));
            let names: Vec<&str> = own.filter_map(|line| line.strip_prefix("jobset_run_")?.split('{').next()).collect();
            holds(names.join(" ") == wanted).context(names.join(" "))
        };
        eventually("its series", are_those).await
    };
    await_names("downtime_seconds goodput_ratio last_progress_timestamp_seconds metric restarts step total_steps unsaved_seconds").await?;
    space.delete("JobSet", "js").await?;
    await_names("").await
}
