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
        for series in items(&test["input_series"]).iter().map(|each| text(&each["series"])) {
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
