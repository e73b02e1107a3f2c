//! `logweir tail`. With `-f` it outlives broken connections and restarts, by asking again from its cursor.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{TAIL, TailRequest};

use super::answer::{self, Line};
use super::event::EventStyle;
use super::scope::{Range, Selection, Times, View, page, print_link};
use super::supply::{self, Told};
use crate::api::{Api, Call, Failure};
use crate::output::{Output, ensure_read};
use crate::server::Server;

/// A live server speaks every 5 seconds, so the connection is dead.
const SILENCE_MAX: Duration = Duration::from_secs(30);
const PAUSE_MIN: Duration = Duration::from_millis(100);
const PAUSE_MAX: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub struct Tail {
    #[command(flatten)]
    selection: Selection,
    /// How many events to start with [default: 10, or with --since all]
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<usize>,
    /// Only events from this time on: a time of day, a date, both, or an age such as 15m
    #[arg(long, value_name = "T")]
    since: Option<String>,
    /// The zone of a time written without one, such as Europe/Paris [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Keep printing events as they arrive
    #[arg(short, short_alias = 'F', long)]
    follow: bool,
    /// Print everything after this cursor, from an event in --json
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    #[command(flatten)]
    style: EventStyle,
    #[command(flatten)]
    view: View,
}

/// How far a tail has come, and how it is doing.
#[derive(Debug, Default)]
struct Progress {
    cursor: Option<String>,
    /// The server has answered at least once, so its address is right.
    reached: bool,
    /// The events from before the start have all come.
    is_live: bool,
    /// The last pause, while the connection is lost.
    pause: Option<Duration>,
    told: Told,
}

impl Progress {
    /// Prints a line, and moves the cursor past it.
    fn pass(&mut self, line: Line<'_>, style: &EventStyle, out: &mut Output) -> Result<()> {
        if self.has_recovered() {
            out.notice("reconnected")?;
        }
        match line {
            Line::Item(json) => {
                (*style.print(json, out)?.cursor).clone_into(self.cursor.get_or_insert_default())
            }
            Line::Live(live) => {
                self.cursor = Some(live.cursor);
                self.is_live = true;
                ensure_read()?;
            }
        }
        Ok(())
    }

    /// Notes that the server has answered. True if that is the first time since the connection was lost.
    fn has_recovered(&mut self) -> bool {
        self.reached = true;
        self.pause.take().is_some()
    }

    /// How long to wait before asking again, if that could help.
    fn pause_after(&mut self, error: &anyhow::Error) -> Option<Duration> {
        self.pause = (self.reached && Failure::is_transient(error))
            .then(|| self.pause.map_or(PAUSE_MIN, |pause| PAUSE_MAX.min(pause * 2)));
        self.pause
    }
}

impl Tail {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        if self.view.link {
            return print_link(&self.selection.add_to(page("tail")), data, out);
        }
        if self.follow {
            return self.follow(data, out);
        }
        let call = Call::to(&TAIL).parameters(&self.request(&self.start()));
        let end =
            answer::fetch(&Api::find(data)?, call, out, |json, out| self.style.print(json, out).map(drop))?;
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }

    fn start(&self) -> Progress {
        Progress { cursor: self.after.clone(), ..Progress::default() }
    }

    fn request(&self, progress: &Progress) -> TailRequest {
        // An age would mean a later time after each break, and leave out what was written during it.
        let since = self.since.clone().filter(|_| !progress.is_live);
        let Times { since, tz, .. } = Range::from(since, self.tz.clone()).times();
        TailRequest {
            log: self.selection.log.clone(),
            q: self.selection.q(),
            n: self.lines,
            since,
            tz,
            follow: self.follow,
            after: progress.cursor.clone().unwrap_or_default(),
            before: String::new(),
            fields: self.view.json,
        }
    }

    fn follow(&self, data: &Path, out: &mut Output) -> Result<()> {
        let mut server = Server::find(data)?;
        let mut progress = self.start();
        loop {
            let error = match self.follow_once(&server, &mut progress, out) {
                Ok(()) => Failure::Broken("the server ended the stream".into()).into(),
                Err(error) => error,
            };
            let is_news = progress.pause.is_none();
            let Some(pause) = progress.pause_after(&error) else { return Err(error) };
            if is_news {
                out.notice(format_args!("warning: reconnecting: {error}"))?;
            }
            std::thread::sleep(pause);
            ensure_read()?;
            server = server.found_again(data);
        }
    }

    fn follow_once(&self, server: &Server, progress: &mut Progress, out: &mut Output) -> Result<()> {
        let api = Api::new(server.clone(), Some(SILENCE_MAX))?;
        let call = Call::to(&TAIL).parameters(&self.request(progress));
        let body = answer::buffered(api.open(call)?.into_body().into_reader());
        let supplies = supply::watch(api, &self.selection.log);
        let each = |line: Line<'_>, out: &mut Output| {
            progress.pass(line, &self.style, out)?;
            progress
                .told
                .news(supplies.try_recv().unwrap_or_default())
                .iter()
                .try_for_each(|news| out.notice(news))
        };
        answer::read(body, out, each).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use logweir_api::Live;

    use super::*;

    #[test]
    fn the_cursor_follows_events_and_heartbeats() {
        let event = r#"{"log":"a","agent":"b","path":"/c","position":"0000002aff000001-17-7",
            "time":"2020-01-02T03:04:05Z","raw":"","fields":{},"cursor":"a"}"#;
        let (mut progress, mut out) = (Progress::default(), Output::new(std::io::sink(), false));
        for (line, cursor) in [(Line::Item(event), "a"), (Line::Live(Live { cursor: "b".into() }), "b")] {
            progress.pass(line, &EventStyle::default(), &mut out).unwrap();
            assert_eq!(progress.cursor.as_deref(), Some(cursor));
        }
    }

    #[test]
    fn only_a_server_that_once_answered_is_tried_again() {
        let (mut progress, cut) = (Progress::default(), Failure::cut("reset").into());
        assert_eq!(progress.pause_after(&cut), None);
        assert!(!progress.has_recovered());
        let pauses: Vec<u128> = (0..7).map(|_| progress.pause_after(&cut).unwrap().as_millis()).collect();
        assert_eq!(pauses, [100, 200, 400, 800, 1600, 2000, 2000]);
        assert!(progress.has_recovered());
        assert_eq!(progress.pause_after(&cut), Some(PAUSE_MIN));
        assert_eq!(progress.pause_after(&Failure::refused("u", 401, b"", None).into()), None);
    }
}
