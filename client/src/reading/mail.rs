//! `logweir mail`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{Journey, JourneyLine, MAIL, MailRequest};

use super::answer;
use super::scope::{Range, Times, View, page, print_link};
use crate::api::{Address, Api, Call};
use crate::output::{Output, inert, text};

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
    limit: usize,
    /// Start with the newest journeys, not the oldest
    #[arg(long)]
    newest_first: bool,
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
            return print_link(&self.page(), data, out);
        }
        let Times { since, until, tz } = self.range.times();
        let call = Call::to(&MAIL).parameters(&MailRequest {
            log: self.log,
            since,
            until,
            tz,
            from: self.from.unwrap_or_default(),
            to: self.to.unwrap_or_default(),
            id: self.id.unwrap_or_default(),
            message_id: self.message_id.unwrap_or_default(),
            status: self.status.unwrap_or_default(),
            limit: self.limit,
            newest_first: self.newest_first,
        });
        let end = answer::fetch(&Api::find(data)?, call, out, |json, out| {
            let JourneyLine { journey } = answer::parse(json)?;
            out.either(&journey, describe(&journey, self.events))
        })?;
        if end.more {
            out.notice("there are more journeys; print all with --limit 0, or narrow the range")?;
        }
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }

    fn page(&self) -> Address {
        self.range.times().add_to(
            page("mail")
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
fn describe(journey: &Journey<'_>, with_events: bool) -> String {
    let labelled = |values: [(&str, Option<&str>); 3]| -> String {
        values
            .into_iter()
            .filter_map(|(key, value)| Some(format!("  {key}={}", text(&value?.into()))))
            .collect()
    };
    let ids = journey.ids.join(",");
    let head = [
        ("ids", Some(&*ids)),
        ("from", journey.from.as_deref()),
        ("message_id", journey.message_id.as_deref()),
    ];
    let mut lines = vec![format!("{}{}", journey.time, labelled(head))];
    for recipient in &journey.recipients {
        let details = [("to", &recipient.to), ("relay", &recipient.relay), ("reply", &recipient.reply)];
        let details = labelled(details.map(|(key, value)| (key, value.as_deref())));
        lines.push(format!("  {}{details}", text(&recipient.status.as_deref().into())));
    }
    for event in journey.events.iter().filter(|_| with_events) {
        lines.extend(event.raw.lines().map(|line| format!("    {}", inert(line))));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journey_leads_each_recipient_with_its_status() {
        let time = "2020-01-02T03:04:05Z";
        let event = serde_json::json!({
            "log": "a", "agent": "b", "path": "/c", "position": "0000002aff000001-17-7", "time": time,
            "raw": "one\ntwo", "fields": {}, "cursor": "c",
        });
        let json = serde_json::json!({
            "time": time, "ids": ["A", "B"], "from": "a@x", "message_id": null, "events": [event],
            "recipients": [{"to": "b@x", "status": "bounced", "relay": null, "reply": "550\nsent"}],
        })
        .to_string();
        let journey = serde_json::from_str(&json).unwrap();
        let summary = format!("{time}  ids=A,B  from=a@x\n  bounced  to=b@x  reply=550\\x0asent");
        assert_eq!(describe(&journey, false), summary);
        assert_eq!(describe(&journey, true), format!("{summary}\n    one\n    two"));
    }
}
