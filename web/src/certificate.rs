//! The HTTPS certificate, which is taken up again whenever its files change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::Invalid;
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

/// A handshake reads the files if they were last read longer ago than this.
const FRESH: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct Certificate {
    chain: PathBuf,
    key: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    in_use: Arc<CertifiedKey>,
    read: Instant,
    failure: Option<Invalid>,
}

impl Certificate {
    pub fn open(chain: &Path, key: &Path) -> Result<Certificate, Invalid> {
        let state = State { in_use: Arc::new(read(chain, key)?), read: Instant::now(), failure: None };
        Ok(Certificate { chain: chain.into(), key: key.into(), state: state.into() })
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut state = self.state.lock();
        if state.read.elapsed() >= FRESH {
            // The two files are replaced one after the other, so for a moment they may not fit.
            let found = read(&self.chain, &self.key);
            match &found {
                Ok(found) if found.cert != state.in_use.cert => tracing::info!("took up a new certificate"),
                Err(error) if state.failure.as_ref() != Some(error) => {
                    tracing::warn!(%error, "keeping the old certificate")
                }
                _ => {}
            }
            state.read = Instant::now();
            state.failure = found.map(|found| state.in_use = Arc::new(found)).err();
        }
        Some(state.in_use.clone())
    }
}

fn read(chain_path: &Path, key_path: &Path) -> Result<CertifiedKey, Invalid> {
    let unreadable = |what: &str, path: &Path, cause: &dyn std::fmt::Display| {
        Invalid(format!("cannot read {what} from {}: {cause}; name a PEM file that has one", path.display()))
    };
    let chain: Vec<_> = CertificateDer::pem_file_iter(chain_path)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable("a certificate", chain_path, &error))?;
    if chain.is_empty() {
        return Err(unreadable("a certificate", chain_path, &"there is none"));
    }
    let key =
        PrivateKeyDer::from_pem_file(key_path).map_err(|error| unreadable("a key", key_path, &error))?;
    CertifiedKey::from_der(chain, key, &logweir_proto::crypto_provider()).map_err(|error| {
        let (chain, key) = (chain_path.display(), key_path.display());
        Invalid(format!("cannot use {chain} with {key}: {error}; name a certificate and its own key"))
    })
}
