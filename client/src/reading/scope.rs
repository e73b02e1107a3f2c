//! The options that the reading commands share.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::api::Address;
use crate::output::{Output, say};
use crate::server::Server;

#[derive(Debug, Args)]
pub struct Selection {
    /// A log's name, or a glob such as 'shop/*'
    pub log: String,
    /// word, "a phrase", pre*, /regex/, field=value, field>=500, -not, a or b; a space means and
    query: Vec<String>,
}

impl Selection {
    pub fn q(&self) -> String {
        Vec::from_iter(self.query.iter().map(|word| word.trim_start())).join(" ")
    }

    pub fn add_to(&self, page: Address) -> Address {
        page.with("log", &self.log).with("q", self.q())
    }
}

#[derive(Debug, Args)]
pub struct Range {
    /// From this time on: a time of day, a date, both, or an age such as 15m
    #[arg(long, value_name = "T")]
    since: Option<String>,
    /// Up to this time, which is left out
    #[arg(long, value_name = "T")]
    until: Option<String>,
    /// The zone of times written without one, such as Europe/Paris [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
}

/// A range as requests have it. An empty text means "not given".
pub struct Times {
    pub since: String,
    pub until: String,
    pub tz: String,
}

impl Range {
    /// A range without an end.
    pub fn from(since: Option<String>, tz: Option<String>) -> Range {
        Range { since, until: None, tz }
    }

    /// The zone in which a table shows times: that of `--tz`, on a terminal. Programs always get UTC.
    pub fn shown_zone(&self, out: &Output) -> Option<TimeZone> {
        let name = self.tz.as_deref().filter(|_| out.terminal)?;
        jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name.trim()).ok()
    }

    pub fn times(&self) -> Times {
        self.times_with_zone(false)
    }

    /// `needs_zone` says that the zone matters even without a time, as it does for intervals.
    pub fn times_with_zone(&self, needs_zone: bool) -> Times {
        let since = self.since.clone().unwrap_or_default();
        let until = self.until.clone().unwrap_or_default();
        let tz = match &self.tz {
            Some(zone) => zone.trim().into(),
            None if needs_zone || !since.is_empty() || !until.is_empty() => local_zone(),
            // Finding the local zone reads the disk, and most queries have no use for it.
            None => String::new(),
        };
        Times { since, until, tz }
    }
}

impl Times {
    pub fn add_to(&self, page: Address) -> Address {
        page.with("since", &self.since).with("until", &self.until).with("tz", &self.tz)
    }
}

/// This machine's zone: its IANA name, or its present offset if it has no name.
pub fn local_zone() -> String {
    if let Some(name) =
        std::env::var_os("TZ").filter(|name| !name.is_empty() && jiff::tz::TimeZone::try_system().is_err())
    {
        say(format_args!("warning: TZ is {name:?}, which is no known time zone; UTC is used in its place"));
    }
    let now = jiff::Zoned::now();
    now.time_zone().iana_name().map_or_else(|| now.strftime("%:z").to_string(), String::from)
}

#[derive(Debug, Args)]
pub struct View {
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Print the page's address for this view, instead of the answer
    #[arg(long)]
    pub link: bool,
    /// Say on standard error how many parts and runs were read and skipped
    #[arg(long)]
    pub explain: bool,
}

/// The start of one of the addresses in `docs/page.md`.
pub fn page(view: &str) -> Address {
    Address::new("/").with("view", view)
}

pub fn print_link(page: &Address, data: &Path, out: &mut Output) -> Result<()> {
    let link = format!("{}{page}", Server::find(data)?.url);
    out.either(&json!({"link": link}), &link)
}
