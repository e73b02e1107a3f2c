//! Starting and stopping a server. Whatever can be refused is refused before anything is written.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, bail};
use logweir_catalog::Catalog;
use logweir_cluster::{Cluster, Node, NodeConfig, syslog};
use logweir_model::MasterId;
use logweir_store::embedded::Age;
use logweir_store::{Store, embedded, hbase};
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use crate::data::{DataFolder, EMBEDDED_FOLDER, SERVER_FILE};
use crate::named_files::{NamedFiles, built_in_agent};
use crate::settings::Settings;
use crate::{comeback, disk_limit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Everything,
    Master,
    Web,
}

pub fn run(mode: Mode, settings: &Settings, named: &NamedFiles) -> Result<()> {
    if mode != Mode::Everything && settings.hbase.is_none() {
        bail!("`master` and `web` share HBase; give --store hbase://HOST:PORT, or run `logweir serve`");
    }
    settings.web.check()?;
    let store_name =
        settings.hbase.as_ref().map_or("embedded".into(), |address| format!("hbase/{}", address.prefix));
    if settings.rebuild_index && !settings.data.join(EMBEDDED_FOLDER).is_dir() {
        bail!("--rebuild-index: there is no embedded store in {}; check --data", settings.data.display());
    }
    let mut data = DataFolder::open(&settings.data, store_name)?;
    let http = listen(&settings.http, "--http", None)?;
    if !http.local_addr()?.ip().is_loopback() && settings.web.tls.is_none() && !settings.allow_plain_http {
        bail!(
            "plain HTTP on {} would send passwords and logs in the clear; give --tls-cert and --tls-key, or \
             --allow-plain-http",
            settings.http
        );
    }
    let grpc =
        (mode != Mode::Web).then(|| listen(&settings.grpc, "--grpc", data.identity.grpc_port)).transpose()?;
    // A web server may share its settings file with masters.
    let syslog = settings.syslog.iter().filter(|_| mode != Mode::Web).map(listen_for_syslog);
    let syslog = syslog.collect::<Result<Vec<_>>>()?;
    let remote_store = settings.hbase.as_ref().map(|address| open_hbase(address, &data.path)).transpose()?;

    logweir_agent::process::raise_file_limit();
    data.identity.hbase = settings.hbase.as_ref().map(ToString::to_string);
    data.identity.grpc_port =
        grpc.as_ref().map(TcpListener::local_addr).transpose()?.map(|address| address.port());
    let new_folders =
        Vec::from_iter(named.folders.iter().filter(|folder| !data.identity.allow.contains(folder)).cloned());
    data.identity.allow.extend(new_folders);
    if !named.journal.is_empty() {
        data.identity.journal = named.journal.clone();
    }
    data.save()?;
    data.withdraw();
    let age = if data.identity.master.is_some() { Age::Used } else { Age::MayBeNew };
    if settings.rebuild_index {
        crate::rebuild::rebuild_index(&data.path, &data.path.join(EMBEDDED_FOLDER))?;
    }
    let store = remote_store.map_or_else(|| embedded::open_as(&data.path.join(EMBEDDED_FOLDER), age), Ok)?;
    let catalog = Catalog::open(store.catalog.clone(), &data.path.join(Node::CATALOG_FILE))?;
    named.add_logs(&catalog)?;
    for listener in &syslog {
        catalog.ensure_log(&listener.address.log)?;
    }

    // Agents have a runtime of their own, so that no query can delay them. It has half the cores, since handing small
    // messages from thread to thread costs more than a thread saves, and storing them needs the other half.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let collecting = Builder::new_multi_thread().worker_threads(cores.div_ceil(2)).enable_all().build()?;
    let answering = Runtime::new()?;
    let fenced = Arc::<Notify>::default();
    let start = |grpc| start_node(settings, &mut data, &catalog, &store, grpc, &collecting, fenced.clone());
    let node = grpc.map(start).transpose()?;
    for (listener, node) in syslog.into_iter().zip(node.iter().cycle()) {
        let tls = settings.web.tls()?;
        if listener.address.transport == syslog::Transport::Tls && tls.is_none() {
            tracing::warn!("without --tls-cert, syslog's TLS has a certificate that senders cannot verify");
        }
        tracing::info!("receiving syslog at {} into the log {}", listener.address, listener.address.log);
        node.listen(listener, &logweir_agent::zone(), tls)?;
    }
    let secret =
        settings.hbase.as_ref().filter(|_| mode != Mode::Master).map(|_| data.identity.peer_secret.clone());
    let cluster = Cluster::new(catalog.clone(), node.clone(), secret, answering.handle().clone())?;
    let owner_token = data.identity.owner_token.clone();
    let data = Arc::new(Mutex::new(data));
    let shared = data.clone();
    let save_owner_token = Arc::new(move |token: &str| {
        shared.lock().replace_owner_token(token).map_err(|error| format!("{error:#}"))
    });
    let config = logweir_web::Config {
        owner_token,
        save_owner_token,
        api: mode != Mode::Master,
        ..settings.web.clone()
    };
    let must_start_again = Arc::<AtomicBool>::default();
    let outcome = answering.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let must_start_again = must_start_again.clone();
        let stop = async move {
            tokio::select! {
                biased;
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                () = fenced.notified() => must_start_again.store(true, Ordering::Relaxed),
            }
        };
        announce(mode, settings, &mut data.lock(), http.local_addr()?);
        logweir_web::serve(
            tokio::net::TcpListener::from_std(http)?,
            config,
            catalog,
            store.events,
            cluster,
            stop,
        )
        .await
    });
    data.lock().withdraw();
    node.inspect(|node| node.stop());
    [collecting, answering].into_iter().for_each(Runtime::shutdown_background);
    outcome?;
    if must_start_again.load(Ordering::Relaxed) { Err(comeback::start_again()) } else { Ok(()) }
}

