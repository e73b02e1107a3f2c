//! Adding, testing and removing channels.

use logweir_alerts::{Channel, Notification, State};
use logweir_api::Empty;
use logweir_api::alerts::Finding;
use logweir_api::channels::{self as api, ChannelList, ChannelRequest};
use logweir_model::LogName;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::watch::channels;

const CHANNELS_MAX: usize = 1000;

fn describe(call: &Call, name: String, channel: &Channel) -> api::Channel {
    let to = if call.who().projects.is_empty() { channel.shown() } else { String::new() };
    api::Channel { name, kind: channel.kind().into(), to }
}

pub fn list(call: &Call) -> Result<ChannelList> {
    Ok(ChannelList {
        channels: channels::all(&call.app)?
            .into_iter()
            .map(|(name, channel)| describe(call, name, &channel))
            .collect(),
    })
}

pub fn add(call: &Call, request: ChannelRequest) -> Result<api::Channel> {
    let name = request.name.clone();
    LogName::check_word("a channel", &name)?;
    let channel = Channel::new(request)?;
    call.app.config.sender.check(&channel)?;
    if channels::all(&call.app)?.len() >= CHANNELS_MAX {
        return Err(Error::conflict(format!("there are {CHANNELS_MAX} channels, the limit; remove some")));
    }
    channels::add(&call.app, &name, channel.clone())?;
    call.audit("add channel", &name, &format!("{} to {}", channel.kind(), channel.shown()));
    Ok(describe(call, name, &channel))
}

pub fn test(call: &Call) -> Result<Empty> {
    let channel = channels::get(&call.app, &call.name)?;
    let time = crate::timestamp(logweir_model::now_ms());
    let examples = vec![format!("{} is testing the channel {}", call.who().name, call.name)];
    let link = format!("{}/?view=alerts", call.app.config.public_url);
    let test = Notification {
        id: format!("test-{:016x}", fastrand::u64(..)),
        alert: "logweir/test".into(),
        state: State::Firing,
        condition: "this is a test".into(),
        time,
        doubt: None,
        groups: vec![Finding { group: Default::default(), value: Some(1.0), since: time, examples, link }],
    };
    call.audit("test channel", &call.name, "");
    let sender = &call.app.config.sender;
    let mut sent = sender.send(&channel, &test);
    if sent.is_ok() && matches!(channel, Channel::Alertmanager(_)) {
        // It ends by itself, once Alertmanager has had time to pass it on.
        sent = sender.send(
            &channel,
            &Notification { state: State::Resolved, time: time + jiff::SignedDuration::from_mins(5), ..test },
        );
    }
    sent.map(|()| Empty {})
        .map_err(|cause| Error::unavailable(format!("cannot notify {}: {cause}", call.name)))
}

pub fn remove(call: &Call) -> Result<Empty> {
    let view = call.app.catalog.fresh_view();
    if let Some(alert) = view.alerts.values().find(|alert| alert.settings.notify.contains(&call.name)) {
        return Err(Error::conflict(format!(
            "the alert {} notifies {}; give it another channel first",
            alert.name, call.name
        )));
    }
    LogName::check_word("a channel", &call.name)?;
    channels::remove(&call.app, &call.name)?;
    call.audit("remove channel", &call.name, "");
    Ok(Empty {})
}
