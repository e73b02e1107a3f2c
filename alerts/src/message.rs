//! What a notification says, for each kind of channel. Groups and examples are log text, and must stay text.

use jiff::{SignedDuration, Timestamp};
use logweir_api::alerts::{Finding, group_text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A message for people names so many groups, and counts the others.
const GROUPS_NAMED_MAX: usize = 10;
const SUBJECT_CHARS_MAX: usize = 200;
/// Slack refuses a longer text in a block.
const SLACK_CHARS_MAX: usize = 2900;
/// Alertmanager resolves an alert by itself when this has passed without word of it.
const ALERTMANAGER_TRUST: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Firing,
    Resolved,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            State::Firing => "firing",
            State::Resolved => "resolved",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    /// The same when it is sent again.
    pub id: String,
    pub alert: String,
    pub state: State,
    /// Such as `count>20 over 5m`.
    pub condition: String,
    pub time: Timestamp,
    /// Why lines may be missing.
    pub doubt: Option<String>,
    /// At least one; the worst first.
    pub groups: Vec<Finding>,
}

fn value_text(value: Option<f64>) -> String {
    match value {
        None => "no events".into(),
        Some(value) if value.abs() < 0.001 => value.to_string(),
        Some(value) => ((value * 1e4).round() / 1e4).to_string(),
    }
}

/// On one line.
fn headline(finding: &Finding) -> String {
    let value = value_text(finding.value);
    let text = if finding.group.is_empty() {
        format!("value {value}")
    } else {
        format!("{}: {value}", group_text(&finding.group))
    };
    plain(&text)
}

/// The first few groups with their values, on one line.
pub fn summary(groups: &[Finding]) -> String {
    const NAMED_MAX: usize = 3;
    let more = (groups.len() > NAMED_MAX).then(|| format!("and {} more", groups.len() - NAMED_MAX));
    Vec::from_iter(groups.iter().take(NAMED_MAX).map(headline).chain(more)).join("; ")
}

/// Without line breaks, and without the characters that steer a terminal or reorder text.
fn plain(text: &str) -> String {
    let is_steering =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(is_steering, " ")
}

fn shortened(text: &str, chars_max: usize) -> String {
    text.chars().take(chars_max).collect()
}

impl Notification {
    fn title(&self) -> String {
        format!("{} is {}: {}", self.alert, self.state.word(), plain(&self.condition))
    }

    fn footer(&self) -> impl Iterator<Item = String> {
        let more = self.groups.len().saturating_sub(GROUPS_NAMED_MAX);
        let doubt = self.doubt.as_ref().map(|doubt| format!("Lines may be missing: {}", plain(doubt)));
        (more > 0).then(|| format!("And {more} more groups.")).into_iter().chain(doubt)
    }

    /// The worst group's keys stand at the top too, which is all that an alert without groups needs.
    pub(crate) fn for_webhook(&self) -> Value {
        let mut message = json!(self);
        if let (Value::Object(message), Value::Object(worst)) = (&mut message, json!(self.groups[0])) {
            message.extend(worst);
        }
        message
    }

