//! The processes that a storm falls on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use logweir_tests::{Agent, Process, Server, Store, wait_until};

use super::plan::Victim;

pub struct Site {
    /// One for each master.
    pub agents: Vec<Agent>,
    masters: Vec<Server>,
    /// None if the one master is a `serve`.
    webs: Vec<Server>,
}

impl Site {
    pub fn start(store: &Store, masters: usize) -> Result<Site> {
        let start = |role, count| (0..count).map(|_| Server::new(role, store).started()).collect();
        let (masters, webs) = match masters {
            1 => (start("serve", 1), Vec::new()),
            _ => (start("master", masters), start("web", masters)),
        };
        let mut site = Site { agents: Vec::new(), masters, webs };
        for number in 0..site.masters.len() {
            let name = site.master_name(number)?;
            let front = &site.fronts()[number];
            let invite = front.run(&format!("agents invite --master {name}"));
            let agent = Agent::new(&format!("agent{number}"), invite.trim()).connected(front);
            site.agents.push(agent);
        }
        Ok(site)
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
            wait_until("every master to be up", || {
                front.status("master").iter().all(|row| row["up"] == true)
            });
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
        let address = &self.masters[number].grpc_address;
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
