//! Users, tokens, and the trail of what they changed.

use std::collections::BTreeSet;

use logweir_api::Empty;
use logweir_api::access::{
    Account, AccountRequest, AuditRequest, AuditTrail, NewToken, NewUser, ReplacedToken, Token, TokenList,
    UserChange, UserList,
};
use logweir_catalog::{Error as CatalogError, Record, TokenRecord, UserRecord, WriterRecord};
use logweir_model::{LogName, Role, now_ms};
use logweir_proto::{digest, new_secret};

use crate::access::{Kind, OWNER, audit, passwords};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::RECORDS_MAX;
use crate::timestamp;

const USER: &str = "a user";
const ONLY_TOKENS_WRITE: &str = "a user is a reader or an admin; only tokens write";
const PROJECTS_MAX: usize = 1000;
const EMPTY_PROJECTS_NAMED_MAX: usize = 5;
const MADE_PASSWORD_CHARS: usize = 24;

/// `kind` is "a user" or "a token".
fn checked_account(request: &AccountRequest, kind: &str) -> Result<Account> {
    LogName::check_word(kind, &request.name)?;
    if request.name == OWNER {
        return Err(Error::conflict(format!("{OWNER:?} names the server's own token; choose another name")));
    }
    match (request.role, &request.log, request.projects.as_deref()) {
        (Role::Write, ..) if kind == USER => Err(Error::invalid(ONLY_TOKENS_WRITE)),
        (Role::Write, Some(log), None | Some([])) => Ok(of_writer(&request.name, &log.parse()?)),
        (Role::Write, ..) => Err(Error::invalid("a write token has one log, and no projects; give it --log")),
        (_, Some(_), _) => {
            Err(Error::invalid("only a write token has a log; give --role write, or --project"))
        }
        (_, None, None) => Err(Error::invalid("`projects` is missing; list some, or give [] for all")),
        (role, None, Some(projects)) => Ok(describe(&request.name, role, &checked_projects(projects, kind)?)),
    }
}

pub fn checked_projects(projects: &[String], kind: &str) -> Result<Vec<String>> {
    let projects = BTreeSet::from_iter(projects);
    if projects.len() > PROJECTS_MAX {
        return Err(Error::invalid(format!("{kind} may have {PROJECTS_MAX} projects; give none for all")));
    }
    projects.iter().try_for_each(|project| LogName::check_word("a project", project))?;
    Ok(projects.into_iter().cloned().collect())
}

pub fn warn_of_empty_projects(call: &Call, projects: &[String]) {
    let view = call.app.catalog.view();
    let is_empty = |project: &&String| view.logs.values().all(|log| log.name.project != **project);
    for project in projects.iter().filter(is_empty).take(EMPTY_PROJECTS_NAMED_MAX) {
        call.warn(format!("the project {project} has no logs yet; for all projects, give none"));
    }
}

pub fn add<R: Record>(
    call: &Call,
    kind: &str,
    Account { name, role, projects, log }: &Account,
    record: R,
) -> Result<()> {
    call.app.catalog.update(name, |old: Option<R>| match old.is_some_and(|old| old != record) {
        true => Err(CatalogError::Conflict(format!("the {kind} {name} exists; choose another name"))),
        false => Ok(Some(record.clone())),
    })?;
    if let Some(log) = log {
        call.audit("add token", name, &format!("writer of {log}"));
        return Ok(());
    }
    warn_of_empty_projects(call, projects);
    call.audit(&format!("add {kind}"), name, &in_words(*role, projects));
    Ok(())
}

fn in_words(role: Role, projects: &[String]) -> String {
    let role = if role == Role::Admin { "admin" } else { "reader" };
    format!("{role} of {}", projects_in_words(projects))
}

pub fn projects_in_words(projects: &[String]) -> String {
    if projects.is_empty() { "all projects".into() } else { projects.join(", ") }
}

fn made_password() -> String {
    new_secret()[..MADE_PASSWORD_CHARS].into()
}

pub fn describe(name: &str, role: Role, projects: &[String]) -> Account {
    Account { name: name.into(), role, projects: projects.into(), log: None }
}

fn of_writer(name: &str, log: &LogName) -> Account {
    Account { log: Some(log.to_string()), ..describe(name, Role::Write, std::slice::from_ref(&log.project)) }
}

pub fn check_room(count: usize, what: &str) -> Result<()> {
    let full = || Error::over_limit(format!("there may be {RECORDS_MAX} {what}; use one that exists"));
    (count < RECORDS_MAX).then_some(()).ok_or_else(full)
}

fn missing(call: &Call, kind: &str) -> CatalogError {
    CatalogError::NotFound(format!("there is no {kind} {:?}; see `logweir {kind}s list`", call.name))
}

