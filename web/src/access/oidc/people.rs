//! People's sign-ins, and keeping their groups fresh.
//!
//! The catalog's view has who they are and their groups, which seldom change. The provider's tokens, and when it was last
//! asked, are JSON under the key `oidc/1/ID`. A server claims that record before it asks, since a refresh token may work once.

use std::collections::HashMap;
use std::sync::Arc;

use logweir_catalog::{Catalog, PersonRecord, View};
use logweir_model::now_ms;
use logweir_model::units::Span;
use logweir_proto::{digest, new_secret};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Provider;
use super::provider::{Person, Tokens};
use crate::error::{Error, Result};
use crate::limits::RECORDS_MAX;

pub const SESSION_LIFE: Span = Span::days(30);
const PREFIX: &str = "oidc/1/";
/// While the provider or the store is down, the last groups hold for this many times the span between rechecks.
const GRACE_RECHECKS: u64 = 3;
/// Longer than the calls of one recheck may take.
const CLAIM_MS: u64 = 30_000;
const RETRY_MS: u64 = 10_000;
const GROUPS_MAX: usize = 1000;
/// One more ends the person's oldest.
const SIGN_INS_MAX: usize = 20;
const SECRETS_MAX: usize = 20;
const SWEPT_MAX: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    checked_ms: u64,
    claimed_until_ms: u64,
    sealed_tokens: String,
}

/// What this server knows of one sign-in.
#[derive(Clone, Default)]
struct Known {
    checked_ms: u64,
    retry_ms: u64,
    failure: Option<Error>,
    /// Held during a recheck.
    asking: Arc<Mutex<()>>,
}

pub struct People {
    pub provider: Arc<Provider>,
    known: Mutex<HashMap<String, Known>>,
}

/// The sign-in that has a secret with this hash, and its id.
pub fn find<'a>(view: &'a View, hash: &str, now_ms: u64) -> Option<(&'a String, &'a PersonRecord)> {
    let is_it = |person: &PersonRecord| {
        now_ms < person.expires_ms && person.secret_hashes.iter().any(|own| own == hash)
    };
    view.people.iter().map(|(id, person)| (id, person.as_ref())).find(|(_, person)| is_it(person))
}

fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

fn to_json(stored: &Stored) -> Vec<u8> {
    serde_json::to_vec(stored).expect("it serialises")
}

fn end(catalog: &Catalog, id: &str) -> Result<()> {
    catalog.update::<PersonRecord>(id, |_| Ok(None))?;
    catalog.raw().compare_and_put(&key(id), catalog.raw().get(&key(id))?.as_deref(), None)?;
    Ok(())
}

/// Another secret for the same sign-in.
pub fn add_secret(catalog: &Catalog, id: &str) -> Result<String> {
    let secret = new_secret();
    let add = |mut known: Option<PersonRecord>| {
        if let Some(PersonRecord { secret_hashes, .. }) = &mut known {
            // The first is the browser's.
            if secret_hashes.len() >= SECRETS_MAX {
                secret_hashes.remove(1);
            }
            secret_hashes.push(digest(&secret));
        }
        Ok(known)
    };
    catalog
        .update(id, add)?
        .map(|_| secret)
        .ok_or_else(|| Error::unauthorized("your sign-in has ended; sign in again"))
}

pub fn remove_secret(catalog: &Catalog, id: &str, hash: &str) -> Result<()> {
    let remove = |mut known: Option<PersonRecord>| {
        known.iter_mut().for_each(|person| person.secret_hashes.retain(|own| own != hash));
        Ok(known.filter(|person| !person.secret_hashes.is_empty()))
    };
    catalog.update(id, remove)?.map_or_else(|| end(catalog, id), |_| Ok(()))
}

/// Sorted. Of very many, only those that have a role.
fn kept_groups(view: &View, mut groups: Vec<String>) -> Vec<String> {
    groups.sort();
    if groups.len() > GROUPS_MAX {
        groups.retain(|group| view.groups.contains_key(group));
    }
    groups
}

impl People {
    pub fn new(provider: Arc<Provider>) -> People {
        People { provider, known: Mutex::default() }
    }

