//! Finding the server: the environment first, then the data folder's `server.json` or saved login.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

const SERVER_FILE: &str = "server.json";
const LOGIN_FILE: &str = "login.json";

/// The data folder when neither `--data` nor `LOGWEIR_DATA` names one.
pub fn default_data_folder() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("logweir")
}

/// What `server.json` and `login.json` hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub url: String,
    pub token: String,
    /// A PEM file of the certificates to trust instead of the public authorities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<PathBuf>,
    /// The file that this was read from, if any.
    #[serde(skip)]
    pub source: Option<&'static str>,
}

#[derive(Debug, Default)]
pub struct Environment {
    pub url: Option<String>,
    pub token: Option<String>,
    pub ca: Option<PathBuf>,
}

impl Environment {
    pub fn read() -> Environment {
        let get = |name| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty());
        Environment {
            url: get("LOGWEIR_URL"),
            token: get("LOGWEIR_TOKEN"),
            ca: get("LOGWEIR_CA").map(Into::into),
        }
    }
}

impl Server {
    pub fn find(data: &Path) -> Result<Server> {
        let environment = Environment::read();
        let mut saved = Vec::new();
        if environment.url.is_none() || environment.token.is_none() {
            for name in [SERVER_FILE, LOGIN_FILE] {
                saved.extend(read_saved(data, name)?);
            }
        }
        // Starting a server and signing in both mean "use this one from now on".
        saved.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        choose(environment, saved.into_iter().map(|(_, server)| server))?.with_context(|| {
            format!(
                "no server is known in {}; start one with `logweir serve`, name its folder with --data, \
                 run `logweir login URL`, or set LOGWEIR_URL and LOGWEIR_TOKEN",
                data.display()
            )
        })
    }

    /// The same server, which may have restarted on another port or with another token.
    pub fn found_again(self, data: &Path) -> Server {
        Server::find(data)
            .ok()
            .filter(|found| self.source == Some(SERVER_FILE) && found.source == self.source)
            .unwrap_or(self)
    }

    pub fn is_saved_login(&self) -> bool {
        self.source == Some(LOGIN_FILE)
    }

    /// Replaces the saved login. Temporary files are private from the start, so the token is never exposed.
    pub fn save_login(&self, data: &Path) -> Result<()> {
        let save = || -> Result<()> {
            std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700)
                .recursive(true)
                .create(data)?;
            let mut file = tempfile::NamedTempFile::new_in(data)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            file.as_file().sync_all()?;
            file.persist(data.join(LOGIN_FILE))?;
            Ok(())
        };
        save().with_context(|| {
            format!("cannot save the login in {}; choose a folder with --data", data.display())
        })
    }

    /// Removes the saved login and returns it.
    pub fn take_login(data: &Path) -> Result<Option<Server>> {
        let path = data.join(LOGIN_FILE);
        let Some((_, server)) = read_saved(data, LOGIN_FILE)? else { return Ok(None) };
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        Ok(Some(server))
    }
}

fn read_saved(data: &Path, name: &'static str) -> Result<Option<(SystemTime, Server)>> {
    let path = &data.join(name);
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => bail!(
            "cannot read {}: {error}; run as the server's user, or set LOGWEIR_URL and LOGWEIR_TOKEN",
            path.display()
        ),
    };
    match serde_json::from_slice(&bytes) {
        Ok(server) => Ok(Some((fs::metadata(path)?.modified()?, Server { source: Some(name), ..server }))),
        Err(error) => {
            bail!(
                "{} is damaged ({error}); remove it, then restart the server or sign in again",
                path.display()
            )
        }
    }
}

/// `saved` is in order of preference. A saved token is only ever sent to the address saved with it.
fn choose(environment: Environment, saved: impl IntoIterator<Item = Server>) -> Result<Option<Server>> {
    let url = environment.url.map(|url| base_url(&url).context("bad LOGWEIR_URL")).transpose()?;
    let fits = |server: &Server| url.as_ref().is_none_or(|url| url == server.url.trim_end_matches('/'));
    let server = match (saved.into_iter().find(fits), url) {
        (Some(server), _) => server,
        (None, Some(url)) if environment.token.is_some() => Server { url, ..Server::default() },
        (None, Some(url)) => {
            bail!("no token is known for {url}; set LOGWEIR_TOKEN, or run `logweir login {url}`")
        }
        (None, None) => return Ok(None),
    };
    Ok(Some(Server {
        url: base_url(&server.url)?,
        token: environment.token.unwrap_or(server.token),
        ca: environment.ca.or(server.ca),
        source: server.source,
    }))
}

/// The address without a query, a fragment or a final slash, so that a link to the page serves too.
pub fn base_url(text: &str) -> Result<String> {
    let url = text.trim().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    match url.parse::<ureq::http::Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => Ok(url.to_owned()),
        _ => bail!("{url:?} is not a server's address; write one such as https://logs.example.com:7040"),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn server(url: &str, token: &str) -> Server {
        Server { url: url.into(), token: token.into(), ..Server::default() }
    }

    fn chosen(url: Option<&str>, token: Option<&str>) -> Result<Option<Server>> {
        let environment = Environment { url: url.map(Into::into), token: token.map(Into::into), ca: None };
        choose(environment, [server("http://a/", "ta"), server("https://b", "tb")])
    }

    #[test]
    fn the_environment_wins_over_saved_servers() {
        assert_eq!(chosen(None, None).unwrap(), Some(server("http://a", "ta")));
        assert_eq!(chosen(None, Some("t")).unwrap(), Some(server("http://a", "t")));
        assert_eq!(chosen(Some("https://b/"), None).unwrap(), Some(server("https://b", "tb")));
        assert_eq!(chosen(Some("http://c"), Some("t")).unwrap(), Some(server("http://c", "t")));
        assert_eq!(choose(Environment::default(), []).unwrap(), None);
    }

    #[test]
    fn a_saved_token_is_not_sent_to_another_server() {
        assert!(chosen(Some("http://c"), None).unwrap_err().to_string().contains("LOGWEIR_TOKEN"));
    }

    #[test]
    fn a_link_is_an_address_and_a_bare_host_is_not() {
        assert_eq!(base_url("https://a:1/logs/?log=x#token=t").unwrap(), "https://a:1/logs");
        for bad in ["", "a:7040", "ftp://a", "http://", "http://a b"] {
            assert!(base_url(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_login_is_saved_privately_and_taken_once() {
        let folder = tempfile::tempdir().unwrap();
        let data = folder.path().join("new");
        server("http://a", "t").save_login(&data).unwrap();
        assert_eq!(fs::metadata(data.join(LOGIN_FILE)).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(Server::take_login(&data).unwrap().unwrap().token, "t");
        assert_eq!(Server::take_login(&data).unwrap(), None);
    }
}