/// With port 0, `last_port` is taken again if it is free.
fn listen(address: &str, flag: &str, last_port: Option<u16>) -> Result<TcpListener> {
    let again = address
        .strip_suffix(":0")
        .zip(last_port)
        .and_then(|(host, port)| TcpListener::bind(format!("{host}:{port}")).ok());
    let listener =
        again.map_or_else(|| TcpListener::bind(address), Ok).map_err(|error| match error.kind() {
            std::io::ErrorKind::AddrInUse => {
                anyhow!("{address} is in use; stop what listens there, or give another {flag}")
            }
            _ => anyhow!(
                "cannot listen on {address:?}: {error}; give {flag} an address of this machine, as HOST:PORT"
            ),
        })?;
    // A whole fleet connects at once after a restart.
    rustix::net::listen(&listener, 4096)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

fn listen_for_syslog(address: &syslog::Address) -> Result<syslog::Listener> {
    syslog::Listener::bind(address).map_err(|error| {
        let cure = match error.kind() {
            std::io::ErrorKind::AddrInUse => "stop what listens there, or give another port",
            std::io::ErrorKind::PermissionDenied => "give a port above 1023, or grant CAP_NET_BIND_SERVICE",
            _ => "give --syslog an address of this machine",
        };
        anyhow!("cannot listen for syslog on {address}: {error}; {cure}")
    })
}

/// A server that has run before starts while HBase is down.
fn open_hbase(address: &hbase::Address, data: &Path) -> Result<Store> {
    match hbase::connect(address) {
        Err(error @ logweir_store::Error::Unavailable(_)) if data.join(Node::CATALOG_FILE).exists() => {
            tracing::warn!(%error, "starting without HBase; logs wait in hourly files until it is back");
            Ok(hbase::open_lazily(address))
        }
        connected => Ok(connected?),
    }
}

fn start_node(
    settings: &Settings,
    data: &mut DataFolder,
    catalog: &Arc<Catalog>,
    store: &Store,
    grpc: TcpListener,
    runtime: &Runtime,
    fenced: Arc<Notify>,
) -> Result<Arc<Node>> {
    comeback::prepare(data, catalog)?;
    let id = data.identity.master.map_or_else(|| catalog.claim_id("master").map(MasterId), Ok)?;
    data.identity.master = Some(id);
    data.save()?;
    let local = grpc.local_addr()?;
    let own_address = if local.ip().is_unspecified() {
        format!("{}:{}", host_name(), local.port())
    } else {
        local.to_string()
    };
    let config = NodeConfig {
        id,
        data: data.path.clone(),
        address: settings.advertise.clone().unwrap_or(own_address),
        disk_bytes_max: settings.max_disk.map(|size| size.0),
        embedded: settings.hbase.is_none().then(|| data.path.join(EMBEDDED_FOLDER)),
        failover_after: settings.failover_after.duration(),
        fenced,
    };
    if config.disk_bytes_max.is_some_and(|new| data.identity.max_disk.is_none_or(|old| new < old)) {
        disk_limit::confirm(&config, &*store.events, &catalog.view(), !settings.yes)?;
    }
    let with_old_limit = data.identity.clone();
    data.identity.max_disk = config.disk_bytes_max;
    // A full disk must not keep out the limit that would free it.
    if data.save().is_err() {
        data.identity = with_old_limit;
    }
    let node = Node::start(config, catalog.clone(), store.events.clone())?;
    comeback::finish(data, &node)?;
    let _entered = runtime.enter();
    tokio::spawn(node.clone().serve(tokio::net::TcpListener::from_std(grpc)?));
    if !data.identity.allow.is_empty() || !data.identity.journal.is_empty() {
        let agent = built_in_agent(data, catalog, &node, reachable(local).to_string())?;
        tokio::spawn(async {
            let Err(error) = logweir_agent::run(agent).await;
            tracing::error!("the files named to `serve` are not being collected: {error:#}");
        });
        node.await_agent(crate::named_files::AGENT);
    }
    Ok(node)
}

fn announce(mode: Mode, settings: &Settings, data: &mut DataFolder, http: SocketAddr) {
    let certificate = settings.web.tls.as_ref().map(|(certificate, _)| certificate.as_path());
    let url = match certificate {
        Some(certificate) => format!("https://{}", certified_address(certificate, settings, reachable(http))),
        None => format!("http://{}", reachable(http)),
    };
    // On a full disk the server must still answer searches.
    if let Err(error) = data.announce(&url, certificate).context("cannot write server.json") {
        tracing::warn!("{error:#}; commands need LOGWEIR_URL and LOGWEIR_TOKEN");
    }
    let message = match mode {
        Mode::Master => format!("logweir is collecting. Its health and metrics are at {url}"),
        _ if settings.no_link => format!(
            "logweir is ready at {url}\nThe owner's token is in {}; `logweir users add` gives a person a password.",
            data.path.join(SERVER_FILE).display()
        ),
        _ => format!("logweir is ready. This link signs you in:\n{url}/#token={}", data.identity.owner_token),
    };
    // Nobody may be reading.
    let _ = writeln!(std::io::stdout(), "{message}");
}

fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// How this machine reaches one of its own listeners.
fn reachable(listening: SocketAddr) -> SocketAddr {
    match listening.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, listening.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, listening.port()).into(),
        _ => listening,
    }
}

/// The address under a name that the certificate has, if one is known.
fn certified_address(certificate: &Path, settings: &Settings, address: SocketAddr) -> String {
    let is_certified = |host: &String| {
        let check = || {
            let certificate = CertificateDer::from_pem_file(certificate).ok()?;
            let parsed = rustls::server::ParsedCertificate::try_from(&certificate).ok()?;
            rustls::client::verify_server_name(&parsed, &ServerName::try_from(host.as_str()).ok()?).ok()
        };
        check().is_some()
    };
    let given = settings
        .advertise
        .iter()
        .chain([&settings.http])
        .filter_map(|address| Some(address.rsplit_once(':')?.0.into()));
    let mut hosts = given.chain([host_name(), "localhost".into()]);
    hosts.find(is_certified).map_or(address.to_string(), |host| format!("{host}:{}", address.port()))
}