    /// Log text goes only into blocks of plain text, where Slack finds no markup, mention or link.
    pub(crate) fn for_slack(&self) -> Value {
        let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let section = |text: &str| {
            let text = shortened(&escaped(text), SLACK_CHARS_MAX);
            json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}})
        };
        let mut blocks = vec![section(&self.title())];
        for finding in self.groups.iter().take(GROUPS_NAMED_MAX) {
            let lines =
                [headline(finding)].into_iter().chain(finding.examples.iter().map(|example| plain(example)));
            blocks.push(section(&Vec::from_iter(lines).join("\n")));
            let link = format!("<{}|Show the lines>", escaped(&finding.link));
            if link.len() <= SLACK_CHARS_MAX {
                blocks.push(json!({"type": "context", "elements": [{"type": "mrkdwn", "text": link}]}));
            }
        }
        blocks.extend(self.footer().map(|line| section(&line)));
        json!({"text": escaped(&self.title()), "mrkdwn": false, "blocks": blocks})
    }

    pub(crate) fn for_alertmanager(&self, now: Timestamp) -> Value {
        let ends = if self.state == State::Firing { now + ALERTMANAGER_TRUST } else { self.time };
        let alert = |finding: &Finding| {
            let mut labels = Map::from_iter([("alertname".into(), self.alert.clone().into())]);
            for (field, value) in finding.group.iter().filter(|(_, value)| !value.is_null()) {
                let mut name = logweir_api::saved::label_name(field);
                while labels.contains_key(&name) {
                    name.push('_');
                }
                labels.insert(name, value.as_str().map_or_else(|| value.to_string(), String::from).into());
            }
            let annotations = json!({
                "summary": format!("{}; {}", plain(&self.condition), headline(finding)),
                "value": value_text(finding.value),
                "examples": finding.examples.join("\n"),
            });
            json!({"labels": labels, "annotations": annotations, "startsAt": finding.since, "endsAt": ends, "generatorURL": finding.link})
        };
        self.groups.iter().map(alert).collect()
    }

    /// The subject and the body.
    pub(crate) fn for_mail(&self) -> (String, String) {
        // A reader would decode `=?` as the start of an encoded word.
        let subject =
            format!("[{}] {}: {}", self.state.word(), self.alert, summary(&self.groups)).replace("=?", "= ?");
        let of_group = |finding: &Finding| {
            let examples = finding.examples.iter().map(|example| format!("    {}\n", plain(example)));
            format!("{}\n{}{}", headline(finding), String::from_iter(examples), finding.link)
        };
        let groups = self.groups.iter().take(GROUPS_NAMED_MAX).map(of_group);
        let paragraphs =
            [format!("{}, at {:.0}", self.title(), self.time)].into_iter().chain(groups).chain(self.footer());
        (shortened(&subject, SUBJECT_CHARS_MAX), Vec::from_iter(paragraphs).join("\n\n") + "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "<!channel> *x* <http://evil|y> =?utf-8?q?z?=\r\nBcc: a@b\u{202e}";

    fn notification(groups: usize) -> Notification {
        let finding = Finding {
            group: [("@agent".into(), HOSTILE.into()), ("alertname".into(), 5.into())].into(),
            value: Some(0.123456),
            since: Timestamp::UNIX_EPOCH,
            examples: vec![HOSTILE.into()],
            link: "http://host/?a=1&b=2".into(),
        };
        let (id, alert, condition) = ("1".into(), "shop/errors".into(), "count>1 over 5m".into());
        Notification {
            id,
            alert,
            state: State::Firing,
            condition,
            time: finding.since,
            doubt: None,
            groups: vec![finding; groups],
        }
    }

    #[test]
    fn log_text_is_no_markup_in_slack() {
        let message = notification(500).for_slack();
        let blocks = message["blocks"].as_array().unwrap();
        assert!(blocks.len() <= 50 && message.to_string().contains("490 more"));
        for block in blocks.iter().filter(|block| block.to_string().contains("channel")) {
            assert!(block["text"]["type"] == "plain_text" && !block.to_string().contains('<'), "{block}");
        }
    }

    #[test]
    fn log_text_adds_no_header_and_replaces_no_label() {
        let (subject, body) = notification(1).for_mail();
        assert!(!subject.contains(['\r', '\n', '\u{202e}']) && !subject.contains("=?"), "{subject}");
        assert!(!body.contains("\nBcc") && body.contains("0.1235"), "{body}");
        let labels = &notification(1).for_alertmanager(Timestamp::UNIX_EPOCH)[0]["labels"];
        assert_eq!(*labels, json!({"alertname": "shop/errors", "agent": HOSTILE, "alertname_": "5"}));
    }
}
