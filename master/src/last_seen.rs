//! When each agent was last connected, kept across restarts.
//!
//! The file is JSON: `{"version": 1, "agents": {NAME: MILLISECONDS}}`. It serves only for showing, so one that cannot be
//! read or written is no failure.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use logweir_model::{now_ms, write_durably};
use serde::{Deserialize, Serialize};

use crate::Master;

const VERSION: u32 = 1;
/// It is written this soon after an agent comes or goes, and this often while any is connected.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const WRITE_EVERY: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    agents: BTreeMap<String, u64>,
}

pub(crate) fn load(path: &Path) -> BTreeMap<String, u64> {
    let saved = std::fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<Saved>(&bytes).ok());
    saved.filter(|saved| saved.version == VERSION).map(|saved| saved.agents).unwrap_or_default()
}

impl Master {
    pub(crate) fn keep_last_seen(&self) -> ! {
        let (mut saved, mut saved_at) = (Default::default(), Instant::now());
        loop {
            thread::sleep(LOOK_EVERY);
            let names = BTreeSet::from_iter(self.sessions().iter().map(|session| session.name.clone()));
            // This shows an agent that came and went between two looks.
            let last_left_ms = self.agent_histories.lock().values().map(|history| history.left_ms).max();
            let is_old = !names.is_empty() && saved_at.elapsed() >= WRITE_EVERY;
            let present = (names, last_left_ms);
            if present != saved || is_old {
                self.save_last_seen();
                (saved, saved_at) = (present, Instant::now());
            }
        }
    }

    pub(crate) fn save_last_seen(&self) {
        let view = self.catalog.view();
        let connected = self.sessions();
        // Held until the file is written, so that two writers cannot cross.
        let _writing = self.writing_last_seen.lock();
        let mut agents = BTreeMap::from_iter(
            self.agent_histories.lock().iter().map(|(name, history)| (name.clone(), history.left_ms)),
        );
        agents.extend(connected.iter().map(|session| (session.name.clone(), now_ms())));
        agents.retain(|name, _| view.agents.contains_key(name));
        if agents.is_empty() {
            return;
        }
        let bytes = serde_json::to_vec(&Saved { version: VERSION, agents }).expect("it serialises");
        if let Err(error) = write_durably(&self.config.last_seen_file, &bytes) {
            tracing::debug!(%error, "cannot record when agents were last seen");
        }
    }
}
