//! From a request's headers to its caller.

use std::net::IpAddr;

use axum::http::{HeaderMap, Method, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use ipnet::IpNet;
use logweir_api::{Access, Operation};
use logweir_catalog::{Holder, PersonRecord, SessionRecord, View};
use logweir_model::Role;
use logweir_proto::{digest, is_secret};
use parking_lot::RwLock;

use super::oidc::people::{self, People};
use super::{Kind, Who, grants};
use crate::Config;
use crate::error::{Error, Result};

pub const COOKIE: &str = "logweir_session";
/// The name of whoever has the token of `server.json`.
pub const OWNER: &str = "owner";

/// What a request shows. Secrets are hashed at once, so comparing them gives nothing away by its timing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credential {
    None,
    Bearer(String),
    Cookie(String),
    /// A name from a trusted proxy, and the groups if it is to give those.
    Proxy(String, Option<Vec<String>>),
}

impl Credential {
    pub fn secret_hash(&self) -> Option<&str> {
        match self {
            Credential::Bearer(hash) | Credential::Cookie(hash) => Some(hash),
            Credential::None | Credential::Proxy(..) => None,
        }
    }
}

pub struct Authenticator {
    owner_hash: RwLock<Option<String>>,
    proxy_header: Option<String>,
    proxy_groups_header: Option<String>,
    trusted_proxies: Vec<IpNet>,
    /// `None` without OpenID Connect.
    pub people: Option<People>,
}

