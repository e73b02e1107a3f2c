//! A server's settings, from its flags and its TOML file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use logweir_cluster::syslog;
use logweir_model::check_local_path;
use logweir_model::units::{Size, Span};
use logweir_proto::Target;
use logweir_store::hbase::Address;
use logweir_web::{ArchiveEvery, READ_MEMORY_BYTES_DEFAULT, Sender, Smtp};
use serde::Deserialize;

use crate::oidc;

/// Below this, the store's own files would leave no room for logs.
const DISK_BYTES_MIN: Size = Size(5_000_000);
/// Below this, ordinary queries would be refused.
const READ_MEMORY_MIN: Size = Size(32_000_000);
const FAILOVER_AFTER_DEFAULT: Span = Span(30_000);
/// Below this, an ordinary pause would pass for a failure.
const FAILOVER_AFTER_MIN: Span = Span(1000);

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
    /// Receive syslog into a log, which is added if it is missing; repeat for more. TLS uses --tls-cert
    #[arg(long, value_name = "udp|tcp|tls://ADDR/LOG")]
    syslog: Vec<String>,
    /// hbase://HOST:PORT[,HOST:PORT]...[/TABLE_PREFIX] [default for `serve`: embedded]
    #[arg(long, value_name = "ADDRESS")]
    store: Option<String>,
    /// On HBase, how long the other masters wait for this one before they take over its agents [default: 30s]
    #[arg(long, value_name = "SPAN")]
    failover_after: Option<Span>,
    /// The most that the data folder may take; the largest logs lose their oldest data
    #[arg(long, value_name = "SIZE")]
    max_disk: Option<Size>,
    /// Do not ask on a terminal before a lower --max-disk deletes stored lines
    #[arg(long, short)]
    #[serde(skip)]
    yes: bool,
    /// First make the embedded store's events.db anew from its segment files, if it is lost or damaged
    #[arg(long)]
    #[serde(skip)]
    rebuild_index: bool,
    /// The most memory that all queries and tails together may hold [default: 512MB]
    #[arg(long, value_name = "SIZE")]
    read_memory: Option<Size>,
    /// Do not print the link that holds the owner's token, for when output goes to a log
    #[arg(long, env = "LOGWEIR_NO_LINK", value_parser = clap::builder::BoolishValueParser::new())]
    no_link: bool,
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
    /// Take their groups from this header, with commas between them
    #[arg(long, value_name = "HEADER")]
    proxy_groups_header: Option<String>,
    /// Let people sign in through this OpenID Connect provider
    #[arg(long, value_name = "URL")]
    oidc_issuer: Option<String>,
    /// What the provider calls logweir
    #[arg(long, value_name = "ID")]
    oidc_client_id: Option<String>,
    /// A file with that client's secret
    #[arg(long, value_name = "FILE")]
    oidc_secret_file: Option<PathBuf>,
    /// Ask for these scopes [default: profile, email, groups and offline_access, if the provider lists them]
    #[arg(long, value_name = "SCOPE", value_delimiter = ',')]
    oidc_scopes: Vec<String>,
    /// The claim that lists a person's groups [default: groups]
    #[arg(long, value_name = "CLAIM")]
    oidc_groups_claim: Option<String>,
    /// How often a person's groups are asked for again [default: 5m]
    #[arg(long, value_name = "SPAN")]
    oidc_recheck: Option<Span>,
    /// Trust the provider's certificate by the authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    oidc_ca: Option<PathBuf>,
    /// A network of proxies to trust, such as 10.0.0.7/32; repeat for more
    #[arg(long, alias = "trusted-proxy", value_name = "NETWORK", value_delimiter = ',')]
    trusted_proxies: Vec<String>,
    /// Archive every log into this folder
    #[arg(long, value_name = "DIR")]
    archive_folder: Option<PathBuf>,
    /// day or month [default: day]
    #[arg(long, value_name = "PERIOD")]
    archive_every: Option<ArchiveEvery>,
    /// The page's address, for notifications and sign-in, such as https://logs.example.com [default: from --http]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    #[arg(skip)]
    smtp: Option<Smtp>,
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
    pub syslog: Vec<syslog::Address>,
    pub hbase: Option<Address>,
    pub failover_after: Span,
    pub max_disk: Option<Size>,
    pub yes: bool,
    pub rebuild_index: bool,
    pub no_link: bool,
    pub allow_plain_http: bool,
    /// Without the owner's token, which is in the data folder, or a way to save it.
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
    pub fn has_syslog(&self) -> bool {
        !self.syslog.is_empty()
    }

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
        if flags.rebuild_index && hbase.is_some() {
            bail!("--rebuild-index is for the embedded store; HBase has no events.db");
        }
        let tls = match (flags.tls_cert.or(file.tls_cert), flags.tls_key.or(file.tls_key)) {
            (Some(certificate), Some(key)) => Some((std::path::absolute(certificate)?, key)),
            (None, None) => None,
            _ => bail!("HTTPS needs both a certificate and its key; give --tls-cert and --tls-key"),
        };
        let proxies =
            if flags.trusted_proxies.is_empty() { file.trusted_proxies } else { flags.trusted_proxies };
        let read_memory = flags.read_memory.or(file.read_memory);
        if read_memory.is_some_and(|size| size < READ_MEMORY_MIN) {
            bail!("--read-memory is too small for ordinary queries; give at least {READ_MEMORY_MIN}");
        }
        let data = data.or(file.data).unwrap_or_else(logweir_client::default_data_folder);
        check_local_path("--data", &data)?;
        let web = logweir_web::Config {
            tls,
            proxy_header: flags.proxy_header.or(file.proxy_header),
            proxy_groups_header: flags.proxy_groups_header.or(file.proxy_groups_header),
            oidc: oidc::provider(oidc::Given {
                issuer: flags.oidc_issuer.or(file.oidc_issuer),
                client_id: flags.oidc_client_id.or(file.oidc_client_id),
                secret_file: flags.oidc_secret_file.or(file.oidc_secret_file),
                scopes: if flags.oidc_scopes.is_empty() { file.oidc_scopes } else { flags.oidc_scopes },
                groups_claim: flags.oidc_groups_claim.or(file.oidc_groups_claim),
                recheck: flags.oidc_recheck.or(file.oidc_recheck),
                ca: flags.oidc_ca.or(file.oidc_ca),
            })?,
            trusted_proxies: proxies.iter().map(network).collect::<Result<_>>()?,
            owner_token: String::new(),
            save_owner_token: Arc::new(|_| Err("this server has no data folder".into())),
            read_memory_bytes: read_memory.map_or(READ_MEMORY_BYTES_DEFAULT, |size| size.0 as usize),
            store_kind: if hbase.is_some() { "hbase" } else { "embedded" },
            api: true,
            archive_folder: flags.archive_folder.or(file.archive_folder),
            public_url: flags.public_url.or(file.public_url).unwrap_or_default().trim_end_matches('/').into(),
            sender: Sender::new(file.smtp.as_ref())?,
            archive_every: flags.archive_every.or(file.archive_every).unwrap_or_default(),
        };
        let syslog = if flags.syslog.is_empty() { file.syslog } else { flags.syslog };
        let settings = Settings {
            syslog: syslog.iter().map(|address| address.parse()).collect::<Result<_, _>>()?,
            data: std::path::absolute(data)?,
            http: flags.http.or(file.http).unwrap_or_else(|| "127.0.0.1:7040".into()),
            grpc: flags.grpc.or(file.grpc).unwrap_or_else(|| "127.0.0.1:7041".into()),
            advertise: flags.advertise.or(file.advertise),
            failover_after: flags.failover_after.or(file.failover_after).unwrap_or(FAILOVER_AFTER_DEFAULT),
            max_disk: flags.max_disk.or(file.max_disk),
            yes: flags.yes,
            rebuild_index: flags.rebuild_index,
            no_link: flags.no_link || file.no_link,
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
        if settings.failover_after < FAILOVER_AFTER_MIN {
            bail!(
                "--failover-after is so short that any pause would pass for a failure; give at least {FAILOVER_AFTER_MIN}"
            );
        }
        Ok(settings)
    }
}
