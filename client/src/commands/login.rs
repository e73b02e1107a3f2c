//! `logweir login` and `logweir logout`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use logweir_api::access::{Account, GET_SESSION, SIGN_IN, SIGN_IN_WAYS, SIGN_OUT, SignInRequest};

use crate::api::{Api, Call};
use crate::output::{Output, inert};
use crate::prompt;
use crate::server::{Environment, Server, base_url};

#[derive(Debug, Args)]
pub struct Login {
    /// The server's address, or the sign-in link that it printed
    url: String,
    /// Sign in as this user; the password is asked for, or read from standard input
    #[arg(long, value_name = "NAME", conflicts_with = "token")]
    user: Option<String>,
    /// Sign in with this token; without --user or this, one is read from LOGWEIR_TOKEN or standard input
    #[arg(long)]
    token: Option<String>,
    /// A PEM file of the authority that signed the server's certificate [default: LOGWEIR_CA]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Login {
    pub(super) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let environment = Environment::read();
        let ca = self.ca.or(environment.ca).map(std::path::absolute).transpose()?;
        let mut server = Server { url: base_url(&self.url)?, ca, ..Server::default() };
        let linked = self.url.split_once("#token=").map(|(_, token)| token.to_owned());
        let token = self.token.or(linked).or(environment.token);
        // An older server does not know the question.
        let has_provider = || {
            let ways = Api::new(server.clone(), None).and_then(|api| api.ask(Call::to(&SIGN_IN_WAYS)));
            ways.is_ok_and(|ways| ways.reply.oidc.is_some())
        };
        let user = match (self.user, &token) {
            (None, None) if has_provider() => {
                out.notice(format_args!(
                    "sign in at {}/?view=account, and paste the token that you get there; for a local account, give --user",
                    server.url
                ))?;
                None
            }
            (None, None) if prompt::is_interactive() => {
                Some(prompt::line("user (or nothing, to give a token)")?)
            }
            (user, _) => user,
        };
        let token = match (user.filter(|name| !name.is_empty()), token) {
            (Some(name), _) => {
                let request = SignInRequest {
                    name: Some(name),
                    password: Some(prompt::secret("password")?),
                    token: None,
                };
                Api::new(server.clone(), None)?.ask(Call::to(&SIGN_IN).body(&request))?.reply.token
            }
            (None, Some(token)) => token,
            (None, None) => prompt::secret("token")?,
        };
        server.token = token.trim().into();
        let session = Api::new(server.clone(), None)?.ask(Call::to(&GET_SESSION))?.reply;
        server.save_login(data)?;
        if environment.url.is_some_and(|url| base_url(&url).is_ok_and(|url| url != server.url)) {
            out.notice("warning: LOGWEIR_URL names another server, and wins over this login; unset it")?;
        }
        let Account { name, role, .. } = &session.account;
        let line = format!("signed in to {} as {} ({role})", server.url, inert(name));
        out.either(&session, line)
    }
}

pub(super) fn logout(data: &Path, out: &mut Output) -> Result<()> {
    let Some(server) = Server::take_login(data)? else { return out.notice("there is no saved login") };
    let url = server.url.clone();
    if let Err(error) = Api::new(server, None).and_then(|api| api.ask(Call::to(&SIGN_OUT))) {
        out.notice(format_args!(
            "warning: the login is forgotten here, but the server was not told: {error}"
        ))?;
    }
    out.line(format!("signed out of {url}"))
}
