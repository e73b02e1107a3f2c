//! Connecting to a master, which is known by its certificate's fingerprint and not by a name.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::TokioIo;
use logweir_model::Invalid;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tonic::transport::{Channel, Endpoint};

use crate::{KEEP_ALIVE, digest};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The ciphers of every TLS connection.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds quickly and keeps the agent small"
)]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    // First comes the cheapest cipher on processors with AES instructions.
    provider
        .cipher_suites
        .sort_by_key(|suite| suite.suite() != rustls::CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub address: String,
    /// The certificates that the master may show.
    pub fingerprints: Vec<String>,
}

impl From<crate::MasterAddress> for Target {
    fn from(master: crate::MasterAddress) -> Target {
        Target { address: master.address, fingerprints: master.fingerprints }
    }
}

impl Target {
    pub fn check_address(address: &str) -> Result<(), Invalid> {
        let is_host = |host: &str| {
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c))
        };
        match address.rsplit_once(':') {
            Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok_and(|port| port > 0) => Ok(()),
            _ => Err(Invalid(format!(
                "{address:?} is not an address; write HOST:PORT, such as logs.example.com:7041"
            ))),
        }
    }

    /// A channel that connects when it is first used, and again after a failure. It needs a Tokio runtime.
    pub fn channel(&self) -> Channel {
        let provider = crypto_provider();
        let pinned = Pinned { fingerprints: self.fingerprints.clone(), provider: provider.clone() };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("ring has TLS 1.3")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(pinned))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        let tls = TlsConnector::from(Arc::new(config));
        let address = self.address.clone();
        let connector = tower::service_fn(move |_| {
            let tls = tls.clone();
            let address = address.clone();
            async move {
                let socket = TcpStream::connect(address).await?;
                socket.set_nodelay(true)?;
                let name = ServerName::try_from("logweir").expect("a valid name");
                tls.connect(name, socket).await.map(TokioIo::new)
            }
        });
        // The connector brings TLS, so tonic must not add its own.
        Endpoint::from_static("http://logweir")
            .connect_timeout(CONNECT_TIMEOUT)
            .http2_keep_alive_interval(KEEP_ALIVE)
            .keep_alive_timeout(KEEP_ALIVE)
            .connect_with_connector_lazy(connector)
    }
}

/// What went wrong with a call, without the layers of transport around it.
pub fn cause_of(status: &tonic::Status) -> String {
    let innermost = std::iter::successors(status.source(), |error| (*error).source()).last();
    innermost.map_or_else(|| status.message().into(), ToString::to_string)
}

#[derive(Debug)]
struct Pinned {
    fingerprints: Vec<String>,
    provider: Arc<CryptoProvider>,
}

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let cause = "the certificate is not the master's; another may have taken its address, and then agents need a new invite";
        match self.fingerprints.contains(&digest(certificate)) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(rustls::Error::General(cause.into())),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