    /// Gives the secret of a new sign-in.
    pub(super) fn admit(&self, catalog: &Catalog, person: Person, tokens: &Tokens) -> Result<String> {
        let (view, now_ms) = (catalog.fresh_view(), now_ms());
        let mut own = Vec::from_iter(view.people.iter().filter(|(_, known)| known.subject == person.subject));
        own.sort_by_key(|(_, known)| std::cmp::Reverse(known.expires_ms));
        let expired = view.people.iter().filter(|(_, known)| known.expires_ms <= now_ms);
        own.into_iter()
            .skip(SIGN_INS_MAX - 1)
            .chain(expired)
            .take(SWEPT_MAX)
            .try_for_each(|(id, _)| end(catalog, id))?;
        if catalog.view().people.len() >= RECORDS_MAX {
            return Err(Error::over_limit(format!(
                "there may be {RECORDS_MAX} sign-ins at once; use a local account"
            )));
        }
        let (id, secret) = (new_secret(), new_secret());
        let stored = Stored {
            checked_ms: now_ms,
            claimed_until_ms: 0,
            sealed_tokens: self.provider.tokens_key.seal(tokens),
        };
        catalog.raw().compare_and_put(&key(&id), None, Some(&to_json(&stored)))?;
        let record = PersonRecord {
            name: person.name,
            subject: person.subject,
            groups: kept_groups(&view, person.groups),
            secret_hashes: vec![digest(&secret)],
            expires_ms: now_ms + SESSION_LIFE.0,
        };
        catalog.update(&id, |_| Ok(Some(record.clone())))?;
        let view = catalog.view();
        let mut known = self.known.lock();
        known.retain(|id, _| view.people.contains_key(id));
        known.entry(id).or_default().checked_ms = now_ms;
        Ok(secret)
    }

    pub fn is_due(&self, id: &str, now_ms: u64) -> bool {
        let is_due =
            |known: &Known| now_ms >= known.retry_ms.max(known.checked_ms + self.provider.config.recheck.0);
        self.known.lock().get(id).is_none_or(is_due)
    }

    pub fn is_being_asked(&self, id: &str) -> bool {
        self.known.lock().get(id).is_some_and(|known| known.asking.is_locked())
    }

    /// Fails if the person's groups are too old to go by.
    pub fn vouch(&self, id: &str, now_ms: u64) -> Result<()> {
        let Known { checked_ms, failure, .. } = self.known.lock().get(id).cloned().unwrap_or_default();
        if now_ms < checked_ms + GRACE_RECHECKS * self.provider.config.recheck.0 {
            return Ok(());
        }
        let cause =
            failure.map_or("the provider is being asked; try again".into(), |failure| failure.message);
        Err(Error::unavailable(format!("your groups cannot be confirmed: {cause}")))
    }

    /// It blocks. A failure is kept for [`People::vouch`].
    pub fn recheck_if_due(&self, catalog: &Catalog, id: &str) {
        let asking = self.known.lock().entry(id.into()).or_default().asking.clone();
        let _asking = asking.lock();
        if !self.is_due(id, now_ms()) {
            return;
        }
        let outcome = self.recheck(catalog, id);
        let mut all = self.known.lock();
        let known = all.entry(id.into()).or_default();
        known.failure =
            outcome.inspect_err(|error| tracing::warn!(%error, "cannot confirm a person's groups")).err();
        known.retry_ms =
            known.failure.as_ref().map_or(0, |_| now_ms() + RETRY_MS.min(self.provider.config.recheck.0));
    }

    fn recheck(&self, catalog: &Catalog, id: &str) -> Result<()> {
        let note_checked =
            |checked_ms| self.known.lock().entry(id.into()).or_default().checked_ms = checked_ms;
        let (mut stored, claim) = loop {
            catalog.trouble().map_or(Ok(()), |trouble| Err(Error::unavailable(trouble)))?;
            let json = catalog.raw().get(&key(id))?;
            let Some(stored) = json.as_deref().and_then(|json| serde_json::from_slice::<Stored>(json).ok())
            else {
                return end(catalog, id);
            };
            if now_ms() < stored.checked_ms + self.provider.config.recheck.0 {
                // Another server may have found other groups.
                catalog.fresh_view();
                note_checked(stored.checked_ms);
                return Ok(());
            }
            note_checked(stored.checked_ms);
            let claim = to_json(&Stored { claimed_until_ms: now_ms() + CLAIM_MS, ..stored.clone() });
            if (now_ms()..now_ms() + 2 * CLAIM_MS).contains(&stored.claimed_until_ms) {
                std::thread::sleep(std::time::Duration::from_millis(100));
            } else if catalog.raw().compare_and_put(&key(id), json.as_deref(), Some(&claim))? {
                break (stored, claim);
            }
        };
        // They do not open once the client's secret has been changed.
        let Some(mut tokens) = self.provider.tokens_key.open(&stored.sealed_tokens) else {
            return end(catalog, id);
        };
        let asked_ms = now_ms();
        let outcome = self.provider.recheck(&mut tokens).and_then(|person| {
            let groups = kept_groups(&catalog.view(), person.groups);
            let renew = |known: Option<PersonRecord>| {
                let same = known.filter(|known| known.subject == person.subject);
                Ok(same.map(|known| PersonRecord { groups: groups.clone(), ..known }))
            };
            Ok(catalog.update(id, renew).map(drop)?)
        });
        match &outcome {
            Ok(()) => stored.checked_ms = asked_ms,
            Err(error) if error.status == 401 => return end(catalog, id),
            Err(_) => {}
        }
        let stored =
            Stored { claimed_until_ms: 0, sealed_tokens: self.provider.tokens_key.seal(&tokens), ..stored };
        catalog.raw().compare_and_put(&key(id), Some(&claim), Some(&to_json(&stored)))?;
        note_checked(stored.checked_ms);
        outcome
    }
}
