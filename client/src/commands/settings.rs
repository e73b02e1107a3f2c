//! A log's settings as flags. Only those that were given are sent; the server knows the defaults.

use anyhow::{Result, ensure};
use clap::Args;
use logweir_api::settings::SettingMap;
use logweir_model::units::{Size, Span};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::output::to_map;

const FILES: &str = "What to collect";
const STORING: &str = "What to keep";
const HBASE: &str = "Rows in HBase";

#[derive(Debug, Default, Args, Serialize)]
#[command(next_help_heading = "How to read the text")]
pub struct FormatFlags {
    #[arg(long, help = format!("One of {} [default: auto]", logweir_parsers::formats().join(", ")))]
    format: Option<String>,
    /// A regular expression whose named groups are the fields
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// nginx's log_format or Apache's LogFormat string
    #[arg(long, value_name = "STRING")]
    log_format: Option<String>,
    /// Matches the first line of an event of several lines
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    multiline_start: Option<String>,
    /// How times are written, such as '%d.%m.%Y %H:%M:%S'
    #[arg(long, value_name = "STRFTIME")]
    time_format: Option<String>,
    /// The zone of times written without one [default: that of the file's machine]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// The year of times written without one
    #[arg(long)]
    year: Option<i16>,
    /// The file's encoding, such as latin1 or utf-16le [default: utf-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The field of few values that goes into row keys [default: the level or the status]
    #[arg(long, value_name = "FIELD", help_heading = HBASE)]
    key: Option<String>,
}

#[derive(Debug, Default, Args, Serialize)]
pub struct SettingFlags {
    /// The files to collect, as absolute globs; quote them, so that agents expand them and not your shell
    #[arg(long = "path", value_name = "GLOB", num_args = 1.., value_parser = absolute_glob, help_heading = FILES)]
    paths: Vec<String>,
    /// Files to leave out
    #[arg(long, value_name = "GLOB", help_heading = FILES)]
    exclude: Vec<String>,
    /// Collect systemd's journal, on the agents that were started with --journal
    #[arg(long, help_heading = FILES)]
    journal: bool,
    /// Only the journal's entries of this unit, such as ssh or 'postgresql@*'; repeat for more
    #[arg(long = "unit", value_name = "UNIT", value_delimiter = ',', help_heading = FILES)]
    units: Vec<String>,
    /// Collect only on agents with all these labels; name=NAME picks one agent
    #[arg(long, value_name = "KEY=VALUE", value_parser = label, help_heading = FILES)]
    #[serde(skip)]
    agents: Vec<(String, String)>,
    /// Where to begin in files that already exist [default: start]
    #[arg(long, value_parser = ["start", "end"], help_heading = FILES)]
    from: Option<String>,
    /// Skip files not written for this long, such as 7d
    #[arg(long, value_name = "SPAN", help_heading = FILES)]
    ignore_older: Option<Span>,
    /// Index a field, for quick lookups of its exact values
    #[arg(long, value_name = "FIELD", value_delimiter = ',', help_heading = STORING)]
    index: Vec<String>,
    /// Hide matches: before they leave the agent, and on reading what was stored without this mask
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = STORING)]
    mask: Vec<String>,
    /// Leave a field's bytes out of the store
    #[arg(long, value_name = "FIELD", value_delimiter = ',', help_heading = STORING)]
    drop: Vec<String>,
    /// How long to keep events after they arrive [default: 30d]
    #[arg(long, value_name = "SPAN", help_heading = STORING)]
    retain: Option<Span>,
    /// The most to keep, such as 10GB; the oldest data goes first
    #[arg(long, value_name = "SIZE", help_heading = STORING)]
    max_size: Option<Size>,
    /// How far a line must have come before its agent lets go of it: into an hourly file, onto the master's disk, or
    /// into the store [default: synced]
    #[arg(long, value_parser = ["written", "synced", "stored"], help_heading = STORING)]
    ack: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    format: FormatFlags,
    /// A row per event or a row per run of events [default: lines]
    #[arg(long, value_parser = ["lines", "blocks"], help_heading = HBASE)]
    layout: Option<String>,
}

