//! Progress of long work, drawn on standard error only if that is a terminal, and erased when dropped.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::inert;

const REDRAW_INTERVAL: Duration = Duration::from_millis(120);

/// For work of unknown size.
pub fn waiting(message: &str) -> ProgressBar {
    start("{spinner} {msg} {elapsed}", message, None)
}

pub fn bytes(message: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}",
        None => "{spinner} {msg} {decimal_bytes} {decimal_bytes_per_sec}",
    };
    start(template, message, total)
}

fn start(template: &str, message: &str, total: Option<u64>) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let bar = total
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
        .with_message(inert(message).into_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(REDRAW_INTERVAL);
    bar
}
