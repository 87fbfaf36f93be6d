//! Making and checking certificates.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};

use crate::tls::{parse_pair, provider};

/// The API server's clock may be behind ours.
const BACKDATING: Duration = Duration::from_hours(1);

/// All PEM.
pub(super) struct Issued {
    pub(super) ca: String,
    pub(super) chain: String,
    pub(super) key: String,
}

fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// A new CA, and a certificate for `dns_name` under it.
pub(super) fn issue(dns_name: &str, lifetime: Duration) -> Result<Issued, rcgen::Error> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + since_epoch();
    let params = |name: &str, names: Vec<String>| {
        let mut params = CertificateParams::new(names)?;
        params.distinguished_name.push(DnType::CommonName, name);
        params.not_before = now - BACKDATING;
        params.not_after = now + lifetime;
        Ok::<_, rcgen::Error>(params)
    };
    // Two CAs share the bundle during a renewal, so each has its own name.
    let mut ca = params(&format!("jobset-ca-{:08x}", fastrand::u32(..)), Vec::new())?;
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, new_key()?)?;

    let mut server = params("jobset-webhook", vec![dns_name.to_owned(), format!("{dns_name}.cluster.local")])?;
    let key = new_key()?;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    Ok(Issued { ca: ca.pem(), chain: server.signed_by(&key, &ca)?.pem(), key: key.serialize_pem() })
}

/// The CA in `bundle` under which this pair will be valid for `dns_name`, `ahead` from now.
pub(super) fn signer(bundle: &[u8], chain: &[u8], key: &[u8], dns_name: &str, ahead: Duration) -> Option<String> {
    let pair = parse_pair(chain, key).ok()?;
    let (leaf, intermediates) = pair.cert.split_first()?;
    let name = ServerName::try_from(dns_name).ok()?;
    let time = UnixTime::since_unix_epoch(since_epoch() + ahead);
    let vouches = |pem: &str| {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(pem.as_bytes()).ok()?).ok()?;

        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build().ok()?;
        verifier.verify_server_cert(leaf, intermediates, &name, &[], time).ok()
    };
    let mut cas = std::str::from_utf8(bundle).ok()?.split_inclusive("-----END CERTIFICATE-----");
    cas.find(|pem| vouches(pem).is_some()).map(|pem| format!("{}\n", pem.trim()))
}

/// rcgen's default curve is P-384, whose handshakes cost several times more. After a change of leader, every agent makes one.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}