pub fn remove<R: Record>(call: &Call, kind: &str) -> Result<Empty> {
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
    let account = checked_account(&request, USER)?;
    check_room(call.app.catalog.view().users.len(), "users")?;
    let is_generated = request.password.is_none();
    let password = request.password.unwrap_or_else(made_password);
    let password_hash = passwords::hash(&password)?;
    add(
        call,
        "user",
        &account,
        UserRecord { role: account.role, projects: account.projects.clone(), password_hash },
    )?;
    Ok(NewUser { account, password: is_generated.then_some(password) })
}

pub fn change_user(
    call: &Call,
    UserChange { role, projects, password, generate_password }: UserChange,
) -> Result<NewUser> {
    if role == Some(Role::Write) {
        return Err(Error::invalid(ONLY_TOKENS_WRITE));
    }
    if password.is_some() && generate_password {
        return Err(Error::invalid("give `password` or `generate_password`, not both"));
    }
    let projects = projects.map(|projects| checked_projects(&projects, USER)).transpose()?;
    let generated = generate_password.then(made_password);
    let password_hash =
        password.as_ref().or(generated.as_ref()).map(|password| passwords::hash(password)).transpose()?;
    let change = |old: Option<UserRecord>| {
        let old = old.ok_or_else(|| missing(call, "user"))?;
        Ok(Some(UserRecord {
            role: role.unwrap_or(old.role),
            projects: projects.clone().unwrap_or(old.projects),
            password_hash: password_hash.clone().unwrap_or(old.password_hash),
        }))
    };
    let user = call.app.catalog.update(&call.name, change)?.ok_or_else(Error::bug)?;
    warn_of_empty_projects(call, &projects.unwrap_or_default());
    let and_password = if password_hash.is_some() { "; a new password" } else { "" };
    call.audit("change user", &call.name, &(in_words(user.role, &user.projects) + and_password));
    Ok(NewUser { account: describe(&call.name, user.role, &user.projects), password: generated })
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
    let writers = view.writers.iter().map(|(name, writer)| Token {
        account: of_writer(name, &writer.log),
        created: timestamp(writer.created_ms),
    });
    let mut tokens = Vec::from_iter(tokens.chain(writers));
    tokens.sort_by(|one, other| one.account.name.cmp(&other.account.name));
    Ok(TokenList { tokens })
}

pub fn create_token(call: &Call, request: AccountRequest) -> Result<NewToken> {
    let account = checked_account(&request, "a token")?;
    if request.password.is_some() {
        return Err(Error::invalid("a token has no password; leave it out"));
    }
    let view = call.app.catalog.fresh_view();
    check_room(view.tokens.len() + view.writers.len(), "tokens")?;
    if view.tokens.contains_key(&account.name) || view.writers.contains_key(&account.name) {
        return Err(Error::conflict(format!("the token {} exists; choose another name", account.name)));
    }
    let token = new_secret();
    if let Some(name) = &account.log {
        let log: LogName = name.parse()?;
        if call.app.catalog.ensure_log(&log)? {
            call.audit("add log", name, "for a write token");
            call.warn(format!("there was no log {name}, so it has been added"));
        }
        add(
            call,
            "token",
            &account,
            WriterRecord { log, secret_hash: digest(&token), created_ms: now_ms() },
        )?;
        return Ok(NewToken { account, token });
    }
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
    if is_writer(call) { remove::<WriterRecord>(call, "token") } else { remove::<TokenRecord>(call, "token") }
}

fn is_writer(call: &Call) -> bool {
    call.app.catalog.fresh_view().writers.contains_key(&call.name)
}

fn renew<R: Record>(call: &Call, renew: impl Fn(R) -> R) -> Result<()> {
    call.app
        .catalog
        .update(&call.name, |old| old.map(&renew).map(Some).ok_or_else(|| missing(call, "token")))?;
    Ok(())
}

/// Gives a token a new secret, which ends the old one and its sessions.
pub fn replace_token(call: &Call) -> Result<ReplacedToken> {
    let secret = new_secret();
    if call.name == OWNER {
        call.app.authenticator.replace_owner(&secret, &*call.app.config.save_owner_token)?;
    } else if is_writer(call) {
        renew(call, |old| WriterRecord { secret_hash: digest(&secret), created_ms: now_ms(), ..old })?;
    } else {
        renew(call, |old| TokenRecord { secret_hash: digest(&secret), created_ms: now_ms(), ..old })?;
    }
    call.audit("replace token", &call.name, "");
    // Another admin would keep the owner's token after being removed.
    let may_see = call.name != OWNER || (call.who().name == OWNER && call.who().kind == Kind::Token);
    Ok(ReplacedToken { name: call.name.clone(), token: may_see.then_some(secret) })
}

pub fn audit(call: &Call, request: AuditRequest) -> Result<AuditTrail> {
    let limit = if request.limit == 0 { usize::MAX } else { request.limit };
    Ok(AuditTrail { changes: audit::newest(call.app.catalog.raw(), limit)? })
}
