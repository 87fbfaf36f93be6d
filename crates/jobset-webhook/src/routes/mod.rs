//! The admission endpoints.

mod bodies;
mod existing_claims;
mod leaders;
mod pods;
mod queues;
mod restore;
mod review;

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::post;
use jobset_api::Config;
use kube::Client;

use self::bodies::Bodies;
use self::leaders::Leaders;
use self::review::Review;
use crate::{Verdict, checks, defaults};

struct Admission {
    client: Client,
    config: Config,
    leaders: Leaders,
    bodies: Bodies,
}

impl FromRequest<Arc<Admission>> for Review {
    type Rejection = (StatusCode, String);

    async fn from_request(request: Request, admission: &Arc<Admission>) -> Result<Self, Self::Rejection> {
        Self::read(request, &admission.bodies).await
    }
}

/// The four admission endpoints, on upstream's paths. Serve them over TLS.
///
/// `client` must be allowed to get JobSets, claims and nodes, and to get and list pods. The routes limit a
/// request's size, depth and time themselves, and the memory of all unfinished requests together.
pub fn routes(client: Client, config: impl Into<Config>) -> Router {
    let config = config.into();
    Router::new()
        .route("/mutate-jobset-x-k8s-io-v1alpha2-jobset", post(mutate_jobset))
        .route("/validate-jobset-x-k8s-io-v1alpha2-jobset", post(validate_jobset))
        .route("/mutate--v1-pod", post(mutate_pod))
        .route("/validate--v1-pod", post(validate_pod))
        .with_state(Arc::new(Admission {
            leaders: Leaders::new(client.clone()),
            bodies: Bodies::default(),
            client,
            config,
        }))
}

async fn mutate_jobset(State(admission): State<Arc<Admission>>, review: Review) -> Response {
    let mut object = review.object.clone();
    let mut verdict = Verdict::default();
    match &review.old {
        None if review.is_creation => defaults::on_create(&mut object),
        None => {}
        Some(old) => restore::on_update(&mut object, old, &admission.config, &mut verdict),
    }
    review.answer(&verdict, Some(&object))
}

async fn validate_jobset(State(admission): State<Arc<Admission>>, review: Review) -> Response {
    if review.object.is_null() {
        return review.answer(&Verdict::default(), None);
    }
    let mut verdict = checks::all(&review.object, review.old.as_ref(), &admission.config);
    let had_claims = review.old.as_ref().is_some_and(|old| checks::claims::claims(&old["spec"]).next().is_some());
    if !had_claims {
        existing_claims::check(&admission.client, &review.namespace, &review.object, &mut verdict).await;
    }
    review.answer(&verdict, None)
}

async fn mutate_pod(State(admission): State<Arc<Admission>>, review: Review) -> Response {
    let mut pod = review.object.clone();
    let mut verdict = Verdict::default();
    if review.is_creation {
        pods::mutate(&mut pod, &review.namespace, &admission.leaders, &mut verdict).await;
    }
    review.answer(&verdict, Some(&pod))
}

async fn validate_pod(State(admission): State<Arc<Admission>>, review: Review) -> Response {
    let mut verdict = Verdict::default();
    if review.is_creation {
        pods::validate(&review.object, &review.namespace, &admission.leaders, &mut verdict).await;
    }
    review.answer(&verdict, None)
}
