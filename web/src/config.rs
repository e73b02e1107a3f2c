//! The web server's settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::http::{HeaderName, Uri};
use logweir_archive::ArchiveEvery;
use logweir_model::{Invalid, check_local_path};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Keeps a new owner's token for the next start, and for commands on this machine. Its error is for people.
pub type SaveToken = Arc<dyn Fn(&str) -> Result<(), String> + Send + Sync>;

#[derive(Clone)]
pub struct Config {
    /// PEM files: the certificate chain, and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// The header in which a trusted proxy names the user whom it has signed in.
    pub proxy_header: Option<String>,
    pub trusted_proxies: Vec<ipnet::IpNet>,
    /// The token of `server.json`: an admin of all projects who is not in the catalog.
    pub owner_token: String,
    pub save_owner_token: SaveToken,
    /// What all queries and tails together may hold.
    pub read_memory_bytes: usize,
    pub store_kind: &'static str,
    /// If false, only `/healthz` and `/metrics` are served.
    pub api: bool,
    pub archive_folder: Option<PathBuf>,
    pub archive_every: ArchiveEvery,
    /// Where people reach the page, without a last slash. If it is empty, [`crate::serve`] takes its listener's address.
    pub public_url: String,
    pub sender: logweir_alerts::Sender,
}

impl Config {
    /// Finds what would keep [`crate::serve`] from working. It writes nothing.
    pub fn check(&self) -> Result<(), Invalid> {
        if let Some(header) = &self.proxy_header {
            if HeaderName::try_from(header).is_err() {
                return Err(Invalid(format!(
                    "{header:?} cannot name a header; write one such as X-Forwarded-User"
                )));
            }
            if self.trusted_proxies.is_empty() {
                return Err(Invalid(format!(
                    "anyone could send {header}; give the addresses of the proxies to trust with it"
                )));
            }
        }
        let is_url = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none();
        if !self.public_url.is_empty() && !self.public_url.parse().is_ok_and(is_url) {
            return Err(Invalid(format!(
                "--public-url is {:?}; write one such as https://logs.example.com",
                self.public_url
            )));
        }
        self.archive_folder.iter().try_for_each(|folder| check_local_path("--archive-folder", folder))?;
        if let Some(folder) = self.archive_folder.as_ref().filter(|folder| folder.is_file()) {
            return Err(Invalid(format!(
                "cannot archive into {}: it is a file; name a folder",
                folder.display()
            )));
        }
        self.tls().map(drop)
    }

    pub(crate) fn default_url(&self, address: std::net::SocketAddr) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        match address.ip().is_unspecified() {
            true => format!(
                "{scheme}://{}:{}",
                rustix::system::uname().nodename().to_string_lossy(),
                address.port()
            ),
            false => format!("{scheme}://{address}"),
        }
    }

    /// From the certificate and the key, if there are any.
    pub fn tls(&self) -> Result<Option<Arc<rustls::ServerConfig>>, Invalid> {
        let Some((chain_path, key_path)) = &self.tls else { return Ok(None) };
        let unreadable = |what: &str, path: &Path, cause: &dyn std::fmt::Display| {
            Invalid(format!(
                "cannot read {what} from {}: {cause}; name a PEM file that has one",
                path.display()
            ))
        };
        let chain: Vec<_> = CertificateDer::pem_file_iter(chain_path)
            .and_then(Iterator::collect)
            .map_err(|error| unreadable("a certificate", chain_path, &error))?;
        if chain.is_empty() {
            return Err(unreadable("a certificate", chain_path, &"there is none"));
        }
        let key =
            PrivateKeyDer::from_pem_file(key_path).map_err(|error| unreadable("a key", key_path, &error))?;
        let tls = rustls::ServerConfig::builder_with_provider(logweir_proto::crypto_provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| {
                let chain = chain_path.display();
                let key = key_path.display();
                Invalid(format!("cannot use {chain} with {key}: {error}; name a certificate and its own key"))
            })?;
        Ok(Some(Arc::new(tls)))
    }
}
