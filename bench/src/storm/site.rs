//! The processes that a storm falls on.

use std::fs;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use logweir_tests::{Agent, Cli, Fault, Links, Process, Server, Store, append, wait_until};

use super::plan::Victim;

const FAILOVER_AFTER: Duration = Duration::from_secs(3);
const PROBE_FILE: &str = "probe.txt";

/// A master's fault, and the wait for a line that was written after it began.
struct Outage {
    master: usize,
    fault: Fault,
    probe: JoinHandle<Duration>,
}

pub struct Site {
    /// One for each master.
    pub agents: Vec<Agent>,
    masters: Vec<Server>,
    /// None if the one master is a `serve`.
    webs: Vec<Server>,
    /// Of masters that are to fail over.
    links: Vec<Links>,
    outage: Option<Outage>,
    probes: usize,
}

impl Site {
    pub fn start(store: &Store, masters: usize) -> Result<Site> {
        let start = |role, count| (0..count).map(|_| Server::new(role, store).started()).collect();
        let fallible = |_| {
            let (master, links) = Links::with_master(store, &format!("{}s", FAILOVER_AFTER.as_secs()));
            (master.started(), links)
        };
        let ((masters, links), webs) = match masters {
            1 => ((start("serve", 1), Vec::new()), Vec::new()),
            2 => ((start("master", 2), Vec::new()), start("web", 2)),
            _ => ((0..masters).map(fallible).unzip(), start("web", 2)),
        };
        let mut site = Site { agents: Vec::new(), masters, webs, links, outage: None, probes: 0 };
        for number in 0..site.masters.len() {
            let name = site.master_name(number)?;
            let front = &site.fronts()[number % site.fronts().len()];
            let invite = front.run(&format!("agents invite --master {name}"));
            let agent = Agent::new(&format!("agent{number}"), invite.trim()).connected(front);
            site.agents.push(agent);
        }
        if site.fails_over() {
            let paths = Vec::from_iter(site.agents.iter().map(|agent| agent.path(PROBE_FILE)));
            site.fronts()[0].run(&format!("logs add probes --path {}", paths.join(" ")));
        }
        Ok(site)
    }

    pub fn fails_over(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn fail_master_of(&mut self, agent: usize, fault: Fault) -> Result<()> {
        let (agent, web) = (&self.agents[agent], &self.webs[0]);
        agent.wait_connected(web);
        let row =
            web.json("agents list").into_iter().find(|row| row["name"] == *agent.name).context("no agent")?;
        let master = self
            .links
            .iter()
            .position(|links| row["master"] == *links.to_master.address)
            .context("no master")?;
        self.links[master].inflict(&mut self.masters[master], fault);
        let (start, cli, word) = (Instant::now(), Cli::new(&web.data), format!("probe{}", self.probes));
        self.probes += 1;
        append(agent.path(PROBE_FILE), format!("{word}\n"));
        let probe = thread::spawn(move || {
            wait_until("collection to go on", || {
                cli.attempt(&format!("search probes {word}")).text().contains(&word)
            });
            start.elapsed()
        });
        self.outage = Some(Outage { master, fault, probe });
        Ok(())
    }

    /// Gives how long after the time-out a new line of the agent's was searchable.
    pub fn heal(&mut self) -> Result<Duration> {
        let Outage { master, fault, probe } = self.outage.take().context("no master has failed")?;
        let waited = probe.join().ok().context("collection did not go on")?;
        if fault == Fault::LostWithDisk {
            self.webs[0].run(&format!("masters remove {}", self.links[master].to_master.address));
        }
        self.links[master].heal(&mut self.masters[master], fault);
        self.await_masters(&self.webs[0]);
        Ok(waited.saturating_sub(FAILOVER_AFTER))
    }

    fn await_masters(&self, front: &Cli) {
        wait_until("every master to be up", || {
            let rows = front.status("master");
            rows.len() == self.masters.len() && rows.iter().all(|row| row["up"] == true)
        });
    }

    /// The servers that answer queries.
    pub fn fronts(&self) -> &[Server] {
        if self.webs.is_empty() { &self.masters } else { &self.webs }
    }

    pub fn kill(&mut self, victim: Victim) -> Result<()> {
        let process = self.process(victim);
        ensure!(process.exited().is_none(), "{victim:?} ended by itself");
        process.kill();
        Ok(())
    }

    pub fn restart(&mut self, victim: Victim) {
        match victim {
            Victim::Agent(number) => self.agents[number].start(),
            Victim::Master(number) => self.masters[number].start(),
            Victim::Web(number) => self.webs[number].start(),
        }
    }

    pub fn move_first_agent(&self) -> Result<()> {
        self.fronts()[0].run(&format!("agents move {} --to {}", self.agents[0].name, self.master_name(1)?));
        Ok(())
    }

    /// Waits until all that is in the files is searchable.
    pub fn settle(&self) {
        for front in self.fronts() {
            self.await_masters(front);
            self.agents.iter().for_each(|agent| agent.wait_connected(front));
            front.settle();
        }
    }

    /// Waits until the moved agent is with its new master.
    pub fn await_move(&self) -> Result<()> {
        let agent = &self.agents[0].name;
        let master = self.master_name(1)?;
        wait_until("the agent to move", || {
            self.fronts()[0]
                .json("agents list")
                .iter()
                .any(|row| row["name"] == **agent && row["master"] == master)
        });
        Ok(())
    }

    /// Ends every process, and moves its folder and its output below `folder`.
    pub fn keep(mut self, folder: &Path) -> Result<()> {
        for agent in &mut self.agents {
            agent.kill();
            fs::rename(agent.state.parent().context("no folder")?, folder.join(&agent.name))?;
        }
        for (number, server) in self.masters.iter_mut().chain(&mut self.webs).enumerate() {
            server.kill();
            fs::rename(server.path(""), folder.join(format!("server{number}")))?;
        }
        Ok(())
    }

    fn master_name(&self, number: usize) -> Result<String> {
        let address = self
            .links
            .get(number)
            .map_or(&self.masters[number].grpc_address, |links| &links.to_master.address);
        let row = self.fronts()[0].status("master").into_iter().find(|row| row["address"] == **address);
        row.and_then(|row| row["name"].as_str().map(String::from))
            .with_context(|| format!("no master at {address}"))
    }

    fn process(&mut self, victim: Victim) -> &mut Process {
        match victim {
            Victim::Agent(number) => self.agents[number].process_mut(),
            Victim::Master(number) => self.masters[number].process_mut(),
            Victim::Web(number) => self.webs[number].process_mut(),
        }
    }
}
