//! What one event says about a mail.

use logweir_parsers::{Clock, Parsed, Wanted};

use crate::read::EventView;

const FIELDS: [&str; 12] = [
    "id",
    "mta",
    "program",
    "message",
    "from",
    "message_id",
    "to",
    "orig_to",
    "status",
    "relay",
    "reply",
    "queued_as",
];

pub struct Line {
    /// The machine whose queue the id belongs to.
    pub host: String,
    pub id: Option<String>,
    pub from: Option<String>,
    pub message_id: Option<String>,
    pub to: Vec<String>,
    pub orig_to: Option<String>,
    pub status: Option<String>,
    pub relay: Option<String>,
    pub reply: Option<String>,
    /// The id that the next hop gave it.
    pub queued_as: Option<String>,
    /// The mail enters the queue, or leaves it. Either way, the id may have been or may be another mail's.
    pub opens: bool,
    pub closes: bool,
    /// Its server always logs the end of an id. Sendmail does not.
    pub logs_end: bool,
    /// It is all there is to say: a YAML document, or a rejection that got no id.
    pub is_whole: bool,
}

pub struct LineReader {
    wanted: Wanted,
    parsed: Parsed,
    clock: Clock,
}

impl LineReader {
    pub fn new() -> LineReader {
        LineReader { wanted: Wanted::new(&FIELDS), parsed: Parsed::default(), clock: Clock::default() }
    }

    /// `None` if the event is not about one mail.
    pub fn read(&mut self, view: EventView<'_>) -> Option<Line> {
        self.clock.set_reference(view.event.stamp.millis);
        view.parse(&self.wanted, &mut self.clock, &mut self.parsed);
        let get = |name| {
            let value = self.parsed.get(view.bytes, name)?;
            Some(String::from_utf8_lossy(value.text(&mut Vec::new())).into_owned())
        };
        let id = get("id");
        let from = get("from");
        let to = get("to");
        let status = get("status");
        let format = view.parser.format();
        // Other formats have an `id` too, and a glob may take in any of them.
        let has_address = from.is_some() || to.is_some();
        let is_mail = match format {
            "mail" | "exim" => id.is_some() || status.is_some(),
            _ => has_address && (id.is_some() || format == "mail-yaml"),
        };
        if !is_mail {
            return None;
        }
        let message = get("message").unwrap_or_default();
        let report =
            message.split_once(if format == "exim" { " " } else { ": " }).map_or("", |(_, report)| report);
        Some(Line {
            host: get("mta").unwrap_or_else(|| view.source.origin.agent.clone()),
            is_whole: id.is_none() || format == "mail-yaml",
            opens: ["client=", "uid=", "<= "].iter().any(|start| report.starts_with(start)),
            closes: matches!(report.split_whitespace().next(), Some("removed" | "Completed")),
            logs_end: format == "exim" || get("program").is_some_and(|program| program.contains("postfix")),
            to: to.iter().flat_map(|list| list.split(',')).map(str::to_owned).collect(),
            id,
            from,
            status,
            message_id: get("message_id"),
            orig_to: get("orig_to"),
            relay: get("relay"),
            reply: get("reply"),
            queued_as: get("queued_as"),
        })
    }
}