pub fn session_cookie(secret: &str, seconds: u64, is_https: bool) -> String {
    let secure = if is_https { "; Secure" } else { "" };
    format!("{COOKIE}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

pub fn cookie_value<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a [u8]> {
    // Other programs on this host may have set cookies that are not text.
    let mut cookies =
        headers.get_all(header::COOKIE).iter().flat_map(|list| list.as_bytes().split(|&byte| byte == b';'));
    cookies.find_map(|cookie| cookie.trim_ascii().strip_prefix(name.as_bytes())?.strip_prefix(b"="))
}

/// Of a header that is repeated, the last is the one that the nearest proxy added.
fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get_all(name).iter().next_back()?;
    str::from_utf8(value.as_bytes()).ok().map(str::trim).filter(|text| !text.is_empty())
}

impl Authenticator {
    pub fn new(config: &Config) -> Authenticator {
        Authenticator {
            owner_hash: (!config.owner_token.is_empty()).then(|| digest(&config.owner_token)).into(),
            proxy_header: config.proxy_header.clone(),
            proxy_groups_header: config.proxy_groups_header.clone(),
            trusted_proxies: config.trusted_proxies.clone(),
            people: config.oidc.clone().map(People::new),
        }
    }

    /// The old token works on unless `save` succeeds.
    pub fn replace_owner(
        &self,
        token: &str,
        save: &dyn Fn(&str) -> std::result::Result<(), String>,
    ) -> Result<()> {
        let mut owner_hash = self.owner_hash.write();
        save(token).map_err(Error::unavailable)?;
        *owner_hash = Some(digest(token));
        Ok(())
    }

    fn trusts(&self, from: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|network| network.contains(&from))
    }

    /// The client's address: the connection's, or the one that a trusted proxy gives.
    pub fn client(&self, headers: &HeaderMap, from: IpAddr) -> IpAddr {
        let forwarded = text(headers, "x-forwarded-for").filter(|_| self.trusts(from));
        forwarded.and_then(|list| list.rsplit(',').next()?.trim().parse().ok()).unwrap_or(from)
    }

    pub fn is_forwarded_https(&self, headers: &HeaderMap, from: IpAddr) -> bool {
        self.trusts(from) && text(headers, "x-forwarded-proto") == Some("https")
    }

    pub fn credential(&self, headers: &HeaderMap, from: IpAddr) -> Credential {
        let authorization = text(headers, "authorization").and_then(|value| value.split_once(' '));
        let bearer = authorization
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| token.trim());
        let proxied =
            self.proxy_header.as_ref().filter(|_| self.trusts(from)).and_then(|name| text(headers, name));
        // A proxy may pass on a token of its own.
        match (bearer.filter(|token| proxied.is_none() || is_secret(token)), proxied) {
            (Some(token), _) => Credential::Bearer(digest(token)),
            (None, Some(name)) => {
                let groups = |header: &String| {
                    let listed = text(headers, header).into_iter().flat_map(|list| list.split(','));
                    listed.map(str::trim).filter(|group| !group.is_empty()).map(String::from).collect()
                };
                Credential::Proxy(name.into(), self.proxy_groups_header.as_ref().map(groups))
            }
            (None, None) => cookie_value(headers, COOKIE)
                .map_or(Credential::None, |secret| Credential::Cookie(digest(secret))),
        }
    }

    /// Shippers also give a token as a password, or as Elasticsearch's API key. Only pushes take those, since a proxy may
    /// pass on a password of its own.
    pub fn credential_of_sender(headers: &HeaderMap) -> Credential {
        let token = || {
            let (scheme, value) = text(headers, "authorization")?.split_once(' ')?;
            let pair =
                BASE64_STANDARD.decode(value.trim()).ok().and_then(|pair| String::from_utf8(pair).ok());
            match (&*scheme.to_ascii_lowercase(), pair.as_ref().and_then(|pair| pair.split_once(':'))) {
                ("basic" | "apikey", Some((token, "") | (_, token))) => Some(digest(token)),
                ("bearer" | "apikey", _) => Some(digest(value.trim())),
                _ => None,
            }
        };
        token().map_or(Credential::None, Credential::Bearer)
    }

    pub fn identify(&self, view: &View, credential: &Credential, now_ms: u64) -> Result<Who> {
        if let Some((people, id, person)) = self.person(view, credential, now_ms) {
            return people
                .vouch(id, now_ms)
                .and_then(|()| grants::who(view, &person.name, &person.groups, None));
        }
        let (holder, refusal) = match credential {
            Credential::None => {
                (None, "not signed in; run `logweir login`, or send `Authorization: Bearer TOKEN`".into())
            }
            Credential::Proxy(name, Some(groups)) => {
                let account = self.resolve(view, &Holder::User(name.clone())).map(|(who, _)| who);
                return grants::who(view, name, groups, account.as_ref());
            }
            Credential::Proxy(name, None) => (
                Some(Holder::User(name.clone())),
                format!(
                    "the proxy signed in {name:?}, who is not a user; ask an admin to run `logweir users add`"
                ),
            ),
            Credential::Bearer(hash) | Credential::Cookie(hash) => (
                self.holder(view, hash, now_ms),
                "the token or session is unknown, expired or revoked; sign in again".into(),
            ),
        };
        holder
            .and_then(|holder| self.resolve(view, &holder))
            .map(|(who, _)| who)
            .ok_or_else(|| Error::unauthorized(refusal))
    }

    /// The sign-in through OpenID Connect that a credential is of, with its id.
    pub fn person<'a>(
        &'a self,
        view: &'a View,
        credential: &Credential,
        now_ms: u64,
    ) -> Option<(&'a People, &'a String, &'a PersonRecord)> {
        let people = self.people.as_ref()?;
        people::find(view, credential.secret_hash()?, now_ms).map(|(id, person)| (people, id, person))
    }

    /// Whose token or session has this hash.
    pub fn holder(&self, view: &View, hash: &str, now_ms: u64) -> Option<Holder> {
        if self.owner_hash.read().as_deref() == Some(hash) {
            return Some(Holder::Owner);
        }
        if let Some(session) = view.sessions.get(hash) {
            let (_, proof) = self.resolve(view, &session.holder)?;
            return (now_ms < session.expires_ms && proof == session.proof).then(|| session.holder.clone());
        }
        let tokens = view.tokens.iter().map(|(name, token)| (name, &token.secret_hash));
        let mut tokens = tokens.chain(view.writers.iter().map(|(name, writer)| (name, &writer.secret_hash)));
        let (name, _) = tokens.find(|(_, secret_hash)| *secret_hash == hash)?;
        Some(Holder::Token(name.clone()))
    }

    /// The holder as the catalog has them now, and their [`SessionRecord::proof`].
    fn resolve(&self, view: &View, holder: &Holder) -> Option<(Who, String)> {
        // A write token comes first, so that it can never pass for another token of its name.
        if let Holder::Token(name) = holder
            && let Some(writer) = view.writers.get(name)
        {
            let projects = vec![writer.log.project.clone()];
            let log = Some(writer.log.clone());
            let who = Who {
                name: name.clone(),
                kind: Kind::Token,
                role: Role::Write,
                projects,
                admin_only_of: None,
                log,
            };
            return Some((who, digest(&writer.secret_hash)));
        }
        let owner_hash = self.owner_hash.read();
        let (name, role, projects, secret_hash) = match holder {
            Holder::Owner => (OWNER, Role::Admin, &[][..], owner_hash.as_ref()?),
            Holder::User(name) => view
                .users
                .get(name)
                .map(|user| (&**name, user.role, &user.projects[..], &user.password_hash))?,
            Holder::Token(name) => view
                .tokens
                .get(name)
                .map(|token| (&**name, token.role, &token.projects[..], &token.secret_hash))?,
        };
        Some((
            Who {
                name: name.into(),
                kind: if matches!(holder, Holder::User(_)) { Kind::User } else { Kind::Token },
                admin_only_of: None,
                role,
                projects: projects.to_vec(),
                log: None,
            },
            digest(secret_hash),
        ))
    }

    pub fn session(&self, view: &View, holder: Holder, expires_ms: u64) -> Option<(Who, SessionRecord)> {
        self.resolve(view, &holder).map(|(who, proof)| (who, SessionRecord { holder, proof, expires_ms }))
    }
}

