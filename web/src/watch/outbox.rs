//! Delivering notifications: in order for each alert and channel, and again until they arrive.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use logweir_alerts::{Channel, Notification, State as Said};
use logweir_api::alerts::{Finding, Happening};
use logweir_model::{Alert, now_ms};

use super::channels;
use super::observe::Learnt;
use super::state::{History, Letter, Slot, State, happening};
use super::stored::{self, Stored};
use crate::app::App;
use crate::error::Result;
use crate::timestamp;

/// For one alert. Past either, the oldest notification is given up.
const LETTERS_MAX: usize = 100;
const GROUPS_MAX: usize = 4000;
const GIVE_UP_MS: u64 = 86_400_000;
const RETRY_MIN: Duration = Duration::from_secs(1);
const RETRY_MAX: Duration = Duration::from_secs(30);
/// So that a channel that hangs holds up no other.
const SENDING_MAX_PER_CHANNEL: usize = 4;
/// Alertmanager forgets its alerts when it restarts.
const REMIND_EVERY: Duration = Duration::from_secs(60);

pub fn notification(alert: &Alert, state: Said, end_ms: u64, groups: Vec<Finding>) -> Notification {
    let settings = &alert.settings;
    let when = if settings.new_patterns { "new patterns" } else { settings.when.trim() };
    Notification {
        id: format!("{:08x}-{end_ms}-{:08x}", alert.id, fastrand::u32(..)),
        alert: alert.name.to_string(),
        state,
        condition: format!("{when} over {} in {}", settings.over, settings.question.log),
        time: timestamp(end_ms),
        doubt: None,
        groups,
    }
}

pub fn post(
    state: &mut State,
    notification: Notification,
    channels: &[String],
    happenings: &mut Vec<Happening>,
) {
    state.outbox.push_back(Letter { notification, posted_ms: now_ms(), channels: channels.into() });
    let groups =
        |state: &State| state.outbox.iter().map(|letter| letter.notification.groups.len()).sum::<usize>();
    while state.outbox.len() > LETTERS_MAX || groups(state) > GROUPS_MAX {
        let Some(Letter { notification, channels, .. }) = state.outbox.pop_front() else { break };
        let detail =
            format!("{} to {}: too many were waiting", notification.state.word(), channels.join(", "));
        happenings.push(happening("undelivered", &detail));
    }
}

/// Of one alert to one channel.
struct Line {
    /// It gives whether all went well.
    sending: Option<JoinHandle<bool>>,
    retry_at: Instant,
    pause: Duration,
    reminded: Instant,
}

#[derive(Default)]
pub struct Deliveries {
    lines: HashMap<(u32, String), Line>,
    sending: HashMap<String, usize>,
}

impl Deliveries {
    /// Notes the attempts that have ended.
    pub fn reap(&mut self, is_watched: impl Fn(u32) -> bool) {
        for ((_, channel), line) in &mut self.lines {
            let Some(ended) = line.sending.take_if(|thread| thread.is_finished()) else { continue };
            *self.sending.entry(channel.clone()).or_insert(1) -= 1;
            line.pause = match ended.join() {
                Ok(true) => Duration::ZERO,
                _ => (line.pause * 2).clamp(RETRY_MIN, RETRY_MAX),
            };
            (line.retry_at, line.reminded) = (Instant::now() + line.pause, Instant::now());
        }
        self.lines.retain(|(id, _), line| line.sending.is_some() || is_watched(*id));
    }

    /// Begins the attempts that are due. It never waits.
    pub fn send(&mut self, app: &Arc<App>, alert: &Arc<Alert>, slot: &Arc<Slot>) {
        let look = |state: &State| {
            let waiting =
                BTreeSet::from_iter(state.outbox.iter().flat_map(|letter| &letter.channels).cloned());
            (waiting, state.verdict.groups.told().next().is_some())
        };
        let Some((waiting, is_firing)) = slot.peek(look) else { return };
        for channel in waiting.iter().chain(alert.settings.notify.iter().filter(|_| is_firing)) {
            let now = Instant::now();
            let line = self.lines.entry((slot.id, channel.clone())).or_insert(Line {
                sending: None,
                retry_at: now,
                pause: Duration::ZERO,
                reminded: now,
            });
            let is_wanted = waiting.contains(channel) || line.reminded.elapsed() >= REMIND_EVERY;
            let sending = self.sending.entry(channel.clone()).or_default();
            if is_wanted
                && line.sending.is_none()
                && line.retry_at <= now
                && *sending < SENDING_MAX_PER_CHANNEL
            {
                let (app, alert, slot, channel) = (app.clone(), alert.clone(), slot.clone(), channel.clone());
                let attempt = move || attempt(&app, &alert, &slot, &channel).unwrap_or(false);
                line.sending = std::thread::Builder::new().name("delivery".into()).spawn(attempt).ok();
                *sending += usize::from(line.sending.is_some());
            }
        }
    }
}

