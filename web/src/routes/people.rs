//! Users, tokens, and the trail of what they changed.

use logweir_catalog::{Error as CatalogError, Record, Role, TokenRecord, UserRecord};
use logweir_model::{LogName, now_ms};
use logweir_proto::{digest, new_secret};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::{OWNER, audit, passwords};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::RECORDS_MAX;
use crate::time_text;

const PROJECTS_MAX: usize = 1000;
const MADE_PASSWORD_CHARS: usize = 24;
const AUDIT_LIMIT: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    name: String,
    role: Role,
    /// It has no default, since an empty list grants every project.
    projects: Vec<String>,
    password: Option<String>,
}

impl Grant {
    fn read(call: &Call, kind: &str) -> Result<Grant> {
        let mut grant: Grant = call.body()?;
        LogName::check_word(kind, &grant.name)?;
        if grant.name == OWNER {
            return Err(Error::conflict(format!(
                "{OWNER:?} names the server's own token; choose another name"
            )));
        }
        grant.projects.sort();
        grant.projects.dedup();
        if grant.projects.len() > PROJECTS_MAX {
            return Err(Error::invalid(format!(
                "{kind} may have {PROJECTS_MAX} projects; give none for all"
            )));
        }
        grant.projects.iter().try_for_each(|project| LogName::check_word("a project", project))?;
        Ok(grant)
    }

    fn store<R: Record>(&self, call: &Call, kind: &str, record: R) -> Result<Value> {
        call.app.catalog.update(&self.name, |old: Option<R>| match old.is_some_and(|old| old != record) {
            true => {
                Err(CatalogError::Conflict(format!("the {kind} {} exists; choose another name", self.name)))
            }
            false => Ok(Some(record.clone())),
        })?;
        let role = if self.role == Role::Admin { "admin" } else { "reader" };
        let projects =
            if self.projects.is_empty() { "all projects".into() } else { self.projects.join(", ") };
        call.audit(&format!("add {kind}"), &self.name, &format!("{role} of {projects}"));
        Ok(describe(&self.name, self.role, &self.projects))
    }
}

pub fn describe(name: &str, role: Role, projects: &[String]) -> Value {
    json!({ "name": name, "role": role, "projects": projects })
}

pub fn check_room(count: usize, what: &str) -> Result<()> {
    let full = || Error::over_limit(format!("there may be {RECORDS_MAX} {what}; use one that exists"));
    (count < RECORDS_MAX).then_some(()).ok_or_else(full)
}

fn missing(call: &Call, kind: &str) -> CatalogError {
    CatalogError::NotFound(format!("there is no {kind} {:?}; see `logweir {kind}s list`", call.name))
}

fn remove<R: Record>(call: &Call, kind: &str) -> Result<Value> {
    call.app
        .catalog
        .update(&call.name, |old: Option<R>| old.map(|_| None).ok_or_else(|| missing(call, kind)))?;
    call.audit(&format!("remove {kind}"), &call.name, "");
    Ok(json!({}))
}

pub fn list_users(call: &Call) -> Result<Value> {
    let view = call.app.catalog.fresh_view();
    let users = view.users.iter().map(|(name, user)| describe(name, user.role, &user.projects));
    Ok(json!({ "users": users.collect::<Value>() }))
}

pub fn add_user(call: &Call) -> Result<Value> {
    let grant = Grant::read(call, "a user")?;
    check_room(call.app.catalog.view().users.len(), "users")?;
    let password = grant.password.clone().unwrap_or_else(|| new_secret()[..MADE_PASSWORD_CHARS].into());
    let password_hash = passwords::hash(&password)?;
    let mut user = grant.store(
        call,
        "user",
        UserRecord { role: grant.role, projects: grant.projects.clone(), password_hash },
    )?;
    if grant.password.is_none() {
        user["password"] = password.into();
    }
    Ok(user)
}

pub fn remove_user(call: &Call) -> Result<Value> {
    remove::<UserRecord>(call, "user")
}

pub fn list_tokens(call: &Call) -> Result<Value> {
    let view = call.app.catalog.fresh_view();
    let tokens = view.tokens.iter().map(|(name, token)| {
        let mut listed = describe(name, token.role, &token.projects);
        listed["created"] = time_text(token.created_ms).into();
        listed
    });
    Ok(json!({ "tokens": tokens.collect::<Value>() }))
}

pub fn create_token(call: &Call) -> Result<Value> {
    let grant = Grant::read(call, "a token")?;
    if grant.password.is_some() {
        return Err(Error::invalid("a token has no password; leave it out"));
    }
    check_room(call.app.catalog.view().tokens.len(), "tokens")?;
    let (secret, projects) = (new_secret(), grant.projects.clone());
    let record =
        TokenRecord { role: grant.role, projects, secret_hash: digest(&secret), created_ms: now_ms() };
    let mut token = grant.store(call, "token", record)?;
    token["token"] = secret.into();
    Ok(token)
}

pub fn revoke_token(call: &Call) -> Result<Value> {
    if call.name == OWNER {
        return Err(Error::invalid(
            "the server must have an owner's token; run `logweir tokens replace owner`",
        ));
    }
    remove::<TokenRecord>(call, "token")
}

/// Gives a token a new secret, which ends the old one and its sessions.
pub fn replace_token(call: &Call) -> Result<Value> {
    let secret = new_secret();
    let mut answer = json!({ "name": call.name, "token": secret });
    if call.name == OWNER {
        call.app.door.replace_owner(&secret, &*call.app.config.save_owner_token)?;
        // Another admin would keep it after being removed.
        if call.who().name != OWNER {
            answer["token"] = Value::Null;
        }
    } else {
        let renew = |old| TokenRecord { secret_hash: digest(&secret), created_ms: now_ms(), ..old };
        call.app
            .catalog
            .update(&call.name, |old| old.map(renew).map(Some).ok_or_else(|| missing(call, "token")))?;
    }
    call.audit("replace token", &call.name, "");
    Ok(answer)
}

pub fn audit(call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Request {
        limit: Option<usize>,
    }
    let limit = match call.parameters::<Request>()?.limit {
        Some(0) => usize::MAX,
        limit => limit.unwrap_or(AUDIT_LIMIT),
    };
    Ok(json!({ "changes": audit::newest(call.app.catalog.raw(), limit)? }))
}
