//! A server's TLS settings, and a certificate that can change under it.

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ServerConfig, version};
use tokio::sync::watch;

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

/// Why a certificate or a TLS setting cannot be used. It never quotes a key.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

impl TlsError {
    pub(crate) fn new(what: &str, cause: impl std::fmt::Display) -> Self {
        Self(format!("{what}: {cause}"))
    }
}

/// The certificate that a server presents. Clones share it.
#[derive(Clone, Default)]
pub struct Certificate {
    pair: Arc<RwLock<Option<Arc<CertifiedKey>>>>,
    authority: watch::Sender<String>,
}

impl std::fmt::Debug for Certificate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Certificate").field("is_loaded", &self.is_loaded()).finish()
    }
}

impl Certificate {
    /// A new one for `localhost`, which no client has reason to trust.
    pub fn self_signed() -> Result<Self, TlsError> {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])
            .map_err(|error| TlsError::new("cannot sign", error))?;
        let certificate = Self::default();
        certificate.set(made.cert.pem().as_bytes(), made.signing_key.serialize_pem().as_bytes())?;
        Ok(certificate)
    }

    /// Whether there is one to present.
    pub fn is_loaded(&self) -> bool {
        self.current().is_some()
    }

    /// Presents this PEM chain and key from the next connection on.
    pub fn set(&self, chain: &[u8], key: &[u8]) -> Result<(), TlsError> {
        let pair = Arc::new(parse_pair(chain, key)?);
        *self.pair.write().unwrap_or_else(PoisonError::into_inner) = Some(pair);
        Ok(())
    }

    /// Calls `tell` with the PEM certificates that vouch for this one, at once and whenever they change. It never completes.
    ///
    /// They are `ca.crt` from the same folder or Secret. In a folder without that, they are the chain itself.
    pub async fn follow_authority(&self, tell: impl Fn(&str)) {
        let mut authority = self.authority.subscribe();
        loop {
            tell(&authority.borrow_and_update());
            let _ = authority.changed().await;
        }
    }

    /// Only certificates are taken, because what is passed on can be read by tenants, and a file can also hold a key.
    pub(crate) fn set_authority(&self, pem: &[u8]) {
        let block = |der: CertificateDer<'_>| {
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", STANDARD.encode(der))
        };
        let certificates: String = CertificateDer::pem_slice_iter(pem).flatten().map(block).collect();
        if !certificates.is_empty() && *self.authority.borrow() != certificates {
            self.authority.send_replace(certificates);
        }
    }

    /// Loads `tls.crt` and `tls.key` from a folder whenever they change. It never completes.
    ///
    /// A pair that is missing or does not match leaves the last good one in use.
    pub async fn follow_files(&self, folder: &Path) {
        let mut last = None;
        loop {
            let read = |name| std::fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"));
            let files = read("tls.crt").and_then(|chain| Ok((chain, read("tls.key")?)));
            if last.as_ref() != Some(&files) {
                match files.as_ref().map(|(chain, key)| self.set(chain, key)) {
                    Ok(Ok(())) => tracing::info!(folder = %folder.display(), "loaded a certificate"),
                    Ok(Err(error)) => tracing::warn!(folder = %folder.display(), %error, "cannot use the certificate"),
                    Err(_) if self.is_loaded() => {}
                    Err(error) => tracing::warn!(folder = %folder.display(), error, "waiting for a certificate"),
                }
                last = Some(files);
            }
            let authority = read("ca.crt").ok().filter(|pem| !pem.is_empty()).or_else(|| read("tls.crt").ok());
            self.set_authority(&authority.unwrap_or_default());
            tokio::time::sleep(RELOAD_INTERVAL).await;
        }
    }

    fn current(&self) -> Option<Arc<CertifiedKey>> {
        self.pair.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[allow(deprecated, reason = "kube uses ring, and a second provider would make rustls refuse to choose")]
pub(crate) fn provider() -> rustls::crypto::CryptoProvider {
    ring::default_provider()
}

pub(crate) fn parse_pair(chain: &[u8], key: &[u8]) -> Result<CertifiedKey, TlsError> {
    let chain = CertificateDer::pem_slice_iter(chain)
        .collect::<Result<_, _>>()
        .map_err(|_| TlsError::new("tls.crt", "not PEM"))?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| TlsError::new("tls.key", "not a PEM private key"))?;
    CertifiedKey::from_der(chain, key, &provider()).map_err(|error| TlsError::new("tls.crt and tls.key", error))
}

#[derive(Debug)]
struct Resolver(Certificate);

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.current()
    }
}

/// How a server speaks TLS.
#[derive(Clone, Debug)]
pub struct Tls {
    pub(crate) certificate: Certificate,
    /// `None` allows all that rustls has.
    tls12_suites: Option<Vec<String>>,
}

impl Tls {
    /// TLS 1.2 and 1.3, with this certificate.
    pub fn new(certificate: Certificate) -> Self {
        Self { certificate, tls12_suites: None }
    }

    /// Allows TLS 1.2 only with these suites, by their IANA names. With none, only TLS 1.3 is spoken.
    #[must_use]
    pub fn tls12_suites(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tls12_suites: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Whether a suite can be used at all: those with ECDHE and an AEAD can.
    pub fn supports_suite(name: &str) -> bool {
        ring::ALL_CIPHER_SUITES.iter().any(|suite| is_called(*suite, name))
    }

    pub(crate) fn server_config(&self) -> Result<ServerConfig, TlsError> {
        let mut provider = provider();
        let is_allowed =
            |suite| self.tls12_suites.as_ref().is_none_or(|names| names.iter().any(|name| is_called(suite, name)));
        provider.cipher_suites.retain(|suite| suite.tls13().is_some() || is_allowed(*suite));
        let has_tls12 = provider.cipher_suites.iter().any(|suite| suite.tls13().is_none());
        let versions = [&version::TLS13, &version::TLS12];
        let builder =
            ServerConfig::builder_with_provider(provider.into()).with_protocol_versions(&versions[..=has_tls12.into()]);
        let builder = builder.map_err(|error| TlsError::new("cannot set up TLS", error))?;
        Ok(builder.with_no_client_auth().with_cert_resolver(Arc::new(Resolver(self.certificate.clone()))))
    }
}

/// Go also takes the ChaCha suites without their hash.
fn is_called(suite: rustls::SupportedCipherSuite, name: &str) -> bool {
    let own = suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_");
    own == name || (name.ends_with("POLY1305") && own.strip_suffix("_SHA256") == Some(name))
}
