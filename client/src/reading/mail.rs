//! `logweir mail`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use super::answer;
use super::scope::{Range, View, page, print_link};
use crate::api::{Address, Api};
use crate::output::{Output, inert, items, text};

#[derive(Debug, Args)]
pub struct Mail {
    /// A log's name, or a glob such as 'mail/*'
    log: String,
    #[command(flatten)]
    range: Range,
    /// The sender
    #[arg(long, value_name = "ADDRESS")]
    from: Option<String>,
    /// A recipient
    #[arg(long, value_name = "ADDRESS")]
    to: Option<String>,
    /// A queue id at any hop
    #[arg(long)]
    id: Option<String>,
    /// The Message-ID header
    #[arg(long, value_name = "ID")]
    message_id: Option<String>,
    /// A recipient's final status, such as sent, deferred or bounced
    #[arg(long)]
    status: Option<String>,
    /// The most journeys to print; 0 prints all
    #[arg(long, value_name = "N", default_value_t = 0)]
    limit: u64,
    /// Print each journey's log lines too
    #[arg(long)]
    events: bool,
    #[command(flatten)]
    view: View,
}

impl Mail {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        if self.view.link {
            return print_link(&self.add_to(page("mail")), data, out);
        }
        let address = self.add_to(Address::new("mail")).with("limit", self.limit);
        let end = answer::fetch(&Api::find(data)?, &address, out, |line, out| match line.journey {
            Some(journey) => out.either(&journey, describe(&journey, self.events)),
            None => Ok(()),
        })?;
        if end.more {
            out.notice("there are more journeys; print all with --limit 0, or narrow the range")?;
        }
        if self.view.explain { end.explain(out) } else { Ok(()) }
    }

    fn add_to(&self, address: Address) -> Address {
        self.range.add_to(
            address
                .with("log", &self.log)
                .maybe("from", self.from.as_ref())
                .maybe("to", self.to.as_ref())
                .maybe("id", self.id.as_ref())
                .maybe("message_id", self.message_id.as_ref())
                .maybe("status", self.status.as_ref()),
        )
    }
}

/// A line for the mail, and below it one for each recipient.
fn describe(journey: &Value, with_events: bool) -> String {
    let labelled = |object: &Value, keys: &[&str]| -> String {
        let known = keys.iter().filter(|key| !object[key].is_null());
        known.map(|key| format!("  {key}={}", text(&object[key]))).collect()
    };
    let mut lines = vec![text(&journey["time"]) + &labelled(journey, &["ids", "from", "message_id"])];
    for recipient in items(&journey["recipients"]) {
        lines.push(format!(
            "  {}{}",
            text(&recipient["status"]),
            labelled(recipient, &["to", "relay", "reply"])
        ));
    }
    for event in items(&journey["events"]).iter().filter(|_| with_events) {
        lines.extend(
            event["raw"].as_str().unwrap_or_default().lines().map(|line| format!("    {}", inert(line))),
        );
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journey_leads_each_recipient_with_its_status() {
        let journey = serde_json::json!({
            "time": "T", "ids": ["A", "B"], "from": "a@x", "message_id": null, "events": [{"raw": "one\ntwo"}],
            "recipients": [{"to": "b@x", "status": "bounced", "relay": null, "reply": "550\nsent"}],
        });
        let summary = "T  ids=A,B  from=a@x\n  bounced  to=b@x  reply=550\\x0asent";
        assert_eq!(describe(&journey, false), summary);
        assert_eq!(describe(&journey, true), format!("{summary}\n    one\n    two"));
    }
}