/// Sends the channel's oldest notification, or with none a reminder. Says whether it arrived.
fn attempt(app: &App, alert: &Alert, slot: &Slot, name: &str) -> Result<bool> {
    let is_for_channel = |letter: &Letter| letter.channels.iter().any(|channel| channel == name);
    let (mut oldest, mut told) = (None, Vec::new());
    slot.change(app, |state, _| {
        oldest = state
            .outbox
            .iter()
            .find(|letter| is_for_channel(letter))
            .map(|letter| (letter.notification.clone(), letter.posted_ms));
        told.extend(state.verdict.groups.told().filter(|_| oldest.is_none()).cloned());
        false
    })?;
    let channel = channels::get(app, name);
    let Some((oldest, posted_ms)) = oldest else {
        return Ok(tell_alertmanager(app, alert, &channel?, Said::Firing, told).is_ok());
    };
    let is_removed = channel.as_ref().is_err_and(|error| error.status == axum::http::StatusCode::NOT_FOUND);
    let sent =
        channel.map_err(|error| error.message).and_then(|channel| app.config.sender.send(&channel, &oldest));
    let what = format!("{} to {name}", oldest.state.word());
    slot.change(app, |state, happenings| {
        let last_error = state.errors.remove(name);
        match &sent {
            Ok(()) => happenings.push(happening("delivered", &what)),
            Err(error) if is_removed || now_ms() > posted_ms + GIVE_UP_MS => {
                happenings.push(happening("undelivered", &format!("{what}: {error}")));
            }
            Err(error) => {
                happenings
                    .extend(last_error.is_none().then(|| happening("retrying", &format!("{what}: {error}"))));
                state.errors.insert(name.into(), error.clone());
                return last_error.as_ref() != Some(error);
            }
        }
        let letter = state.outbox.iter_mut().find(|letter| letter.notification.id == oldest.id);
        letter.into_iter().for_each(|letter| letter.channels.retain(|channel| channel != name));
        state.outbox.retain(|letter| !letter.channels.is_empty());
        true
    })?;
    Ok(sent.is_ok())
}

fn tell_alertmanager(
    app: &App,
    alert: &Alert,
    channel: &Channel,
    said: Said,
    groups: Vec<Finding>,
) -> std::result::Result<(), String> {
    match channel {
        Channel::Alertmanager(_) if !groups.is_empty() => {
            app.config.sender.send(channel, &notification(alert, said, now_ms(), groups))
        }
        _ => Ok(()),
    }
}

/// Forgets an alert that has been removed, and ends it in Alertmanager. Other channels are not told, since its cause may
/// well go on. It gives warnings.
pub fn withdraw(app: &App, alert: &Alert) -> Result<Vec<String>> {
    let state = Stored::<State>::load(app, alert.id).ok().and_then(|stored| stored.value).unwrap_or_default();
    let told = Vec::from_iter(state.verdict.groups.told().cloned());
    let failed = alert.settings.notify.iter().filter_map(|name| {
        let error =
            tell_alertmanager(app, alert, &channels::get(app, name).ok()?, Said::Resolved, told.clone())
                .err()?;
        Some(format!("channel {name} may show {} as firing for up to a day: {error}", alert.name))
    });
    let mut warnings = Vec::from_iter(failed);
    if !state.outbox.is_empty() {
        warnings.push(format!(
            "{} notifications of {} had not been delivered, and are dropped",
            state.outbox.len(),
            alert.name
        ));
    }
    stored::remove::<State>(app, alert.id)?;
    stored::remove::<History>(app, alert.id)?;
    stored::remove::<Learnt>(app, alert.id)?;
    Ok(warnings)
}
