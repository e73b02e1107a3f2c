//! Signing in and out. Sessions are in the catalog, so every web server knows them.

use axum::http::header;
use logweir_api::Empty;
use logweir_api::access::{NewSession, PasswordRequest, Session, SignInRequest, SignInWays};
use logweir_catalog::{Holder, SessionRecord, UserRecord, View};
use logweir_model::now_ms;
use logweir_proto::{digest, new_secret};

use super::people;
use crate::access::oidc::flow::START_PATH;
use crate::access::oidc::people::{self as sign_ins, SESSION_LIFE as LIFE};
use crate::access::{Credential, Kind, Who, passwords, session_cookie};
use crate::call::Call;
use crate::error::{Error, Result};

/// One more ends the holder's oldest.
const HOLDER_SESSIONS_MAX: usize = 100;
/// Sessions that one sign-in clears away, so that it stays quick.
const SWEPT_MAX: usize = 8;

fn describe(call: &Call, who: &Who) -> Session {
    Session {
        account: people::describe(&who.name, who.role, who.admin_only_of.as_ref().unwrap_or(&who.projects)),
        reads: who.admin_only_of.as_ref().map(|_| who.projects.clone()),
        kind: who.kind.word().into(),
        version: env!("CARGO_PKG_VERSION").into(),
        store: call.app.config.store_kind.into(),
    }
}

fn set_cookie(call: &Call, secret: &str, seconds: u64) {
    call.set_header(header::SET_COOKIE, &session_cookie(secret, seconds, call.is_https));
}

pub fn get(call: &Call) -> Result<Session> {
    Ok(describe(call, call.who()))
}

pub fn ways(call: &Call) -> Result<SignInWays> {
    let config = &call.app.config;
    Ok(SignInWays { oidc: config.oidc.as_ref().map(|_| format!("{}{START_PATH}", config.public_url)) })
}

fn by_password(call: &Call, view: &View, name: &str, password: &str) -> Result<Holder> {
    call.app.attempts.lock().begin(call.from, name, now_ms())?;
    let verdict = passwords::verify(password, view.users.get(name).map(|user| user.password_hash.as_str()));
    if verdict == Ok(false) {
        return Err(Error::unauthorized("wrong name or password; try again, or ask an admin"));
    }
    call.app.attempts.lock().forgive(call.from, name);
    verdict.map(|_| Holder::User(name.into()))
}

fn by_token(call: &Call, view: &View, token: &str) -> Result<Holder> {
    let Some(holder) = call.app.authenticator.holder(view, &digest(token), now_ms()) else {
        call.app.attempts.lock().begin(call.from, "", now_ms())?;
        return Err(Error::unauthorized("the token is unknown or revoked; ask an admin for another"));
    };
    Ok(holder)
}

/// The sessions to end before `holder` gets one more.
fn surplus<'a>(view: &'a View, holder: &Holder, now_ms: u64) -> Vec<&'a String> {
    let mut own: Vec<_> = view.sessions.iter().filter(|(_, session)| session.holder == *holder).collect();
    own.sort_by_key(|(_, session)| std::cmp::Reverse(session.expires_ms));
    let expired = view.sessions.iter().filter(|(_, session)| session.expires_ms <= now_ms);
    own.into_iter()
        .skip(HOLDER_SESSIONS_MAX - 1)
        .chain(expired)
        .map(|(hash, _)| hash)
        .take(SWEPT_MAX)
        .collect()
}

fn open(call: &Call, view: &View, session: &SessionRecord) -> Result<String> {
    if let Some(trouble) = call.app.catalog.trouble() {
        return Err(Error::unavailable(format!(
            "cannot keep a session: {trouble}; sign in with a token meanwhile"
        )));
    }
    for hash in surplus(view, &session.holder, now_ms()) {
        call.app.catalog.update::<SessionRecord>(hash, |_| Ok(None))?;
    }
    let secret = new_secret();
    call.app.catalog.update(&digest(&secret), |_| Ok(Some(session.clone())))?;
    Ok(secret)
}

