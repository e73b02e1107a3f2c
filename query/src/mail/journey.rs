//! A journey is a mail's hops: its time in one queue after another. Its verdicts are those of the last hops.

use std::collections::HashMap;

use logweir_api::reading;

use super::line::Line;
use super::trace::{Asked, fits};
use crate::cursor::SortKey;
use crate::describe::Describer;
use crate::limits::JOURNEY_HOPS_MAX;
use crate::range::timestamp;
use crate::read::Hit;

/// The lines of one queue id on one host, in time order. There is at least one.
#[derive(Default)]
pub struct Hop {
    pub lines: Vec<(Line, Hit)>,
    pub is_opened: bool,
    pub is_closed: bool,
}

/// Its hops, in the order in which the mail took them.
pub struct Journey(Vec<Hop>);

/// What a line takes in memory.
pub fn weight(hit: &Hit) -> usize {
    2 * hit.held_bytes() + size_of::<Line>()
}

struct Recipient<'a> {
    to: Option<&'a str>,
    status: Option<&'a str>,
    relay: Option<&'a str>,
    reply: Option<&'a str>,
    queued_as: Option<&'a str>,
}

impl Recipient<'_> {
    fn is_waiting(&self) -> bool {
        matches!(self.status, Some("deferred" | "queued" | "held"))
    }
}

impl Hop {
    pub fn first(&self) -> &Line {
        &self.lines[0].0
    }

    pub fn last_us(&self) -> i64 {
        self.lines.last().map_or(0, |(_, hit)| hit.view().event.time_us)
    }

    /// The last word on each recipient.
    fn recipients(&self) -> Vec<Recipient<'_>> {
        let mut recipients = Vec::<Recipient<'_>>::new();
        let mut places = HashMap::new();
        for (line, _) in &self.lines {
            let [status, relay, reply, queued_as] =
                [&line.status, &line.relay, &line.reply, &line.queued_as].map(Option::as_deref);
            if line.to.is_empty() && status == Some("expired") {
                recipients
                    .iter_mut()
                    .filter(|known| known.is_waiting())
                    .for_each(|known| known.status = status);
            } else if status.is_some() || !line.logs_end {
                let nobody = (line.to.is_empty() && status.is_some()).then_some(None);
                for to in line.to.iter().map(|to| Some(to.as_str())).chain(nobody) {
                    let recipient = Recipient { to, status, relay, reply, queued_as };
                    match *places.entry(to).or_insert(recipients.len()) {
                        place if place == recipients.len() => recipients.push(recipient),
                        place if status.is_some() => recipients[place] = recipient,
                        _ => {}
                    }
                }
            }
        }
        recipients
    }

    /// Whether no more lines are to be expected.
    pub fn is_over(&self) -> bool {
        let is_delivered = || {
            let recipients = self.recipients();
            !recipients.is_empty() && !recipients.iter().any(Recipient::is_waiting)
        };
        self.is_closed || (!self.lines.iter().any(|(line, _)| line.logs_end) && is_delivered())
    }
}

impl Journey {
    /// `hops` are in the order of their first lines. A filter's hop may well log before the one that feeds it.
    pub fn new(hops: Vec<Hop>) -> Journey {
        let mut senders = HashMap::new();
        for (place, hop) in hops.iter().enumerate() {
            senders
                .extend(hop.lines.iter().filter_map(|(line, _)| Some((line.queued_as.as_deref()?, place))));
        }
        let sender_of = |&place: &usize| {
            senders.get(hops[place].first().id.as_deref()?).copied().filter(|&sender| sender != place)
        };
        let depth = |place| std::iter::successors(Some(place), sender_of).take(JOURNEY_HOPS_MAX).count();
        let depths = Vec::from_iter((0..hops.len()).map(depth));
        let mut hops = Vec::from_iter(depths.into_iter().zip(hops));
        hops.sort_by_key(|(depth, _)| *depth);
        Journey(hops.into_iter().map(|(_, hop)| hop).collect())
    }

    /// That of its first line, which orders journeys.
    pub fn key(&self) -> SortKey {
        self.hits().map(|hit| hit.view().key()).min().expect("a journey has a line")
    }

    pub fn held_bytes(&self) -> usize {
        self.hits().map(weight).sum()
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.0.iter().flat_map(|hop| &hop.lines).map(|(line, _)| line)
    }

    fn hits(&self) -> impl Iterator<Item = &Hit> {
        self.0.iter().flat_map(|hop| &hop.lines).map(|(_, hit)| hit)
    }

    /// `sent` to a hop whose own verdicts are known is not the last word.
    fn recipients(&self) -> Vec<Recipient<'_>> {
        let all: Vec<_> = self.0.iter().map(Hop::recipients).collect();
        let has_verdicts = self.0.iter().zip(&all).enumerate().filter(|(_, (_, all))| !all.is_empty());
        let judged: HashMap<_, _> =
            has_verdicts.filter_map(|(at, (hop, _))| Some((hop.first().id.as_deref()?, at))).collect();
        let last_words = all.into_iter().enumerate().flat_map(|(at, mut recipients)| {
            let is_passed_on = |id: &str| judged.get(id).is_some_and(|next| *next != at);
            recipients.retain(|recipient| !recipient.queued_as.is_some_and(is_passed_on));
            recipients
        });
        last_words.collect()
    }

    pub fn is(&self, asked: &Asked<'_>) -> bool {
        let has = |wanted: &str, of: fn(&Line) -> &[String]| {
            wanted.is_empty() || self.lines().flat_map(of).any(|value| fits(wanted, value))
        };
        let ends_as = |recipient: &Recipient<'_>| {
            recipient.status.is_some_and(|status| status.eq_ignore_ascii_case(asked.status))
        };
        // A connection that got an id and then sent nothing is no mail.
        let is_mail = |line: &Line| {
            line.from.is_some() || line.message_id.is_some() || line.status.is_some() || !line.to.is_empty()
        };
        self.hits().any(|hit| asked.times.contains(hit.view().event.time_us))
            && (!asked.id.is_empty() || self.lines().any(is_mail))
            && has(asked.id, |line| line.id.as_slice())
            && has(asked.message_id, |line| line.message_id.as_slice())
            && has(asked.from, |line| line.from.as_slice())
            && (has(asked.to, |line| &line.to) || has(asked.to, |line| line.orig_to.as_slice()))
            && (asked.status.is_empty() || self.recipients().iter().any(ends_as))
    }

    pub fn describe(&self, describer: &mut Describer) -> reading::Journey<'static> {
        let mut views: Vec<_> = self.hits().map(Hit::view).collect();
        views.sort_by_key(|view| view.key());
        let recipient = |recipient: Recipient<'_>| reading::Recipient {
            to: recipient.to.map(String::from),
            status: recipient.status.map(String::from),
            relay: recipient.relay.map(String::from),
            reply: recipient.reply.map(String::from),
        };
        reading::Journey {
            ids: self.0.iter().filter_map(|hop| hop.first().id.clone()).collect(),
            from: self.lines().find_map(|line| line.from.clone()),
            message_id: self.lines().find_map(|line| line.message_id.clone()),
            time: timestamp(views[0].event.time_us),
            recipients: self.recipients().into_iter().map(recipient).collect(),
            events: views.into_iter().map(|view| describer.found(view).into_owned()).collect(),
        }
    }
}
