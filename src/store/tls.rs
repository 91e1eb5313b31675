//! TLS to PostgreSQL, with `sslmode` and `sslrootcert` meaning what they mean to `psql`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;

use crate::domain::{Error, Result};

/// The one TLS provider of the program.
#[expect(deprecated, reason = "ring builds quickly and statically with only a C compiler")]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

fn bad_url(cause: impl std::fmt::Display) -> Error {
    Error::invalid("invalid_database_url", format!("The PostgreSQL URL is not usable: {cause}"))
}

/// Splits a connection URL into the driver's settings and the TLS ones, which the driver does not read.
pub fn postgres(url: &str) -> Result<(tokio_postgres::Config, ClientConfig)> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut mode, mut root_file, mut others) = ("prefer", None, Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = value,
            Some(("sslrootcert", value)) => {
                root_file = Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy());
            }
            _ => others.push(pair),
        }
    }
    let mut config: tokio_postgres::Config =
        format!("{base}?{}", others.join("&")).parse().map_err(bad_url)?;
    config.ssl_mode(match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        other => return Err(bad_url(format_args!("sslmode can't be {other}"))),
    });

    let provider = Arc::new(provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(bad_url)?;
    if root_file.is_none() && !mode.starts_with("verify") {
        let verifier = Arc::new(EncryptOnly(algorithms));
        return Ok((
            config,
            builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth(),
        ));
    }
    let certificates = match root_file.as_deref() {
        None | Some("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| bad_url(format_args!("sslrootcert {file}: {error}")))?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok((config, builder.with_root_certificates(roots).with_no_client_auth()))
}

/// `prefer` and `require` encrypt without asking who signed the certificate.
#[derive(Debug)]
struct EncryptOnly(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for EncryptOnly {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
