//! The web server's settings.

use std::path::PathBuf;
use std::sync::Arc;

use axum::http::{HeaderName, Uri};
use logweir_archive::ArchiveEvery;
use logweir_model::{Invalid, check_local_path};

use crate::certificate::Certificate;

/// Keeps a new owner's token for the next start, and for commands on this machine. Its error is for people.
pub type SaveToken = Arc<dyn Fn(&str) -> Result<(), String> + Send + Sync>;

#[derive(Clone)]
pub struct Config {
    /// PEM files: the certificate chain, and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// The header in which a trusted proxy names the user whom it has signed in.
    pub proxy_header: Option<String>,
    /// The one in which it lists their groups, with commas between them.
    pub proxy_groups_header: Option<String>,
    pub oidc: Option<Arc<crate::OidcProvider>>,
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
        if self.proxy_groups_header.is_some() && self.proxy_header.is_none() {
            return Err(Invalid(
                "--proxy-groups-header says nothing of who it is; give --proxy-header too".into(),
            ));
        }
        for header in self.proxy_header.iter().chain(&self.proxy_groups_header) {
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
        let tls = rustls::ServerConfig::builder_with_provider(logweir_proto::crypto_provider())
            .with_safe_default_protocol_versions()
            .expect("ring has TLS 1.2 and 1.3")
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(Certificate::open(chain_path, key_path)?));
        Ok(Some(Arc::new(tls)))
    }
}
