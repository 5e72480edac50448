//! Issues certificates that nothing outside a run trusts.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::CertificateError::{BadSignature, UnknownIssuer};
use rustls::Error::InvalidCertificate;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

/// A certificate authority that lasts no longer than its process.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
}

/// A certificate and its key.
#[derive(Clone)]
pub struct Identity {
    pub certificate_pem: String,
    pub key_pem: String,
}

impl Authority {
    /// Creates an authority that nothing trusts yet.
    pub fn new(name: &str) -> Result<Self> {
        let mut params = params(name, Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self { issuer: CertifiedIssuer::self_signed(params, new_key()?)? })
    }

    /// Returns the authority that this process tells its subjects and labs to trust.
    pub fn shared() -> Result<&'static Self> {
        static SHARED: OnceLock<Result<Authority>> = OnceLock::new();
        let shared = SHARED.get_or_init(|| Self::new("Shakedown"));
        shared.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn certificate_pem(&self) -> String {
        self.issuer.pem()
    }

    /// Returns the private key, for a controller that signs certificates as this authority.
    pub fn key_pem(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// Issues a server certificate for these host names or IP addresses.
    pub fn server(&self, names: &[&str]) -> Result<Identity> {
        let names = names.iter().map(ToString::to_string).collect();
        self.issue(params("server", names)?, ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// Issues a client certificate, which Kubernetes reads as a user in a group.
    pub fn client(&self, user: &str, group: &str) -> Result<Identity> {
        let mut params = params(user, Vec::new())?;
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(
        &self,
        mut params: CertificateParams,
        usage: ExtendedKeyUsagePurpose,
    ) -> Result<Identity> {
        params.extended_key_usages = vec![usage];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        Ok(Identity { certificate_pem: certificate.pem(), key_pem: key.serialize_pem() })
    }
}

impl Identity {
    /// Returns the certificate chain and the key in the form that rustls takes.
    pub fn to_der(&self) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        let chain = CertificateDer::pem_slice_iter(self.certificate_pem.as_bytes());
        Ok((
            chain.collect::<Result<_, _>>()?,
            PrivateKeyDer::from_pem_slice(self.key_pem.as_bytes())?,
        ))
    }

    /// Returns a server config that presents this identity and offers HTTP/2 and HTTP/1.1.
    pub fn server_config(&self) -> Result<ServerConfig> {
        self.server_config_with(WebPkiClientVerifier::no_client_auth())
    }

    /// Like [`Self::acceptor`], but a client may present a certificate from `authority_pem`.
    pub fn acceptor_for_clients_of(&self, authority_pem: &str) -> Result<TlsAcceptor> {
        let roots = roots(authority_pem.as_bytes()).into();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots, crate::provider().into());
        Ok(Arc::new(self.server_config_with(verifier.allow_unauthenticated().build()?)?).into())
    }

    /// Whether a client that trusts `bundle_pem` would accept this identity from `host`.
    pub fn is_trusted(&self, bundle_pem: &[u8], host: &str) -> bool {
        self.is_for(host) == Some(true) && self.is_signed_by(bundle_pem) == Some(true)
    }

    /// Whether this is a certificate for `host`. `None` if it cannot be read, or the key is another's.
    pub fn is_for(&self, host: &str) -> Option<bool> {
        self.server_config().ok()?;
        let (chain, _) = self.to_der().ok()?;
        let leaf = ParsedCertificate::try_from(&chain[0]).ok()?;
        Some(verify_server_name(&leaf, &ServerName::try_from(host).ok()?).is_ok())
    }

    /// Whether an authority in `bundle_pem` has signed the certificate. `None` if rustls cannot tell, as it is stricter than Go.
    pub fn is_signed_by(&self, bundle_pem: &[u8]) -> Option<bool> {
        let (chain, _) = self.to_der().ok()?;
        let (leaf, intermediates) = chain.split_first()?;
        // Go accepts a CA's own certificate as a server certificate, and rustls does not.
        if certificates(bundle_pem).any(|certificate| certificate == *leaf) {
            return Some(true);
        }
        let verified = verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(leaf).ok()?,
            &roots(bundle_pem),
            intermediates,
            UnixTime::now(),
            crate::provider().signature_verification_algorithms.all,
        );
        match verified {
            Ok(()) => Some(true),
            Err(InvalidCertificate(UnknownIssuer | BadSignature)) => Some(false),
            Err(_) => {
                let (_, leaf) = x509_parser::parse_x509_certificate(leaf).ok()?;
                let is_self_signed = leaf.is_ca() && leaf.issuer() == leaf.subject();
                is_self_signed.then_some(false)
            }
        }
    }

    fn server_config_with(&self, clients: Arc<dyn ClientCertVerifier>) -> Result<ServerConfig> {
        let (chain, key) = self.to_der()?;
        let mut config = ServerConfig::builder_with_provider(crate::provider().into())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config)
    }

    /// Accepts connections with [`Self::server_config`].
    pub fn acceptor(&self) -> Result<TlsAcceptor> {
        Ok(Arc::new(self.server_config()?).into())
    }
}

pub fn has_certificate(pem: &[u8]) -> bool {
    certificates(pem).next().is_some()
}

/// Returns the user and groups that Kubernetes reads from a client certificate.
pub fn client_identity(certificate: &CertificateDer<'_>) -> Option<(String, Vec<String>)> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let user = parsed.subject().iter_common_name().next()?.as_str().ok()?;
    let groups = parsed
        .subject()
        .iter_organization()
        .flat_map(|organization| organization.as_str())
        .map(Into::into);
    Some((user.into(), groups.collect()))
}

fn certificates(pem: &[u8]) -> impl Iterator<Item = CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok)
}

fn roots(pem: &[u8]) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(pem));
    roots
}

fn params(common_name: &str, names: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    Ok(params)
}

/// The default, P-384, makes each certificate and each handshake many times slower.
fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)
}