pub fn sign_in(call: &Call, SignInRequest { name, password, token }: SignInRequest) -> Result<NewSession> {
    let view = call.app.catalog.fresh_view();
    let token = token.as_deref().map(str::trim);
    let shown = Credential::Bearer(digest(token.unwrap_or_default()));
    if let Some(((people, id, _), token)) = call.app.authenticator.person(&view, &shown, now_ms()).zip(token)
    {
        people.recheck_if_due(&call.app.catalog, id);
        let who = call.app.authenticator.identify(&call.app.catalog.view(), &shown, now_ms())?;
        set_cookie(call, token, LIFE.duration().as_secs());
        return Ok(NewSession { session: describe(call, &who), token: token.into() });
    }
    let holder = match (name, password, token) {
        (Some(name), Some(password), None) => by_password(call, &view, name.trim(), &password)?,
        (None, None, Some(token)) => by_token(call, &view, token)?,
        _ => return Err(Error::invalid("cannot tell who signs in; give `name` and `password`, or `token`")),
    };
    // A session that is traded for another does not live longer by it.
    let traded = token.and_then(|token| view.sessions.get(&digest(token)));
    let expires_ms = traded.map_or(now_ms() + LIFE.0, |session| session.expires_ms);
    let (who, session) = call.app.authenticator.session(&view, holder, expires_ms).ok_or_else(Error::bug)?;
    who.check(logweir_api::Access::Reader)?;
    // With the store away or full, the page is needed most. A token then serves as its own session.
    let secret = open(call, &view, &session).or_else(|error| token.map(String::from).ok_or(error))?;
    set_cookie(call, &secret, LIFE.duration().as_secs());
    Ok(NewSession { session: describe(call, &who), token: secret })
}

pub fn copy(call: &Call) -> Result<NewSession> {
    let view = call.app.catalog.view();
    let person = call.app.authenticator.person(&view, &call.credential, now_ms());
    let session = call.credential.secret_hash().and_then(|hash| view.sessions.get(hash));
    let token = match (person, session) {
        (Some((_, id, _)), _) => sign_ins::add_secret(&call.app.catalog, id)?,
        (_, Some(session)) => open(call, &view, session)?,
        _ => {
            return Err(Error::invalid(
                "you have no session to copy, since a proxy or a token signs you in; use a token, or ask an admin for one",
            ));
        }
    };
    Ok(NewSession { session: describe(call, call.who()), token })
}

pub fn change_password(
    call: &Call,
    PasswordRequest { old_password, password }: PasswordRequest,
) -> Result<NewSession> {
    let Who { name, kind, .. } = call.who();
    if *kind != Kind::User {
        return Err(Error::invalid(format!(
            "{name} has no password here; to reset a user's, give their name"
        )));
    }
    // Not 401, which would tell the page that the session has ended.
    by_password(call, &call.app.catalog.fresh_view(), name, &old_password).map_err(|error| {
        if error.status == 401 { Error::forbidden("the old password is wrong; try again") } else { error }
    })?;
    let password_hash = passwords::hash(&password)?;
    let change = |old: UserRecord| UserRecord { password_hash: password_hash.clone(), ..old };
    call.app.catalog.update(name, |old| Ok(old.map(change)))?;
    call.audit("change user", name, "a new password");
    sign_in(call, SignInRequest { name: Some(name.clone()), password: Some(password), token: None })
}

pub fn sign_out(call: &Call) -> Result<Empty> {
    let view = call.app.catalog.view();
    let person = call.app.authenticator.person(&view, &call.credential, now_ms());
    if let Some(((_, id, _), hash)) = person.zip(call.credential.secret_hash()) {
        sign_ins::remove_secret(&call.app.catalog, id, hash)?;
    }
    if let Some(hash) =
        call.credential.secret_hash().filter(|hash| call.app.catalog.view().sessions.contains_key(*hash))
    {
        call.app.catalog.update::<SessionRecord>(hash, |_| Ok(None))?;
    }
    set_cookie(call, "", 0);
    Ok(Empty {})
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn the_oldest_and_the_expired_make_room() {
        let session =
            |holder, expires_ms| Arc::new(SessionRecord { holder, proof: String::new(), expires_ms });
        let own =
            (0..HOLDER_SESSIONS_MAX as u64).map(|n| (format!("own {n}"), session(Holder::Owner, 100 + n)));
        let others = [5, 50].map(|ms| (format!("other {ms}"), session(Holder::User("dev".into()), ms)));
        let view = View { sessions: Arc::new(own.chain(others).collect()), ..View::default() };
        assert_eq!(surplus(&view, &Holder::Owner, 10), ["own 0", "other 5"]);
    }
}
