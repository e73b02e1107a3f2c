//! The ways in which a master on HBase can fail.

use std::fs;

use crate::{Link, Proxy, Server, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Killed,
    Frozen,
    /// Its requests wait, and are delivered when it heals.
    CutFromHbase,
    CutFromAgents,
    /// A new master with an empty folder takes its address.
    LostWithDisk,
}

impl Fault {
    pub const ALL: [Fault; 5] =
        [Fault::Killed, Fault::Frozen, Fault::CutFromHbase, Fault::CutFromAgents, Fault::LostWithDisk];
}

/// The two links of a master, each through a proxy.
pub struct Links {
    pub to_hbase: Proxy,
    /// Its address is the master's name.
    pub to_master: Proxy,
}

impl Links {
    /// A master that has not been started, and its links. `failover_after` is a span.
    pub fn with_master(store: &Store, failover_after: &str) -> (Server, Links) {
        let Store::Hbase(address) = store else { panic!("only masters on HBase fail over") };
        let (gateway, prefix) =
            address.trim_start_matches("hbase://").split_once('/').expect("it has a prefix");
        let to_hbase = Proxy::to(gateway);
        let master = Server::new("master", &Store::Hbase(format!("hbase://{}/{prefix}", to_hbase.address)));
        let to_master = Proxy::to(&master.grpc_address);
        let options = format!("--advertise {} --failover-after {failover_after}", to_master.address);
        (master.options(&options), Links { to_hbase, to_master })
    }

    pub fn inflict(&self, master: &mut Server, fault: Fault) {
        match fault {
            Fault::Killed => master.kill(),
            Fault::Frozen => master.process().freeze(),
            Fault::CutFromHbase => self.to_hbase.set(Link::Stalled),
            Fault::CutFromAgents => self.to_master.set(Link::Stalled),
            Fault::LostWithDisk => {
                master.kill();
                fs::remove_dir_all(&master.data).unwrap();
            }
        }
    }

    pub fn heal(&self, master: &mut Server, fault: Fault) {
        match fault {
            Fault::Killed | Fault::LostWithDisk => master.start(),
            Fault::Frozen => master.process().thaw(),
            Fault::CutFromHbase => self.to_hbase.set(Link::Open),
            Fault::CutFromAgents => self.to_master.set(Link::Open),
        }
    }
}
