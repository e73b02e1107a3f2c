//! The stored channels. They hold secrets, so they stay out of the catalog's view, which every master caches on its disk.

use logweir_alerts::Channel;

use super::stored::{self, Record, Stored};
use crate::app::App;
use crate::error::{Error, Result};

impl Record for Channel {
    const KIND: &str = "channel";
}

fn missing(name: &str) -> Error {
    Error::not_found(format!("there is no channel {name:?}; see `logweir channels list`"))
}

pub fn get(app: &App, name: &str) -> Result<Channel> {
    logweir_model::LogName::check_word("a channel", name)?;
    Stored::load(app, name)?.value.ok_or_else(|| missing(name))
}

pub fn all(app: &App) -> Result<Vec<(String, Channel)>> {
    stored::all(app)?.into_iter().map(|(name, channel)| Ok((name, channel?))).collect()
}

pub fn add(app: &App, name: &str, channel: Channel) -> Result<()> {
    let mut stored = Stored::load(app, name)?;
    match stored.value.replace(channel) {
        Some(_) => Err(Error::conflict(format!(
            "the channel {name} exists; choose another name, or remove it first"
        ))),
        None => stored.save(app),
    }
}

pub fn remove(app: &App, name: &str) -> Result<()> {
    stored::remove::<Channel>(app, name)?.then_some(()).ok_or_else(|| missing(name))
}
