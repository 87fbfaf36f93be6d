//! The metrics endpoint. The API server decides who may read it.

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use http::{HeaderMap, StatusCode, header};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};
use prometheus::TextEncoder;
use prometheus::proto::MetricFamily;
use tokio::sync::Semaphore;

const PATH: &str = "/metrics";
/// Anyone can ask, and each request waits for the API server, so any beyond this many at once are refused.
const MAX_SCRAPES: usize = 256;

/// `/metrics`, for bearers of a token that may `get` that path. Serve it over TLS.
///
/// `client` must be allowed to create TokenReviews and SubjectAccessReviews.
pub fn metrics_routes(
    client: Client,
    gather: impl Fn() -> Vec<MetricFamily> + Clone + Send + Sync + 'static,
) -> Router {
    let scrapes = Arc::new(Semaphore::new(MAX_SCRAPES));
    let scrape = |headers: HeaderMap| async move {
        let _permit = scrapes.try_acquire().map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
        authorize(client, &headers).await?;
        let text = TextEncoder::new().encode_to_string(&gather()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        Ok::<_, StatusCode>(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text))
    };
    Router::new().route(PATH, get(scrape))
}

async fn authorize(client: Client, headers: &HeaderMap) -> Result<(), StatusCode> {
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer =
        credentials.filter(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && !token.trim().is_empty());
    let token = bearer.ok_or(StatusCode::UNAUTHORIZED)?.1.trim();
    // Only the code is logged, in case the error quotes the token.
    let failed = |error| {
        let code = if let kube::Error::Api(status) = error { status.code } else { 0 };
        tracing::warn!(code, "cannot ask the API server about a metrics request");
        StatusCode::INTERNAL_SERVER_ERROR
    };

    let spec = TokenReviewSpec { token: token.to_owned(), ..TokenReviewSpec::default() };
    let review = TokenReview { spec, ..TokenReview::default() };
    let review = Api::all(client.clone()).create(&PostParams::default(), &review).await.map_err(failed)?;
    let user = review.status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user);
    let user = user.ok_or(StatusCode::UNAUTHORIZED)?;

    let spec = SubjectAccessReviewSpec {
        user: user.username,
        uid: user.uid,
        groups: user.groups,
        extra: user.extra,
        non_resource_attributes: Some(NonResourceAttributes {
            path: Some(PATH.to_owned()),
            verb: Some("get".to_owned()),
        }),
        resource_attributes: None,
    };
    let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
    let review = Api::all(client).create(&PostParams::default(), &review).await.map_err(failed)?;
    review.status.is_some_and(|status| status.allowed).then_some(()).ok_or(StatusCode::FORBIDDEN)
}
