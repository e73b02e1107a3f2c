//! Where notifications go.

use http::Uri;
use logweir_api::channels::ChannelRequest;
use logweir_model::Invalid;
use serde::{Deserialize, Serialize};

const ADDRESS_BYTES_MAX: usize = 2000;

/// A URL is a secret, so no message may repeat one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Webhook(String),
    Slack(String),
    Alertmanager(String),
    Email(String),
}

impl Channel {
    pub fn new(request: ChannelRequest) -> Result<Channel, Invalid> {
        let ChannelRequest { webhook, slack, alertmanager, email, .. } = request;
        let trimmed = |address: Option<String>, kind: fn(String) -> Channel| {
            address.map(|address| kind(address.trim().into()))
        };
        let given = [
            trimmed(webhook, Channel::Webhook),
            trimmed(slack, Channel::Slack),
            trimmed(alertmanager, Channel::Alertmanager),
            trimmed(email, Channel::Email),
        ];
        let Ok([channel]) = <[Channel; 1]>::try_from(Vec::from_iter(given.into_iter().flatten())) else {
            return Err(Invalid("give one of --webhook, --slack, --alertmanager and --email".into()));
        };
        match &channel {
            Channel::Email(address) if address.parse::<lettre::Address>().is_err() => Err(Invalid(format!(
                "{address:?} is not a mail address; write one such as oncall@example.com"
            ))),
            Channel::Webhook(url) | Channel::Slack(url) | Channel::Alertmanager(url)
                if host_of(url).is_none() =>
            {
                Err(Invalid(format!(
                    "that is not a URL of up to {ADDRESS_BYTES_MAX} bytes; write one such as https://hooks.example.com/abc"
                )))
            }
            _ => Ok(channel),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Channel::Webhook(_) => "webhook",
            Channel::Slack(_) => "slack",
            Channel::Alertmanager(_) => "alertmanager",
            Channel::Email(_) => "email",
        }
    }

    /// What may be shown of its address.
    pub fn shown(&self) -> String {
        match self {
            Channel::Webhook(url) | Channel::Slack(url) | Channel::Alertmanager(url) => {
                host_of(url).unwrap_or_default()
            }
            Channel::Email(address) => address.clone(),
        }
    }
}

/// With its port, if it has one.
fn host_of(url: &str) -> Option<String> {
    let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))?;
    let host = uri.authority()?.as_str().rsplit('@').next()?;
    let has_sound_port = uri.port_u16().is_some() || Some(host) == uri.host();
    (url.len() <= ADDRESS_BYTES_MAX && has_sound_port && !uri.host()?.is_empty()).then(|| host.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_of_a_url_is_shown() {
        assert_eq!(
            host_of("https://me:secret@example.com:8443/secret?x=secret").unwrap(),
            "example.com:8443"
        );
        for bad in
            ["example.com/hook", "ftp://example.com", "http://", "http://a b", "http://a:99999/", "file:///x"]
        {
            assert_eq!(host_of(bad), None, "{bad}");
        }
    }
}
