//! What is kept of each alert, under its id.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use logweir_alerts::{Groups, Notification};
use logweir_api::alerts::Happening;
use logweir_model::now_ms;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::stored::{Record, Stored};
use crate::app::App;
use crate::error::Result;
use crate::timestamp;

const HAPPENINGS_MAX: usize = 200;
const DETAIL_CHARS_MAX: usize = 1000;
/// An alert in which nothing changes is written this often.
pub const WRITE_EVERY_MS: u64 = 60_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub groups: Groups,
    /// Why it was not judged at all.
    pub failure: Option<String>,
    pub doubt: Option<String>,
    pub is_learning: bool,
    pub is_slow: bool,
    pub is_overfull: bool,
    /// The channels that know of what fires.
    pub notified: Vec<String>,
    /// When the settings that it goes by were made.
    pub settings_ms: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub verdict: Verdict,
    /// The end of the last window that was judged, and its value.
    pub judged_ms: u64,
    pub value: Option<f64>,
    pub written_ms: u64,
    /// Those that its examples have had.
    pub masks: BTreeSet<String>,
    /// The oldest first.
    pub outbox: VecDeque<Letter>,
    /// For each channel that is failing, why.
    pub errors: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub notification: Notification,
    pub posted_ms: u64,
    /// Those that do not have it yet.
    pub channels: Vec<String>,
}

impl Record for State {
    const KIND: &str = "alert-state";
}

/// The newest first.
#[derive(Default, Serialize, Deserialize)]
pub struct History(VecDeque<Happening>);

impl Record for History {
    const KIND: &str = "alert-history";
}

pub fn history(app: &App, id: u32) -> Result<Vec<Happening>> {
    Ok(Stored::<History>::load(app, id)?.value.unwrap_or_default().0.into())
}

pub fn happening(what: &str, detail: &str) -> Happening {
    Happening {
        time: timestamp(now_ms()),
        what: what.into(),
        detail: detail.chars().take(DETAIL_CHARS_MAX).collect(),
        link: None,
    }
}

/// The watching server's copy of one alert's state, which its check and its deliveries share.
pub struct Slot {
    pub id: u32,
    stored: Mutex<Option<Stored<State>>>,
}

impl Slot {
    pub fn new(id: u32) -> Slot {
        Slot { id, stored: Mutex::default() }
    }

    /// It never waits: `None` if the state is not at hand.
    pub fn peek<T>(&self, look: impl FnOnce(&State) -> T) -> Option<T> {
        self.stored.try_lock()?.as_ref()?.value.as_ref().map(look)
    }

    /// `change` may add to the history, and says whether to write the state now. After a failure, the next call starts from
    /// what is stored.
    pub fn change(
        &self,
        app: &App,
        change: impl FnOnce(&mut State, &mut Vec<Happening>) -> bool,
    ) -> Result<()> {
        let mut held = self.stored.lock();
        let mut stored = held.take().map_or_else(|| Stored::load(app, self.id), Ok)?;
        let mut happenings = Vec::new();
        if change(stored.value.get_or_insert_default(), &mut happenings) {
            stored.save(app)?;
        }
        *held = Some(stored);
        if let Err(error) = self.add_to_history(app, happenings) {
            tracing::warn!(%error, "cannot keep an alert's history");
        }
        Ok(())
    }

    fn add_to_history(&self, app: &App, happenings: Vec<Happening>) -> Result<()> {
        if happenings.is_empty() {
            return Ok(());
        }
        let mut stored = Stored::<History>::load(app, self.id)?;
        let History(all) = stored.value.get_or_insert_default();
        happenings.into_iter().for_each(|happening| all.push_front(happening));
        all.truncate(HAPPENINGS_MAX);
        stored.save(app)
    }
}
