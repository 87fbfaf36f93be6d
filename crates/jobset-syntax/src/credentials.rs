//! Keeping a cluster's credentials out of errors, and off connections that have no TLS.
//!
//! kube's own errors quote the kubeconfig, a credential helper's output and a proxy's password.
//! Each of those is replaced here by a sentence that quotes nothing.

use std::error::Error;
use std::time::Duration;

use kube::client::{AuthError, ClientBuilder};
use kube::config::{AuthInfo, KubeconfigError};
use kube::{Client, Config};
use tower::BoxError;
use tower::timeout::TimeoutLayer;
use tower::util::MapErrLayer;

use crate::yaml::Position;

/// A client whose errors quote no credential. `timeout` limits the wait for each answer.
pub fn client(mut config: Config, timeout: Option<Duration>) -> kube::Result<Client> {
    withhold_without_tls(&mut config);
    let builder = ClientBuilder::try_from(config).map_err(redact)?.with_layer(&MapErrLayer::new(redact_boxed));
    Ok(match timeout {
        Some(limit) => builder.with_layer(&TimeoutLayer::new(limit)).build(),
        None => builder.build(),
    })
}

/// As with kubectl, a server that is reached without TLS hears only whom to impersonate.
pub fn withhold_without_tls(config: &mut Config) {
    if config.cluster_url.scheme() == Some(&http::uri::Scheme::HTTPS) {
        return;
    }
    let user = std::mem::take(&mut config.auth_info);
    config.auth_info = AuthInfo {
        impersonate: user.impersonate,
        impersonate_uid: user.impersonate_uid,
        impersonate_groups: user.impersonate_groups,
        impersonate_user_extra: user.impersonate_user_extra,
        ..AuthInfo::default()
    };
}

/// The same error, unless it may quote a credential.
pub fn redact(error: kube::Error) -> kube::Error {
    safe_text(&error).map_or(error, |text| kube::Error::Service(text.into()))
}

/// As [`redact`], for the error of a request.
pub fn redact_boxed(error: BoxError) -> BoxError {
    safe_text(&*error).map_or(error, BoxError::from)
}

/// What to say in place of an error that may quote a credential, or that has such a cause.
pub fn safe_text(error: &(dyn Error + 'static)) -> Option<String> {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.find_map(|cause| {
        let of_kube = cause.downcast_ref().and_then(of_client);
        of_kube.or_else(|| cause.downcast_ref().map(of_user)).or_else(|| cause.downcast_ref().map(of_kubeconfig))
    })
}

fn of_client(error: &kube::Error) -> Option<String> {
    match error {
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            Some("the proxy must be an http:// or https:// one".to_owned())
        }
        kube::Error::RustlsTls(_) => {
            Some("cannot set up TLS; check the kubeconfig's certificates and its client key".to_owned())
        }
        _ => None,
    }
}

fn of_user(error: &AuthError) -> String {
    const HELPER: &str = "the kubeconfig's credential helper";
    match error {
        AuthError::AuthExecStart(cause) => format!("cannot start {HELPER}: {}", cause.kind()),
        AuthError::AuthExecRun { out, .. } => format!("{HELPER} failed ({}); run it yourself to see why", out.status),
        AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed | AuthError::MalformedTokenExpirationDate(_) => {
            format!("{HELPER} printed something other than a valid ExecCredential")
        }
        AuthError::ReadTokenFile(cause, _) => format!("cannot read the token file: {}", cause.kind()),
        AuthError::InvalidBearerToken(_) => "the token has a character that no token can have".to_owned(),
        _ => "cannot get credentials for the kubeconfig's user".to_owned(),
    }
}

pub(crate) fn of_kubeconfig(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(cause) => match cause.location().map(Position::from) {
            Some(Position { line, column }) => format!("it is not a valid kubeconfig at line {line}, column {column}"),
            None => "it is not a valid kubeconfig".to_owned(),
        },
        KubeconfigError::ReadConfig(cause, _) => cause.kind().to_string(),
        KubeconfigError::KindMismatch | KubeconfigError::ApiVersionMismatch => error.to_string(),
        KubeconfigError::LoadCertificateAuthority(_) => "cannot load the certificate authority".to_owned(),
        KubeconfigError::LoadClientCertificate(_) => "cannot load the client certificate".to_owned(),
        KubeconfigError::LoadClientKey(_) => "cannot load the client key".to_owned(),
        _ => "the kubeconfig cannot be used".to_owned(),
    }
}
