//! A log that is written slowly, against the same lines as a backlog.

use std::time::{Duration, Instant};

use anyhow::Result;
use logweir_bench::generate::{Generator, Kind};
use logweir_tests::{Agent, Binaries, Server, Store, append};

use super::cost::Stored;
use crate::collect::{LOG, check_download, count_in_status, finish_and_merge, settle};
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};

const LINES_PER_SECOND: f64 = 20.0;

pub fn run(span: Duration) -> Result<()> {
    let mut server = Server::serve(&Store::Embedded);
    let mut agent = Agent::new("web1", &server.invite()).connected(&server);
    let file = agent.path("slow.log");
    append(&file, "");
    server.run(&format!("logs add {LOG} --path {file}"));
    let mut generator = Generator::new(Kind::Access, 1);
    let mut random = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    let mut due = Duration::ZERO;
    while due < span {
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        let mut line = Vec::new();
        generator.write_event(&mut line);
        append(&file, line);
        // Real lines come at random, and each one's time of arrival is stored.
        due += Duration::from_secs_f64(-(1.0 - random.f64()).ln() / LINES_PER_SECOND);
    }
    settle(&server)?;
    agent.stop();
    finish_and_merge(&mut server);
    check_download(&server, file.as_ref())?;
    let slow_bytes = count_in_status(&server, LOG, "stored_bytes")?;
    let backlog = Stored::new(file.as_ref(), &[], &Binaries::current())?;
    let backlog_bytes = count_in_status(&backlog.server, LOG, "stored_bytes")?;

    figures(&format!(
        "{} access lines at {LINES_PER_SECOND} a second",
        count_in_status(&server, LOG, "events")?
    ));
    fact("Stored bytes, once merged", Figure::new(slow_bytes as f64, ""));
    row(
        "Against the same lines as a backlog",
        Figure::times(slow_bytes as f64 / backlog_bytes as f64),
        AtMost(1.1),
    );
    Ok(())
}
