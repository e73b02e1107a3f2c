//! HTTPS to a server that is trusted by way of a PEM file.
//!
//! The file may hold authorities, or the server's own certificate. ureq's TLS takes only the first kind: it
//! refuses a certificate made by `openssl req -x509`, and a real one reached by a loopback address.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme, StreamOwned,
};
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    TcpConnector, Transport, TransportAdapter,
};

#[allow(deprecated, reason = "ring is the one provider that logweir builds with")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn trusting(pem_file: &Path) -> Result<impl Connector> {
    let trusted = Trusted::read(pem_file).with_context(|| {
        format!("cannot use {} as the CA; name a PEM file of certificates", pem_file.display())
    })?;
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(trusted))
        .with_no_client_auth();
    Ok(
        ().chain(ConnectProxyConnector::default())
            .chain(TcpConnector::default())
            .chain(Handshake(Arc::new(config))),
    )
}

#[derive(Debug)]
struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    as_authorities: Arc<WebPkiServerVerifier>,
}

impl Trusted {
    fn read(path: &Path) -> Result<Trusted> {
        let certificates: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let as_authorities = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build()?;
        Ok(Trusted { certificates, as_authorities })
    }
}

impl ServerCertVerifier for Trusted {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // The handshake's signature, checked below, proves that the server holds this certificate's key.
        if self.certificates.contains(shown) {
            return Ok(ServerCertVerified::assertion());
        }
        self.as_authorities.verify_server_cert(shown, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.as_authorities.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.as_authorities.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.as_authorities.supported_verify_schemes()
    }
}

#[derive(Debug)]
struct Handshake(Arc<ClientConfig>);

impl<In: Transport> Connector<In> for Handshake {
    type Out = Either<In, Encrypted>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        socket: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let socket = match socket {
            Some(socket) if details.needs_tls() => socket,
            // The connection to a plain HTTP proxy.
            other => return Ok(other.map(Either::A)),
        };
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let name = host.try_into().map_err(|_| ureq::Error::Tls("the host's name is not valid"))?;
        let mut socket = TransportAdapter::new(socket.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        let mut connection = ClientConnection::new(self.0.clone(), name)?;
        connection.complete_io(&mut socket)?;
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted(StreamOwned::new(connection, socket), buffers))))
    }
}

struct Encrypted(StreamOwned<ClientConnection, TransportAdapter>, LazyBuffers);

impl std::fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.conn.fmt(f)
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.1
    }

    fn transmit_output(&mut self, bytes: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Encrypted(stream, buffers) = self;
        stream.sock.set_timeout(timeout);
        Ok(stream.write_all(&buffers.output()[..bytes]).and_then(|()| stream.flush())?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        let Encrypted(stream, buffers) = self;
        stream.sock.set_timeout(timeout);
        let bytes = stream.read(buffers.input_append_buf())?;
        buffers.input_appended(bytes);
        Ok(bytes > 0)
    }

    fn is_open(&mut self) -> bool {
        self.0.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, Issuer, KeyPair};

    use super::*;

    /// A self-signed authority named `logs`, and a certificate for `logs` that it signed.
    fn authority_and_leaf() -> (Certificate, Certificate) {
        let leaf = CertificateParams::new(["logs".into()]).unwrap();
        let (mut authority, key) = (leaf.clone(), KeyPair::generate().unwrap());
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let own = authority.self_signed(&key).unwrap();
        (own, leaf.signed_by(&KeyPair::generate().unwrap(), &Issuer::new(authority, key)).unwrap())
    }

    fn accepts(trusted: &Certificate, shown: &Certificate, name: &str) -> bool {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, trusted.pem()).unwrap();
        let trusted = Trusted::read(file.path()).unwrap();
        trusted.verify_server_cert(shown.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn a_server_is_known_by_its_own_certificate_or_by_authority_and_name() {
        let ((authority, leaf), (stranger, its_leaf)) = (authority_and_leaf(), authority_and_leaf());
        assert!(accepts(&authority, &authority, "logs") && accepts(&leaf, &leaf, "127.0.0.1"));
        assert!(accepts(&authority, &leaf, "logs"));
        assert!(!accepts(&authority, &leaf, "other"));
        assert!(!accepts(&authority, &stranger, "logs") && !accepts(&authority, &its_leaf, "logs"));
    }
}
