//! The options that the reading commands share.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::api::Address;
use crate::output::Output;
use crate::server::Server;

#[derive(Debug, Args)]
pub struct Selection {
    /// A log's name, or a glob such as 'shop/*'
    log: String,
    /// word, "a phrase", pre*, /regex/, field=value, field>=500, -not, a or b; a space means and
    query: Vec<String>,
}

impl Selection {
    pub fn add_to(&self, address: Address) -> Address {
        let words: Vec<&str> = self.query.iter().map(|word| word.trim_start()).collect();
        address.with("log", &self.log).with("q", words.join(" "))
    }
}

#[derive(Debug, Args)]
pub struct Range {
    /// From this time on: a date, a date and time, or an age such as 15m
    #[arg(long, value_name = "T")]
    since: Option<String>,
    /// Up to this time, which is left out
    #[arg(long, value_name = "T")]
    until: Option<String>,
    /// The zone of times written without one, such as Europe/Paris [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
}

impl Range {
    pub fn add_to(&self, address: Address) -> Address {
        let address = address.maybe("since", self.since.as_ref()).maybe("until", self.until.as_ref());
        // Finding the local zone reads the disk, and most queries have no use for it.
        let matters = ["since", "until", "every"].iter().any(|name| address.parameter(name).is_some());
        let zone = self.tz.as_ref().map(|zone| zone.trim().to_owned());
        address.maybe("tz", zone.or_else(|| matters.then(local_zone)))
    }
}

/// This machine's zone: its IANA name, or its present offset if it has no name.
pub fn local_zone() -> String {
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
