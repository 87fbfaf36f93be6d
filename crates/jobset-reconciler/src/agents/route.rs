//! Finding out which pod an agent is in, and upgrading its connection.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONNECTION, UPGRADE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hyper_util::rt::TokioIo;
use jobset_agent_core::protocol::{AUDIENCE, PATH, VERSION};
use k8s_openapi::api::authentication::v1::TokenReview;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::Value;

use crate::agents::conversation;
use crate::agents::registry::{AgentRegistry, Connection};
use crate::transport::send::describe;

const POD_UID: &str = "authentication.kubernetes.io/pod-uid";
const MAX_TOKEN: usize = 8 << 10;
const REVIEW_TIMEOUT: Duration = Duration::from_secs(10);

type Refusal = (StatusCode, &'static str);

pub(super) fn router(registry: Arc<AgentRegistry>, client: Client) -> Router {
    Router::new().route(PATH, get(answer)).with_state((registry, client))
}

async fn answer(State((registry, client)): State<(Arc<AgentRegistry>, Client)>, mut request: Request) -> Response {
    let connection = match admit(&registry, client, request.headers()).await {
        Ok(connection) => connection,
        Err((code, why)) => return (code, [(CONNECTION, "close")], why).into_response(),
    };
    let upgrade = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        if let Ok(stream) = upgrade.await {
            conversation::serve(TokioIo::new(stream), connection).await;
        }
    });
    (StatusCode::SWITCHING_PROTOCOLS, [(CONNECTION, "upgrade"), (UPGRADE, VERSION)]).into_response()
}

async fn admit(registry: &Arc<AgentRegistry>, client: Client, headers: &HeaderMap) -> Result<Connection, Refusal> {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let token =
        token.filter(|token| token.len() <= MAX_TOKEN).ok_or((StatusCode::UNAUTHORIZED, "there is no token"))?;
    let pod = claimed_pod(token).ok_or((StatusCode::UNAUTHORIZED, "the token is not bound to a pod"))?;
    if headers.get(UPGRADE).is_none_or(|version| version != VERSION) {
        return Err((StatusCode::UPGRADE_REQUIRED, "this controller does not speak that version of the protocol"));
    }
    let turn = registry.turn_for(&pod)?;
    let _permit = turn.reviews.acquire().await;
    if reviewed_pod(client, token).await?.as_ref() != Some(&pod) {
        return Err((StatusCode::UNAUTHORIZED, "the token has expired, or is not for this controller"));
    }
    registry.connect(&pod).ok_or((StatusCode::FORBIDDEN, "no supervised run has this pod"))
}

/// The UID of the pod that a token says it is bound to. Only a review proves it.
fn claimed_pod(token: &str) -> Option<String> {
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    claims["kubernetes.io"]["pod"]["uid"].as_str().map(str::to_owned)
}

async fn reviewed_pod(client: Client, token: &str) -> Result<Option<String>, Refusal> {
    let spec = serde_json::json!({"audiences": [AUDIENCE], "token": token});
    let unavailable = (StatusCode::BAD_GATEWAY, "the controller cannot review tokens, and its log says why");
    let review: TokenReview = serde_json::from_value(serde_json::json!({"spec": spec})).map_err(|_| unavailable)?;
    let reviewed = tokio::time::timeout(REVIEW_TIMEOUT, Api::all(client).create(&PostParams::default(), &review)).await;
    let status = match reviewed {
        Ok(Ok(TokenReview { status, .. })) => status.unwrap_or_default(),
        failed => {
            let error =
                failed.ok().and_then(Result::err).map_or_else(|| "no answer".to_owned(), |error| describe(&error));
            tracing::warn!(error, "cannot review an agent's token");
            return Err(unavailable);
        }
    };
    let is_for_us =
        status.authenticated == Some(true) && status.audiences.iter().flatten().any(|audience| audience == AUDIENCE);
    Ok(status.user.filter(|_| is_for_us).and_then(|user| user.extra?.remove(POD_UID)?.pop()))
}
