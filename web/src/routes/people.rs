//! Users, tokens, and the trail of what they changed.

use logweir_api::Empty;
use logweir_api::access::{
    Account, AccountRequest, AuditRequest, AuditTrail, NewToken, NewUser, ReplacedToken, Token, TokenList,
    UserList,
};
use logweir_catalog::{Error as CatalogError, Record, TokenRecord, UserRecord};
use logweir_model::{LogName, Role, now_ms};
use logweir_proto::{digest, new_secret};

use crate::access::{OWNER, audit, passwords};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::RECORDS_MAX;
use crate::timestamp;

const PROJECTS_MAX: usize = 1000;
const EMPTY_PROJECTS_NAMED_MAX: usize = 5;
const MADE_PASSWORD_CHARS: usize = 24;

/// `kind` is "a user" or "a token".
fn checked_account(request: &AccountRequest, kind: &str) -> Result<Account> {
    LogName::check_word(kind, &request.name)?;
    if request.name == OWNER {
        return Err(Error::conflict(format!("{OWNER:?} names the server's own token; choose another name")));
    }
    let mut account = describe(&request.name, request.role, &request.projects);
    account.projects.sort();
    account.projects.dedup();
    if account.projects.len() > PROJECTS_MAX {
        return Err(Error::invalid(format!("{kind} may have {PROJECTS_MAX} projects; give none for all")));
    }
    account.projects.iter().try_for_each(|project| LogName::check_word("a project", project))?;
    Ok(account)
}

fn add<R: Record>(
    call: &Call,
    kind: &str,
    Account { name, role, projects }: &Account,
    record: R,
) -> Result<()> {
    call.app.catalog.update(name, |old: Option<R>| match old.is_some_and(|old| old != record) {
        true => Err(CatalogError::Conflict(format!("the {kind} {name} exists; choose another name"))),
        false => Ok(Some(record.clone())),
    })?;
    let view = call.app.catalog.view();
    for project in projects
        .iter()
        .filter(|project| view.logs.values().all(|log| log.name.project != **project))
        .take(EMPTY_PROJECTS_NAMED_MAX)
    {
        call.warn(format!("the project {project} has no logs yet; for all projects, give none"));
    }
    let role = if *role == Role::Admin { "admin" } else { "reader" };
    let projects = if projects.is_empty() { "all projects".into() } else { projects.join(", ") };
    call.audit(&format!("add {kind}"), name, &format!("{role} of {projects}"));
    Ok(())
}

pub fn describe(name: &str, role: Role, projects: &[String]) -> Account {
    Account { name: name.into(), role, projects: projects.into() }
}

pub fn check_room(count: usize, what: &str) -> Result<()> {
    let full = || Error::over_limit(format!("there may be {RECORDS_MAX} {what}; use one that exists"));
    (count < RECORDS_MAX).then_some(()).ok_or_else(full)
}

fn missing(call: &Call, kind: &str) -> CatalogError {
    CatalogError::NotFound(format!("there is no {kind} {:?}; see `logweir {kind}s list`", call.name))
}

fn remove<R: Record>(call: &Call, kind: &str) -> Result<Empty> {
    call.app
        .catalog
        .update(&call.name, |old: Option<R>| old.map(|_| None).ok_or_else(|| missing(call, kind)))?;
    call.audit(&format!("remove {kind}"), &call.name, "");
    Ok(Empty {})
}

pub fn list_users(call: &Call) -> Result<UserList> {
    let view = call.app.catalog.fresh_view();
    Ok(UserList {
        users: view.users.iter().map(|(name, user)| describe(name, user.role, &user.projects)).collect(),
    })
}

pub fn add_user(call: &Call, request: AccountRequest) -> Result<NewUser> {
    let account = checked_account(&request, "a user")?;
    check_room(call.app.catalog.view().users.len(), "users")?;
    let is_generated = request.password.is_none();
    let password = request.password.unwrap_or_else(|| new_secret()[..MADE_PASSWORD_CHARS].into());
    let password_hash = passwords::hash(&password)?;
    add(
        call,
        "user",
        &account,
        UserRecord { role: account.role, projects: account.projects.clone(), password_hash },
    )?;
    Ok(NewUser { account, password: is_generated.then_some(password) })
}

pub fn remove_user(call: &Call) -> Result<Empty> {
    remove::<UserRecord>(call, "user")
}

pub fn list_tokens(call: &Call) -> Result<TokenList> {
    let view = call.app.catalog.fresh_view();
    let tokens = view.tokens.iter().map(|(name, token)| Token {
        account: describe(name, token.role, &token.projects),
        created: timestamp(token.created_ms),
    });
    Ok(TokenList { tokens: tokens.collect() })
}

pub fn create_token(call: &Call, request: AccountRequest) -> Result<NewToken> {
    let account = checked_account(&request, "a token")?;
    if request.password.is_some() {
        return Err(Error::invalid("a token has no password; leave it out"));
    }
    check_room(call.app.catalog.view().tokens.len(), "tokens")?;
    let token = new_secret();
    let record = TokenRecord {
        role: account.role,
        projects: account.projects.clone(),
        secret_hash: digest(&token),
        created_ms: now_ms(),
    };
    add(call, "token", &account, record)?;
    Ok(NewToken { account, token })
}

pub fn revoke_token(call: &Call) -> Result<Empty> {
    if call.name == OWNER {
        return Err(Error::invalid(
            "the server must have an owner's token; run `logweir tokens replace owner`",
        ));
    }
    remove::<TokenRecord>(call, "token")
}

/// Gives a token a new secret, which ends the old one and its sessions.
pub fn replace_token(call: &Call) -> Result<ReplacedToken> {
    let secret = new_secret();
    if call.name == OWNER {
        call.app.authenticator.replace_owner(&secret, &*call.app.config.save_owner_token)?;
    } else {
        let renew = |old| TokenRecord { secret_hash: digest(&secret), created_ms: now_ms(), ..old };
        call.app
            .catalog
            .update(&call.name, |old| old.map(renew).map(Some).ok_or_else(|| missing(call, "token")))?;
    }
    call.audit("replace token", &call.name, "");
    // Another admin would keep the owner's token after being removed.
    let may_see = call.name != OWNER || call.who().name == OWNER;
    Ok(ReplacedToken { name: call.name.clone(), token: may_see.then_some(secret) })
}

pub fn audit(call: &Call, request: AuditRequest) -> Result<AuditTrail> {
    let limit = if request.limit == 0 { usize::MAX } else { request.limit };
    Ok(AuditTrail { changes: audit::newest(call.app.catalog.raw(), limit)? })
}
