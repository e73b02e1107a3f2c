//! Which web server watches. It writes a record every second, and another takes over when that has stopped changing. Each
//! goes by its own steady clock, so their clocks need not agree.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::stored::{Record, Stored};
use crate::app::App;
use crate::error::Result;

const RENEW_EVERY: Duration = Duration::from_secs(1);
const VALID_FOR: Duration = Duration::from_secs(4);
const TAKE_AFTER: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Beat {
    holder: u32,
    number: u32,
}

impl Record for Beat {
    const KIND: &str = "lease";
}

#[derive(Default)]
pub struct Lease {
    renewed: Mutex<Option<Instant>>,
}

impl Lease {
    pub fn is_held(&self) -> bool {
        self.renewed.lock().is_some_and(|renewed| renewed.elapsed() < VALID_FOR)
    }

    /// Returns when the server stops. Without anything to watch, it leaves the store alone.
    pub fn contend(&self, app: &App) {
        let holder = fastrand::u32(..);
        let mut seen = (None, Instant::now());
        while !*app.stopping.borrow() {
            let view = app.catalog.view();
            if !view.alerts.is_empty() || !view.views.is_empty() {
                let began = Instant::now();
                match try_to_hold(app, holder, &mut seen) {
                    Ok(is_held) => *self.renewed.lock() = is_held.then_some(began),
                    Err(error) => tracing::debug!(%error, "cannot renew the lease on alerts"),
                }
            }
            std::thread::sleep(RENEW_EVERY);
        }
    }
}

fn try_to_hold(app: &App, holder: u32, seen: &mut (Option<Beat>, Instant)) -> Result<bool> {
    let mut stored = Stored::<Beat>::load(app, "alerts")?;
    if stored.value != seen.0 {
        *seen = (stored.value, Instant::now());
    }
    if stored.value.is_some_and(|beat| beat.holder != holder && seen.1.elapsed() < TAKE_AFTER) {
        return Ok(false);
    }
    stored.value = Some(Beat { holder, number: fastrand::u32(..) });
    stored.save(app).map(|()| true)
}
