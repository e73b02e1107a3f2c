//! The HBase of `deploy/hbase/local`: its shell, more gateways, and a client that shares no code with logweir's.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hbase_thrift::hbase::{HbaseSyncClient, THbaseSyncClient};
use logweir_store::Store;
use logweir_store::hbase::{self, Address};
use thrift::protocol::{TBinaryInputProtocol, TBinaryOutputProtocol};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/hbase/local");
/// The tables that tests share. Each test keeps to lanes and records of its own.
pub const EVENTS_TABLE: &str = "store_test_30d";
pub const PARTS_TABLE: &str = "store_test_parts";

pub struct Local(PathBuf);

/// Tests share two cores with HBase, so only those about time-outs have a short one.
fn address(url: &str) -> Address {
    Address { prefix: "store_test".into(), timeout: Duration::from_secs(120), ..url.trim().parse().unwrap() }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl Local {
    pub fn find() -> Option<Local> {
        let folder = std::env::var_os("LOGWEIR_TEST_HBASE").filter(|folder| !folder.is_empty());
        if folder.is_none() {
            // Not `eprintln!`, which the test harness hides.
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            writeln!(std::io::stderr(), "skipping {test}: LOGWEIR_TEST_HBASE names no running HBase").ok();
        }
        folder.map(|folder| Local(folder.into()))
    }

    pub fn address(&self) -> Address {
        address(&std::fs::read_to_string(self.0.join("url")).expect("run deploy/hbase/local start first"))
    }

    pub fn store(&self) -> Store {
        hbase::connect(&self.address()).unwrap()
    }

    /// What the real shell prints for these commands. It stops at the first that fails.
    pub fn shell(&self, commands: &str) -> String {
        let mut command = Command::new(SCRIPT);
        command.arg("shell").arg(&self.0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut shell = command.spawn().unwrap();
        writeln!(shell.stdin.take().unwrap(), "{commands}").unwrap();
        let output = shell.wait_with_output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && !text.contains("ERROR"), "{text}");
        text
    }

    /// Use it at once: it does not connect again, and a gateway hangs up on one that was idle for a minute.
    pub fn client(&self) -> impl THbaseSyncClient + use<> {
        let socket = TcpStream::connect(&self.address().gateways[0]).unwrap();
        let input = TBinaryInputProtocol::new(BufReader::new(socket.try_clone().unwrap()), true);
        HbaseSyncClient::new(input, TBinaryOutputProtocol::new(BufWriter::new(socket), true))
    }

    /// The keys of the rows in `from..to` that have this column or family.
    pub fn rows(&self, table: &str, column: &str, from: &[u8], to: &[u8]) -> Vec<String> {
        let (mut client, columns) = (self.client(), vec![column.into()]);
        let scanner = client
            .scanner_open_with_stop(table.into(), from.into(), to.into(), columns, BTreeMap::new())
            .unwrap();
        let rows = client.scanner_get_list(scanner, 100_000).unwrap();
        client.scanner_close(scanner).unwrap();
        rows.into_iter().map(|row| String::from_utf8(row.row.unwrap()).unwrap()).collect()
    }

    /// Tables for one test alone.
    pub fn own_tables(&self) -> OwnTables<'_> {
        OwnTables {
            local: self,
            address: Address { prefix: format!("own{:08x}", fastrand::u32(..)), ..self.address() },
        }
    }

    /// Starts another gateway. `options` are those of `LOGWEIR_HBASE_GATEWAY`, each after a comma.
    pub fn gateway(&self, options: &str) -> Gateway {
        let name = format!("test{:08x}", fastrand::u32(..));
        let mut command = Command::new(SCRIPT);
        command.arg("start").arg(&self.0).env("LOGWEIR_HBASE_GATEWAY", format!("{name}{options}"));
        let output = command.stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success());
        let url = String::from_utf8(output.stdout).unwrap();
        Gateway { address: address(url.lines().last().unwrap()), folder: self.0.clone(), name }
    }
}

pub struct OwnTables<'a> {
    local: &'a Local,
    pub address: Address,
}

impl Drop for OwnTables<'_> {
    fn drop(&mut self) {
        let mut client = self.local.client();
        for (table, enabled) in client.get_table_names_with_is_table_enabled().unwrap() {
            if table.starts_with(self.address.prefix.as_bytes()) {
                if enabled {
                    client.disable_table(table.clone()).unwrap();
                }
                client.delete_table(table).unwrap();
            }
        }
    }
}

/// Dropping it kills it.
pub struct Gateway {
    pub address: Address,
    folder: PathBuf,
    name: String,
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let Gateway { folder, name, .. } = self;
        let pid = std::fs::read_to_string(folder.join(format!("thrift-{name}.pid"))).unwrap();
        assert!(Command::new("bash").args(["-c", "kill -KILL $0", pid.trim()]).status().unwrap().success());
        for file in ["pid", "port", "log"].map(|kind| format!("thrift-{name}.{kind}")) {
            std::fs::remove_file(folder.join(file)).unwrap();
        }
        std::fs::remove_file(folder.join(format!("url-{name}"))).unwrap();
    }
}
