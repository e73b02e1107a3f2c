//! Named steps at which a test can make a process crash or an operation fail.
//!
//! In a debug build, `LOGWEIR_FAULT=STEP:N:ACTION[,...]` acts the Nth time that STEP is reached. `crash` kills
//! the process at once, and `fail` gives an I/O error. A release build has none of this.

use std::io;

/// Marks a step. It returns an error only when a test asks for one.
#[inline]
pub fn point(step: &str) -> io::Result<()> {
    if cfg!(debug_assertions) { reach(step) } else { Ok(()) }
}

fn reach(step: &str) -> io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicI64, Ordering};

    static FAULTS: LazyLock<Vec<(String, AtomicI64, bool)>> = LazyLock::new(|| {
        let parse = |fault: &str| match *fault.split(':').collect::<Vec<_>>() {
            [step, count, action] => {
                Some((step.into(), AtomicI64::new(count.parse().ok()?), action == "crash"))
            }
            _ => None,
        };
        std::env::var("LOGWEIR_FAULT").unwrap_or_default().split(',').filter_map(parse).collect()
    });
    for (name, countdown, crash) in FAULTS.iter() {
        if name == step && countdown.fetch_sub(1, Ordering::Relaxed) == 1 {
            eprintln!("injected fault at {step}");
            if *crash {
                std::process::abort();
            }
            return Err(io::Error::other(format!("injected fault at {step}")));
        }
    }
    Ok(())
}
