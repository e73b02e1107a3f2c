//! `logweir tail`. With `-f` it outlives broken connections and restarts, by asking again from its cursor.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::answer::{self, Line};
use super::event::EventStyle;
use super::scope::{Selection, View, page, print_link};
use crate::api::{Address, Api, Failure};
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
    /// How many events to start with
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    lines: u32,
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
struct Place {
    cursor: Option<String>,
    /// The server has answered at least once, so its address is right.
    reached: bool,
    /// The last pause, while the connection is lost.
    pause: Option<Duration>,
}

impl Place {
    /// Moves past `line`. True if it is the first since the connection was lost.
    fn pass(&mut self, line: &Line) -> bool {
        match &line.live {
            Some(live) => self.cursor = Some(live.cursor.clone()),
            None if line.cursor.is_empty() => {}
            None => (*line.cursor).clone_into(self.cursor.get_or_insert_default()),
        }
        self.reached = true;
        self.pause.take().is_some()
    }

    /// How long to wait before asking again, if that could help.
    fn pause_after(&mut self, error: &anyhow::Error) -> Option<Duration> {
        self.pause = (self.reached && Failure::is_passing(error))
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
        let address = self.address(self.after.as_deref());
        let end = answer::fetch(&Api::find(data)?, &address, out, |line, out| self.style.print(&line, out))?;
        if self.view.explain { end.explain(out) } else { Ok(()) }
    }

    fn address(&self, after: Option<&str>) -> Address {
        let address = self.selection.add_to(Address::new("tail")).with("n", self.lines);
        address.with("follow", self.follow).with("fields", self.view.json).maybe("after", after)
    }

    fn follow(&self, data: &Path, out: &mut Output) -> Result<()> {
        let mut server = Server::find(data)?;
        let mut place = Place { cursor: self.after.clone(), ..Place::default() };
        loop {
            let error = match self.follow_once(&server, &mut place, out) {
                Ok(()) => Failure::Broken("the server ended the stream".into()).into(),
                Err(error) => error,
            };
            let is_news = place.pause.is_none();
            let Some(pause) = place.pause_after(&error) else { return Err(error) };
            if is_news {
                out.notice(format_args!("warning: reconnecting: {error}"))?;
            }
            std::thread::sleep(pause);
            ensure_read()?;
            server = server.found_again(data);
        }
    }

    fn follow_once(&self, server: &Server, place: &mut Place, out: &mut Output) -> Result<()> {
        let api = Api::new(server.clone(), Some(SILENCE_MAX))?;
        let body = api.open(&self.address(place.cursor.as_deref()))?.into_body().into_reader();
        answer::read(answer::buffered(body), out, |line, out| {
            if place.pass(&line) {
                out.notice("reconnected")?;
            }
            if line.live.is_some() { ensure_read() } else { self.style.print(&line, out) }
        })
        .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pass(place: &mut Place, json: &str) -> bool {
        place.pass(&serde_json::from_str(json).unwrap())
    }

    #[test]
    fn the_cursor_follows_events_and_heartbeats() {
        let mut place = Place::default();
        for (line, cursor) in [(r#"{"cursor":"a"}"#, "a"), (r#"{"live":{"cursor":"b"}}"#, "b"), ("{}", "b")] {
            pass(&mut place, line);
            assert_eq!(place.cursor.as_deref(), Some(cursor));
        }
    }

    #[test]
    fn only_a_server_that_once_answered_is_tried_again() {
        let (mut place, cut) = (Place::default(), Failure::cut("reset").into());
        assert_eq!(place.pause_after(&cut), None);
        assert!(!pass(&mut place, "{}"));
        let pauses: Vec<u128> = (0..7).map(|_| place.pause_after(&cut).unwrap().as_millis()).collect();
        assert_eq!(pauses, [100, 200, 400, 800, 1600, 2000, 2000]);
        assert!(pass(&mut place, "{}"));
        assert_eq!(place.pause_after(&cut), Some(PAUSE_MIN));
        assert_eq!(place.pause_after(&Failure::refused("u", 401, b"", None).into()), None);
    }
}
