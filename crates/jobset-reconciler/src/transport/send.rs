//! Sending a request through a client.

use std::time::Duration;

use kube::Client;
use kube::client::Body;
use tokio::time::timeout;

use crate::transport::protobuf::{self, Envelope};
use crate::transport::reply::Reply;
use crate::transport::request::Request;

pub async fn send(client: &Client, request: Request) -> Reply {
    let limit = request.timeout;
    let exchange = async { reply_of(client.send(request.into_http().map_err(kube::Error::HttpError)?).await?).await };
    match timeout(limit, exchange).await {
        Ok(reply) => reply.unwrap_or_else(|error| Reply::lost(describe(&error))),
        Err(_) => Reply::lost("the API server did not answer in time".to_owned()),
    }
}

pub(crate) async fn reply_of(response: http::Response<Body>) -> kube::Result<Reply> {
    let (head, body) = response.into_parts();
    let seconds = head.headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let mut body = body.collect_bytes().await?;
    if protobuf::is_declared_by(&head.headers) {
        let summary = Envelope::open(&body).and_then(Envelope::summary);
        body = summary.map_err(|error| kube::Error::Service(error.into()))?.into();
    }
    Ok(Reply { code: head.status.as_u16(), body, retry_after: seconds.map(Duration::from_secs) })
}

/// An error and its causes, on one line.
pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    // An embedder brings their own client, and this text can end up in a JobSet's status.
    if let Some(text) = jobset_syntax::credentials::safe_text(error) {
        return text;
    }
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
