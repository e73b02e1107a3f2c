//! One attempt to deliver a notification.

use std::path::PathBuf;
use std::time::Duration;

use lettre::Transport;
use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Message};
use lettre::transport::smtp::SmtpTransport;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use logweir_model::Invalid;
use serde::Deserialize;
use serde_json::Value;
use ureq::tls::TlsConfig;

use crate::{Channel, Notification};

const TIMEOUT: Duration = Duration::from_secs(10);
const ALERTMANAGER_PATH: &str = "/api/v2/alerts";
const STARTTLS_PORT: u16 = 587;
const IMPLICIT_TLS_PORT: u16 = 465;

/// The table `[smtp]` of a server's settings.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Smtp {
    host: String,
    port: Option<u16>,
    from: String,
    /// By default, implicit on port 465 and STARTTLS elsewhere.
    tls: Option<SmtpTls>,
    /// A PEM file with a further authority to trust.
    ca: Option<PathBuf>,
    username: Option<String>,
    password: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SmtpTls {
    Starttls,
    Implicit,
}

impl Smtp {
    fn transport(&self) -> Result<(SmtpTransport, Mailbox), String> {
        let from =
            self.from.parse().map_err(|_| format!("from is {:?}, which is no mail address", self.from))?;
        let mut tls = TlsParameters::builder(self.host.clone());
        if let Some(path) = &self.ca {
            let pem =
                std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            tls = tls
                .add_root_certificate(Certificate::from_pem(&pem).map_err(|error| format!("ca: {error}"))?);
        }
        let tls = tls.build().map_err(|error| error.to_string())?;
        let is_implicit =
            self.tls.map_or(self.port == Some(IMPLICIT_TLS_PORT), |tls| tls == SmtpTls::Implicit);
        let (tls, port) = if is_implicit {
            (Tls::Wrapper(tls), IMPLICIT_TLS_PORT)
        } else {
            (Tls::Required(tls), STARTTLS_PORT)
        };
        // The builder is "dangerous" only until it is given its TLS.
        let builder = SmtpTransport::builder_dangerous(&self.host)
            .tls(tls)
            .port(self.port.unwrap_or(port))
            .timeout(Some(TIMEOUT));
        match (self.username.clone(), self.password.clone()) {
            (Some(name), Some(password)) => Ok((builder.credentials((name, password).into()).build(), from)),
            (None, None) => Ok((builder.build(), from)),
            _ => Err("give both username and password, or neither".into()),
        }
    }
}

#[derive(Clone)]
pub struct Sender {
    http: ureq::Agent,
    mail: Option<(SmtpTransport, Mailbox)>,
}

impl Sender {
    pub fn new(smtp: Option<&Smtp>) -> Result<Sender, Invalid> {
        let http = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            // A connection that has lain idle may be dead, and notifications are rare.
            .max_idle_connections(0)
            .tls_config(
                TlsConfig::builder()
                    .unversioned_rustls_crypto_provider(logweir_proto::crypto_provider())
                    .build(),
            )
            .user_agent(concat!("logweir/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(TIMEOUT));
        let mail =
            smtp.map(Smtp::transport).transpose().map_err(|cause| Invalid(format!("bad [smtp]: {cause}")))?;
        Ok(Sender { http: http.build().into(), mail })
    }

    /// Refuses a channel that this server cannot send to.
    pub fn check(&self, channel: &Channel) -> Result<(), Invalid> {
        matches!(channel, Channel::Email(_)).then(|| self.mail()).transpose().map(drop).map_err(Invalid)
    }

    fn mail(&self) -> Result<&(SmtpTransport, Mailbox), String> {
        self.mail.as_ref().ok_or_else(|| {
            "the server has no mail settings; add [smtp] to its --config file, and restart it".into()
        })
    }

    /// The error is for people, and has no secret in it.
    pub fn send(&self, channel: &Channel, notification: &Notification) -> Result<(), String> {
        match channel {
            Channel::Webhook(url) => self.post(url, &notification.for_webhook()),
            Channel::Slack(url) => self.post(url, &notification.for_slack()),
            Channel::Alertmanager(url) => {
                let url = format!(
                    "{}{ALERTMANAGER_PATH}",
                    url.trim_end_matches('/').trim_end_matches(ALERTMANAGER_PATH)
                );
                self.post(&url, &notification.for_alertmanager(jiff::Timestamp::now()))
            }
            Channel::Email(address) => {
                self.post_mail(address, notification).map_err(|error| error.to_string())
            }
        }
    }

    fn post(&self, url: &str, body: &Value) -> Result<(), String> {
        let answer = self.http.post(url).content_type("application/json").send(body.to_string());
        match answer.map(|answer| answer.status()) {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) if status.is_redirection() => {
                Err(format!("it answered {status}, and redirects are not followed; give the final URL"))
            }
            Ok(status) => Err(format!("it answered {status}")),
            Err(ureq::Error::Timeout(_)) => {
                Err(format!("it has not answered in {} seconds", TIMEOUT.as_secs()))
            }
            Err(ureq::Error::Io(error)) => Err(error.to_string()),
            Err(error @ (ureq::Error::HostNotFound | ureq::Error::Rustls(_) | ureq::Error::Protocol(_))) => {
                Err(error.to_string())
            }
            // Others may quote the URL.
            Err(_) => Err("the connection failed".into()),
        }
    }

    fn post_mail(
        &self,
        address: &str,
        notification: &Notification,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let (transport, from) = self.mail()?;
        let (subject, body) = notification.for_mail();
        let message = Message::builder()
            .message_id(Some(format!("<{}@{}>", notification.id, from.email.domain())))
            .from(from.clone())
            .to(address.parse()?)
            .subject(subject)
            .header(ContentType::TEXT_PLAIN)
            .body(body)?;
        transport.send(&message)?;
        Ok(())
    }
}
