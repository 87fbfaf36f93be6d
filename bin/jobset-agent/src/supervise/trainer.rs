//! Kubeflow Trainer's progress protocol, which Hugging Face Transformers speaks with no change to a script.

use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use jobset_syntax::json::{items, text};
use serde_json::Value;
use tokio::net::TcpListener;

use super::tracker::Tracker;

const URL: &str = "KUBEFLOW_TRAINER_SERVER_URL";
const TOKEN_FILE: &str = "KUBEFLOW_TRAINER_SERVER_TOKEN";
const MAX_BODY: usize = 64 << 10;

/// Returns the variables that point the worker here. If Trainer has set its own, there are none.
pub async fn listen(home: &Path, tracker: &Arc<Tracker>) -> Result<Vec<(&'static str, String)>> {
    if std::env::var_os(URL).is_some() || std::env::var_os(TOKEN_FILE).is_some() {
        return Ok(Vec::new());
    }
    // Pods on the host's network share its loopback, so the token keeps their reports apart.
    let token = format!("{:032x}", fastrand::u128(..));
    let file = home.join("trainer-token");
    std::fs::write(&file, &token)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}/status", listener.local_addr()?);

    let tracker = Arc::clone(tracker);
    let answer = move |headers: HeaderMap, body: Bytes| {
        let is_ours = headers.get(AUTHORIZATION).is_some_and(|value| *value == format!("Bearer {token}"));
        std::future::ready(if is_ours { note(&tracker, &body) } else { StatusCode::UNAUTHORIZED })
    };
    let routes = Router::new().fallback(post(answer)).layer(DefaultBodyLimit::max(MAX_BODY));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(vec![(URL, url), (TOKEN_FILE, file.display().to_string())])
}

/// The report's own percentage and estimate are wrong after a resume, so only its steps are used.
fn note(tracker: &Tracker, body: &[u8]) -> StatusCode {
    let report: Value = serde_json::from_slice(body).unwrap_or_default();
    if !report["trainerStatus"].is_object() {
        return StatusCode::BAD_REQUEST;
    }
    let mut figures: Vec<(&str, &str)> = items(&report["trainerStatus"]["metrics"]).iter().map(figure).collect();
    // The report that opens a training has no step, and minutes of loading can follow it.
    let is_opening =
        figures.iter().all(|(name, _)| *name != "step") && report["trainerStatus"]["progressPercentage"] == 0;
    // The report that closes one still has the step of the report before it.
    let total = figures.iter().find(|(name, _)| *name == "total").map(|(_, total)| ("step", *total));
    figures.extend(total.filter(|_| report["trainerStatus"]["progressPercentage"] == 100));
    if !is_opening {
        tracker.note_trainers_report(figures);
    }
    StatusCode::OK
}

fn figure(metric: &Value) -> (&str, &str) {
    let name = match text(&metric["name"]) {
        "current_step" => "step",
        "total_steps" => "total",
        name => name,
    };
    (name, text(&metric["value"]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::supervise::secrets::Secrets;

    #[test]
    fn a_report_gives_its_steps_and_metrics() {
        let tracker = Tracker::default();
        assert_eq!(note(&tracker, b"[]"), StatusCode::BAD_REQUEST);
        assert_eq!(
            note(
                &tracker,
                br#"{"trainerStatus": {"progressPercentage": 0, "metrics": [{"name": "total_steps", "value": "9"}]}}"#
            ),
            StatusCode::OK
        );
        assert_eq!(tracker.latest(&Secrets::default()).progress, None);
        let metrics = r#"[{"name": "current_step", "value": "901"}, {"name": "total_steps", "value": "1000"}, {"name": "loss", "value": "nan"}]"#;
        assert_eq!(
            note(&tracker, format!(r#"{{"trainerStatus": {{"metrics": {metrics}}}}}"#).as_bytes()),
            StatusCode::OK
        );
        let progress = tracker.latest(&Secrets::default()).progress.unwrap();
        assert_eq!(
            (progress.step, progress.total, progress.metrics),
            (Some(901), Some(1000), [("loss".to_owned(), "nan".to_owned())].into())
        );
    }
}
