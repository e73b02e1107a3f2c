//! The master's certificates: `current.pem`, which it shows, and `next.pem`, which agents learn of in advance.
//!
//! To replace the certificate, rename `next.pem` to `current.pem` and restart. A new `next.pem` is made.

use std::path::Path;
use std::sync::Arc;

use logweir_model::write_durably;
use logweir_proto::{crypto_provider, digest};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{Error, Result};

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Certificates {
    pub(crate) tls: Arc<ServerConfig>,
    pub fingerprints: Vec<String>,
}

impl Certificates {
    /// Makes whichever of the two is missing from `folder`.
    pub fn open(folder: &Path) -> Result<Certificates> {
        let open = |name| {
            let path = folder.join(name);
            load(&path).map_err(|error| {
                Error::Refused(format!("cannot use the certificate {}: {error}", path.display()))
            })
        };
        let (tls, current) = open("current.pem")?;
        let (_, next) = open("next.pem")?;
        Ok(Certificates { tls: Arc::new(tls), fingerprints: vec![current, next] })
    }
}

fn load(path: &Path) -> Outcome<(ServerConfig, String)> {
    if !path.exists() {
        let made = rcgen::generate_simple_self_signed(["logweir".into()])?;
        std::fs::create_dir_all(path.parent().expect("a file is in a folder"))?;
        write_durably(path, (made.cert.pem() + &made.signing_key.serialize_pem()).as_bytes())?;
    }
    let certificate = CertificateDer::from_pem_file(path)?;
    let fingerprint = digest(&certificate);
    let mut tls = ServerConfig::builder_with_provider(crypto_provider())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_single_cert(vec![certificate], PrivateKeyDer::from_pem_file(path)?)?;
    tls.alpn_protocols = vec![b"h2".into()];
    Ok((tls, fingerprint))
}