impl SettingFlags {
    pub fn given(&self) -> Result<SettingMap> {
        let mut changes = to_map(self);
        changes.retain(|_, value| {
            !value.is_null() && *value != false && value.as_array().is_none_or(|items| !items.is_empty())
        });
        let mut labels = Map::new();
        for (key, value) in &self.agents {
            ensure!(
                labels.insert(key.clone(), value.as_str().into()).is_none_or(|earlier| earlier == **value),
                "--agents gives {key} two values, but an agent must match all; give those agents a common --label"
            );
        }
        if !labels.is_empty() {
            changes.insert("agents".into(), labels.into());
        }
        Ok(changes)
    }

    /// The changes to an existing log: the flags given, and null for each setting that returns to its default.
    pub fn changes(&self, unset: &[String]) -> Result<SettingMap> {
        const WAYS_TO_PARSE: [&str; 3] = ["format", "pattern", "log_format"];
        let mut changes = self.given()?;
        if WAYS_TO_PARSE.iter().any(|key| changes.contains_key(*key)) {
            WAYS_TO_PARSE.iter().for_each(|key| _ = changes.entry(*key).or_insert(Value::Null));
        }
        for name in unset {
            let key =
                if ["path", "unit"].contains(&&**name) { format!("{name}s") } else { name.replace('-', "_") };
            let earlier = changes.insert(key, Value::Null);
            ensure!(
                earlier.is_none_or(|value| value.is_null()),
                "--{name} is both set and unset; choose one"
            );
        }
        ensure!(!changes.is_empty(), "nothing to change; give a setting, such as --retain 90d");
        Ok(changes)
    }
}

fn absolute_glob(glob: &str) -> Result<String, String> {
    if glob.starts_with('/') {
        return Ok(glob.into());
    }
    Err("agents have no current folder, so the glob must be absolute; write one such as '/var/log/nginx/*.log'".into())
}

pub fn label(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err("write a label as KEY=VALUE, such as role=web, or pick one agent with name=NAME".into()),
    }
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;
    use logweir_model::LogSettings;
    use serde_json::json;

    use super::*;

    fn changes(flags: &str, unset: &[&str]) -> Result<Value> {
        let command = SettingFlags::augment_args(clap::Command::new("set").no_binary_name(true));
        let flags = SettingFlags::from_arg_matches(&command.try_get_matches_from(flags.split_whitespace())?)?;
        Ok(flags.changes(&unset.iter().map(|name| name.to_string()).collect::<Vec<_>>())?.into())
    }

    #[test]
    fn only_what_was_given_is_changed() {
        assert_eq!(
            changes("--path /a /b --agents dc=x=y --retain 2w --multiline-start ---", &["max-size"]).unwrap(),
            json!({"paths": ["/a", "/b"], "agents": {"dc": "x=y"}, "retain": "14d", "multiline_start": "---", "max_size": null})
        );
    }

    #[test]
    fn a_new_way_to_parse_replaces_the_old_one() {
        assert_eq!(
            changes("--pattern x", &[]).unwrap(),
            json!({"pattern": "x", "format": null, "log_format": null})
        );
    }

    #[test]
    fn mistakes_are_named() {
        for (flags, unset, cause) in [
            ("--path logs/*.log", &[][..], "absolute"),
            ("--agents web", &[], "KEY=VALUE"),
            ("--agents name=a --agents name=b", &[], "two values"),
            ("--retain 1d", &["retain"], "both"),
            ("", &[], "nothing to change"),
        ] {
            assert!(changes(flags, unset).unwrap_err().to_string().contains(cause), "{flags}");
        }
    }

    #[test]
    fn every_setting_has_a_flag() {
        let mut without_flag = to_map(&LogSettings::default());
        without_flag.retain(|key, _| !to_map(&SettingFlags::default()).contains_key(key));
        // These two are made apart: from label pairs, and by `logs pause`.
        assert_eq!(without_flag.keys().collect::<Vec<_>>(), ["agents", "paused"]);
    }
}
