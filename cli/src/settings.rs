//! A server's settings, from its flags and its TOML file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use logweir_model::units::Size;
use logweir_proto::Target;
use logweir_store::hbase::Address;
use logweir_web::ArchiveEvery;
use serde::Deserialize;

/// Below this, the store's own files would leave no room for logs.
const DISK_BYTES_MIN: Size = Size(5_000_000);

#[derive(Clone, Default, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Flags {
    #[arg(skip)]
    data: Option<PathBuf>,
    /// Where the API and the page listen; port 0 picks a free one [default: 127.0.0.1:7040]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Where agents connect [default: 127.0.0.1:7041]
    #[arg(long, value_name = "ADDR")]
    grpc: Option<String>,
    /// The gRPC address that invites carry
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// hbase://HOST:PORT[,HOST:PORT]...[/TABLE_PREFIX] [default for `serve`: embedded]
    #[arg(long, value_name = "ADDRESS")]
    store: Option<String>,
    /// The most that the data folder may take; the oldest data goes first
    #[arg(long, value_name = "SIZE")]
    max_disk: Option<Size>,
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Serve plain HTTP on an address that is not loopback
    #[arg(long)]
    allow_plain_http: bool,
    /// Take the user's name from this header, in requests from a trusted proxy
    #[arg(long, value_name = "HEADER")]
    proxy_header: Option<String>,
    /// A network of proxies to trust, such as 10.0.0.7/32; repeat for more
    #[arg(long, alias = "trusted-proxy", value_name = "NETWORK", value_delimiter = ',')]
    trusted_proxies: Vec<String>,
    /// Archive every log into this folder
    #[arg(long, value_name = "DIR")]
    archive_folder: Option<PathBuf>,
    /// day or month [default: day]
    #[arg(long, value_name = "PERIOD")]
    archive_every: Option<ArchiveEvery>,
    /// The same settings in TOML, with underscores; flags win
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
}

pub struct Settings {
    pub data: PathBuf,
    pub http: String,
    pub grpc: String,
    pub advertise: Option<String>,
    pub hbase: Option<Address>,
    pub max_disk: Option<Size>,
    pub allow_plain_http: bool,
    /// Without the owner's token, which is in the data folder.
    pub web: logweir_web::Config,
}

fn read(path: &Path) -> Result<Flags> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).with_context(|| format!("bad settings in {}", path.display()))
}

fn network(text: &String) -> Result<ipnet::IpNet> {
    let parsed = text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(Into::into));
    parsed.ok().with_context(|| format!("{text:?} is not a network; write one such as 10.0.0.0/8"))
}

impl Flags {
    pub fn for_store(store: Option<String>, config: Option<PathBuf>) -> Flags {
        Flags { store, config, ..Flags::default() }
    }
}

impl Settings {
    /// Checks all that can be checked without touching anything.
    pub fn new(flags: Flags, data: Option<PathBuf>) -> Result<Settings> {
        let file = flags.config.as_deref().map(read).transpose()?.unwrap_or_default();
        let hbase = flags
            .store
            .or(file.store)
            .filter(|store| store != "embedded")
            .map(|store| store.parse())
            .transpose()?;
        let tls = match (flags.tls_cert.or(file.tls_cert), flags.tls_key.or(file.tls_key)) {
            (Some(certificate), Some(key)) => Some((std::path::absolute(certificate)?, key)),
            (None, None) => None,
            _ => bail!("HTTPS needs both a certificate and its key; give --tls-cert and --tls-key"),
        };
        let proxies =
            if flags.trusted_proxies.is_empty() { file.trusted_proxies } else { flags.trusted_proxies };
        let web = logweir_web::Config {
            tls,
            proxy_header: flags.proxy_header.or(file.proxy_header),
            trusted_proxies: proxies.iter().map(network).collect::<Result<_>>()?,
            owner_token: String::new(),
            store_kind: if hbase.is_some() { "hbase" } else { "embedded" },
            api: true,
            archive_folder: flags.archive_folder.or(file.archive_folder),
            archive_every: flags.archive_every.or(file.archive_every).unwrap_or_default(),
        };
        let settings = Settings {
            data: std::path::absolute(
                data.or(file.data).unwrap_or_else(logweir_client::default_data_folder),
            )?,
            http: flags.http.or(file.http).unwrap_or_else(|| "127.0.0.1:7040".into()),
            grpc: flags.grpc.or(file.grpc).unwrap_or_else(|| "127.0.0.1:7041".into()),
            advertise: flags.advertise.or(file.advertise),
            max_disk: flags.max_disk.or(file.max_disk),
            allow_plain_http: flags.allow_plain_http || file.allow_plain_http,
            hbase,
            web,
        };
        settings
            .advertise
            .iter()
            .try_for_each(|address| Target::check_address(address))
            .context("bad --advertise")?;
        if settings.max_disk.is_some_and(|size| size < DISK_BYTES_MIN) {
            bail!("--max-disk is too small for the store's own files; give at least {DISK_BYTES_MIN}");
        }
        Ok(settings)
    }
}
