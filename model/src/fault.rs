//! Named steps at which a test can make a process crash or an operation fail. A release build has none of this.
//!
//! In a debug build, `LOGWEIR_FAULT=STEP:N:ACTION[,...]` acts the Nth time that STEP is reached. `fail` gives an
//! I/O error, `panic` panics, `hang` stops the thread for good, `crash` kills the process at once, and `outage` first drops what
//! is not synced. The milliseconds in the file named by `LOGWEIR_CLOCK_FILE` are added to the clock.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{LazyLock, OnceLock};

static OUTAGE: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

/// Marks a step. It returns an error only when a test asks for one.
#[inline]
pub fn point(step: &str) -> io::Result<()> {
    if cfg!(debug_assertions) { reach(step) } else { Ok(()) }
}

/// Says what an `outage` does before it kills the process.
pub fn on_outage(lose_unsynced: impl Fn() + Send + Sync + 'static) {
    OUTAGE.get_or_init(|| Box::new(lose_unsynced));
}

pub(crate) fn clock_step_ms() -> i64 {
    static FILE: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os("LOGWEIR_CLOCK_FILE").map(PathBuf::from));
    let read = || std::fs::read_to_string(FILE.as_ref()?).ok()?.trim().parse().ok();
    if cfg!(debug_assertions) { read().unwrap_or(0) } else { 0 }
}

fn reach(step: &str) -> io::Result<()> {
    static FAULTS: LazyLock<Vec<(String, AtomicI64, String)>> = LazyLock::new(|| {
        let parse = |fault: &str| match *fault.split(':').collect::<Vec<_>>() {
            [step, count, action] => Some((step.into(), AtomicI64::new(count.parse().ok()?), action.into())),
            _ => None,
        };
        std::env::var("LOGWEIR_FAULT").unwrap_or_default().split(',').filter_map(parse).collect()
    });
    for (name, countdown, action) in FAULTS.iter() {
        if name == step && countdown.fetch_sub(1, Ordering::Relaxed) == 1 {
            eprintln!("injected fault at {step}");
            match (action.as_str(), OUTAGE.get()) {
                ("fail", _) => return Err(io::Error::other(format!("injected fault at {step}"))),
                ("panic", _) => panic!("injected panic at {step}"),
                ("hang", _) => loop {
                    std::thread::park();
                },
                ("outage", Some(lose_unsynced)) => lose_unsynced(),
                _ => {}
            }
            std::process::abort();
        }
    }
    Ok(())
}
