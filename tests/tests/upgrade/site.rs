//! A server and an agent that start as the old version.

use std::sync::LazyLock;

use logweir_tests::{Agent, Binaries, Server, Store, wait_until};

pub static OLD: LazyLock<Binaries> = LazyLock::new(|| Binaries::last_release(false));

/// A store, and the layout of the logs in it.
pub struct Backend {
    pub store: Store,
    layout: &'static str,
}

impl Backend {
    pub fn embedded() -> Backend {
        // The embedded store ignores the layout.
        Backend { store: Store::Embedded, layout: "lines" }
    }

    /// Without an HBase, it says that the test is skipped.
    pub fn hbase(layout: &'static str) -> Option<Backend> {
        Store::hbase().map(|store| Backend { store, layout })
    }
}

/// Client commands on `server` are of the server's own version.
pub struct Site {
    pub agent: Agent,
    pub server: Server,
    pub layout: &'static str,
}

impl Site {
    pub fn old(backend: &Backend) -> Site {
        let mut server = Server::new("serve", &backend.store);
        server.set_binaries(&OLD);
        server.start();
        let mut agent = Agent::new("web1", &server.invite());
        agent.binaries = OLD.clone();
        Site { agent: agent.connected(&server), server, layout: backend.layout }
    }

    /// `glob` is within the agent's folder of logs.
    pub fn add_log(&self, log: &str, glob: &str, options: &str) {
        let path = self.agent.path(glob);
        self.server.run(&format!("logs add {log} --path '{path}' --layout {} {options}", self.layout));
    }

    #[track_caller]
    pub fn settle(&self) {
        self.agent.wait_connected(&self.server);
        self.server.settle();
    }

    /// Holds the old agent still while `rotate` runs. If it looks in the middle of a rotation that copies and compresses,
    /// it now and then stores a generation twice, and nothing that comes after it can take that back.
    pub fn unwatched(&self, rotate: impl FnOnce()) {
        self.agent.process().frozen(rotate);
    }

    /// Returns when the master knows, so that the old session cannot be taken for a new one.
    pub fn stop_agent(&mut self) {
        self.agent.stop();
        wait_until("the master to miss the agent", || !self.server.is_connected(&self.agent.name));
    }

    /// Stops the old server cleanly if it runs, and starts this version on its data.
    pub fn upgrade_server(&mut self) {
        if self.server.process_mut().exited().is_none() {
            self.server.stop();
        }
        self.server.set_binaries(&Binaries::current());
        self.server.start();
    }

    /// Starts this version on the state of the old agent, which has been stopped.
    pub fn upgrade_agent(&mut self) {
        assert!(self.agent.process_mut().exited().is_some(), "stop the old agent first");
        self.agent.binaries = Binaries::current();
        self.agent.start();
    }

    /// Upgrades both. `meanwhile` acts while no agent runs.
    pub fn upgrade(&mut self, meanwhile: impl FnOnce()) {
        self.stop_agent();
        meanwhile();
        self.upgrade_server();
        self.upgrade_agent();
        self.settle();
    }
}