/// Refuses a change that another site could have made a browser send. No site can add a header, or give a body
/// the type JSON, without a permission that this server never gives.
pub fn check_origin(operation: &Operation, credential: &Credential, headers: &HeaderMap) -> Result<()> {
    let is_safe = match (operation.access, credential) {
        _ if operation.method == Method::GET || text(headers, "x-logweir") == Some("1") => true,
        (Access::Anyone, _) => {
            !headers.contains_key(header::ORIGIN)
                || text(headers, "content-type")
                    .is_some_and(|media_type| media_type.starts_with("application/json"))
        }
        (_, credential) => matches!(credential, Credential::Bearer(_)),
    };
    is_safe
        .then_some(())
        .ok_or_else(|| Error::forbidden("this could be a cross-site request; send `X-Logweir: 1`"))
}

#[cfg(test)]
mod tests {
    use logweir_api::{access, logs};
    use logweir_catalog::{TokenRecord, UserRecord};

    use super::*;
    use crate::samples::{NOW_MS, table};

    fn authenticator() -> Authenticator {
        let (proxy_header, trusted_proxies) = (Some("X-User".into()), vec!["10.0.0.0/8".parse().unwrap()]);
        Authenticator {
            owner_hash: Some(digest("root")).into(),
            proxy_header,
            proxy_groups_header: None,
            trusted_proxies,
            people: None,
        }
    }

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.as_bytes().try_into().unwrap()))
            .collect()
    }

    fn users(password_hash: &str) -> View {
        let user = UserRecord { role: Role::Read, projects: Vec::new(), password_hash: password_hash.into() };
        View { users: table([("dev", user)]), ..View::default() }
    }

    #[test]
    fn callers_are_known_by_token_cookie_or_trusted_proxy() {
        let token =
            TokenRecord { role: Role::Read, projects: Vec::new(), secret_hash: digest("t"), created_ms: 0 };
        let view = View { tokens: table([("ci", token)]), ..users("") };
        let hash_as_token = format!("Bearer {}", digest("t"));
        let name = |from: &str, header| {
            let credential = authenticator().credential(&headers(&[header]), from.parse().unwrap());
            authenticator().identify(&view, &credential, NOW_MS).map_or("nobody".into(), |who| who.name)
        };
        assert_eq!(name("::1", ("authorization", "Bearer root")), "owner");
        assert_eq!(name("::1", ("authorization", "bearer  t")), "ci");
        assert_eq!(name("::1", ("authorization", &hash_as_token)), "nobody");
        assert_eq!(name("::1", ("cookie", "a=é; logweir_session=t")), "ci");
        assert_eq!(name("10.1.1.1", ("x-user", "dev")), "dev");
        assert_eq!(name("10.1.1.1", ("x-user", "owner")), "nobody");
        assert_eq!(name("192.0.2.1", ("x-user", "dev")), "nobody");
    }

    #[test]
    fn a_session_ends_with_its_time_or_its_user() {
        let (_, session) =
            authenticator().session(&users("old"), Holder::User("dev".into()), NOW_MS).unwrap();
        let lasts = |view, now_ms| {
            authenticator()
                .holder(&View { sessions: table([("hash", session.clone())]), ..view }, "hash", now_ms)
                .is_some()
        };
        assert!(lasts(users("old"), NOW_MS - 1));
        assert!(!lasts(users("old"), NOW_MS));
        assert!(!lasts(View::default(), NOW_MS - 1));
        assert!(!lasts(users("added again"), NOW_MS - 1));
    }

    #[test]
    fn a_browser_must_show_that_a_change_comes_from_the_page() {
        let passes =
            |operation, credential, sent: &[_]| check_origin(operation, &credential, &headers(sent)).is_ok();
        let (cookie, form) =
            (|| Credential::Cookie(String::new()), [("origin", "null"), ("content-type", "text/plain")]);
        assert!(passes(&logs::ADD.operation, Credential::Bearer(String::new()), &[]));
        assert!(passes(&logs::ADD.operation, cookie(), &[("x-logweir", "1")]));
        assert!(!passes(&logs::ADD.operation, cookie(), &[]));
        assert!(!passes(&logs::ADD.operation, Credential::Proxy("dev".into(), None), &[]));
        assert!(passes(&access::SIGN_IN.operation, Credential::None, &[]));
        assert!(!passes(&access::SIGN_IN.operation, Credential::None, &form));
    }
}
