//! A request that has passed the gate, as its handler sees it.

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::extract::Query;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use logweir_api::Operation;
use logweir_model::{Log, now_ms};
use logweir_query::Scope;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::access::{Credential, Who, audit};
use crate::app::App;
use crate::error::{Error, Result};
use crate::upload::Upload;

const HEADER_CHARS_MAX: usize = 2000;

pub struct Call {
    pub app: Arc<App>,
    pub operation: &'static Operation,
    /// `None` only on a route that needs no role.
    pub who: Option<Who>,
    pub credential: Credential,
    pub from: IpAddr,
    pub is_https: bool,
    /// What the path has for `{name}`.
    pub name: String,
    pub uri: Uri,
    /// The body, if it is JSON.
    pub json: Vec<u8>,
    /// The body, unless it is JSON.
    pub upload: Mutex<Upload>,
    /// For a successful answer.
    pub headers: Mutex<HeaderMap>,
    /// The client asks for raw bytes in frames.
    pub wants_frames: bool,
    /// Those that have not been sent yet.
    pub warnings: Mutex<Vec<String>>,
    /// The first warnings have told of damage, so later ones need not reach the client.
    pub has_warned_of_damage: AtomicBool,
    /// Set when the client goes away.
    pub cancel: Arc<AtomicBool>,
}

pub fn parameters<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    Query::try_from_uri(uri).map(|query| query.0).map_err(|error| {
        let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        Error::invalid(format!("bad parameter: {cause}; see /api/v1/openapi.json"))
    })
}

impl Call {
    pub fn who(&self) -> &Who {
        self.who.as_ref().expect("the route needs a role")
    }

    /// Who the caller is by now. It fails once they have been revoked, and may wait for their sign-in provider.
    pub fn who_now(&self) -> Result<Who> {
        let view = self.app.catalog.view();
        if let Some((people, id, _)) = self.app.authenticator.person(&view, &self.credential, now_ms())
            && !people.is_being_asked(id)
        {
            people.recheck_if_due(&self.app.catalog, id);
        }
        let who = self.app.authenticator.identify(&self.app.catalog.view(), &self.credential, now_ms())?;
        Ok(who.acting(self.operation.access))
    }

    /// A log that is being collected.
    pub fn log(&self, name: &str) -> Result<Log> {
        self.app.look_up(|view| self.who().log(view, name).cloned())
    }

    pub fn scope(&self, logs: Vec<Log>) -> Scope {
        Scope { cancel: self.cancel.clone(), ..self.app.scope(&self.who().name, logs) }
    }

    /// The logs with a name, or that match a glob.
    pub fn select(&self, pattern: &str) -> Result<Scope> {
        let logs = self.app.look_up(|view| self.who().select(view, pattern))?;
        let (who, view) = (self.who().clone(), self.app.catalog.view());
        let is_log = Arc::new(move |name: &str| who.log(&view, name).is_ok());
        Ok(Scope { is_log: Some(is_log), ..self.scope(logs) })
    }

    pub fn set_header(&self, name: HeaderName, text: &str) {
        let printable = |c| if matches!(c, ' '..='~') { c } else { '?' };
        let text: String = text.chars().take(HEADER_CHARS_MAX).map(printable).collect();
        self.headers.lock().insert(name, HeaderValue::try_from(text).expect("printable ASCII fits a header"));
    }

    /// A JSON answer lists these as `warnings`. Raw bytes have them in a header, or later in a frame.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.lock().push(warning.into());
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    /// Records a change that the caller has made.
    pub fn audit(&self, action: &str, target: &str, detail: &str) {
        audit::record(self.app.catalog.raw(), self.who(), action, target, detail);
    }
}
