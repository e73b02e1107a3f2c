//! Who may join, and who may have a session. It does no I/O.

use logweir_catalog::{AgentRecord, Binding, InviteRecord};
use logweir_proto::{Identity, digest};

/// Names that stand where an agent's name would.
const RESERVED_NAMES: [&str; 2] = ["import", "master"];

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Joining {
    /// It has joined before, with this credential.
    Done,
    /// It lost its state, and comes back from the same machine and folder with the invite that it had.
    Again,
    /// It takes one use of a valid invite.
    WithInvite,
}

pub(crate) fn judge_join(
    identity: &Identity,
    invite_hash: &str,
    known: Option<&AgentRecord>,
    connected: bool,
) -> Result<Joining, String> {
    let name = &identity.name;
    if RESERVED_NAMES.contains(&name.as_str()) {
        return Err(format!("the name {name} is reserved; give the agent another with --name"));
    }
    let Some(known) = known else { return Ok(Joining::WithInvite) };
    let same_credential = known.credential_hash == digest(&identity.credential);
    let same_home =
        known.machine_hash == digest(&identity.machine) && known.place_hash == digest(&identity.place);
    match () {
        () if known.revoked && known.invite_hash == invite_hash => Err(revoked(name)),
        () if known.revoked => Ok(Joining::WithInvite),
        () if same_credential => Ok(Joining::Done),
        () if connected || !same_home => Err(format!(
            "another agent is called {name}; give this one another --name, or, if it replaces the other, \
             run `logweir agents revoke {name}` and join with a new invite"
        )),
        () if known.invite_hash == invite_hash => Ok(Joining::Again),
        () => Ok(Joining::WithInvite),
    }
}

/// Joining never lifts a limit to some projects. With its old invite an agent keeps all, since an admin may have changed it.
pub(crate) fn binding_after_join(
    known: Option<&AgentRecord>,
    invite_hash: &str,
    invited: Binding,
) -> Binding {
    match known {
        Some(known) if known.invite_hash == invite_hash => known.binding.clone(),
        Some(known) if invited.projects.is_empty() => {
            Binding { projects: known.binding.projects.clone(), ..invited }
        }
        _ => invited,
    }
}

/// This holds also for an agent that could otherwise come back with an invite that has expired.
pub(crate) fn check_not_barred(invite: Option<&InviteRecord>, name: &str) -> Result<(), String> {
    match invite {
        Some(invite) if invite.is_withdrawn => {
            Err("the invite has been withdrawn; get a new one with `logweir agents invite`".into())
        }
        Some(invite) if invite.barred.contains(name) => Err(revoked(name)),
        _ => Ok(()),
    }
}

pub(crate) fn use_invite(
    invite: Option<InviteRecord>,
    credential_hash: &str,
    now_ms: u64,
) -> Result<InviteRecord, String> {
    let refusal = |cause| format!("the invite {cause}; get a new one with `logweir agents invite`");
    let mut invite = invite.ok_or_else(|| refusal("is not known to this master"))?;
    if now_ms >= invite.expires_ms {
        return Err(refusal("has expired"));
    }
    if let Some(uses_max) = invite.uses_max {
        invite.used_by.insert(credential_hash.into());
        if invite.used_by.len() as u64 > uses_max {
            return Err(refusal("is used up"));
        }
    }
    Ok(invite)
}

pub(crate) fn judge_session<'a>(
    identity: &Identity,
    known: Option<&'a AgentRecord>,
) -> Result<&'a AgentRecord, String> {
    let name = &identity.name;
    match known.filter(|known| known.credential_hash == digest(&identity.credential)) {
        None => Err(format!(
            "the master does not know this credential for {name}; join with --join and a new invite"
        )),
        Some(known) if known.revoked => Err(revoked(name)),
        Some(known) if known.machine_hash != digest(&identity.machine) => Err(copied(name)),
        Some(known) => Ok(known),
    }
}

pub(crate) fn revoked(name: &str) -> String {
    format!("the agent {name} was revoked; join with a new invite")
}

pub(crate) fn copied(name: &str) -> String {
    format!(
        "this state folder is a copy of that of the agent {name}; delete it, and join with an invite under \
         another --name"
    )
}

#[cfg(test)]
mod tests {
    use logweir_model::MasterId;

    use super::*;

    #[test]
    fn only_the_same_machine_and_folder_get_a_name_back() {
        let known = AgentRecord {
            master: MasterId(1),
            moving_to: None,
            revoked: false,
            credential_hash: digest("old"),
            invite_hash: "first".into(),
            machine_hash: digest("m"),
            place_hash: digest("p"),
            version: String::new(),
            labels: Default::default(),
            allow: Vec::new(),
            reads_journal: false,
            binding: Default::default(),
            may_move: true,
            leaving: None,
        };
        let judge = |credential: &str, place: &str, invite, known: &AgentRecord, connected| {
            let identity = Identity {
                name: "a".into(),
                credential: credential.into(),
                machine: "m".into(),
                place: place.into(),
            };
            judge_join(&identity, invite, Some(known), connected).ok()
        };
        assert_eq!(judge("old", "p", "any", &known, true), Some(Joining::Done));
        assert_eq!(judge("new", "p", "first", &known, false), Some(Joining::Again));
        assert_eq!(judge("new", "p", "second", &known, false), Some(Joining::WithInvite));
        assert_eq!(judge("new", "p", "first", &known, true), None);
        assert_eq!(judge("new", "elsewhere", "first", &known, false), None);
        let revoked = AgentRecord { revoked: true, ..known };
        assert_eq!(judge("old", "p", "first", &revoked, false), None);
        assert_eq!(judge("new", "elsewhere", "second", &revoked, false), Some(Joining::WithInvite));
    }

    #[test]
    fn an_invite_counts_each_user_once_and_expires() {
        let invite = InviteRecord { expires_ms: 10, uses_max: Some(1), ..InviteRecord::default() };
        let used = use_invite(Some(invite), "a", 0).unwrap();
        assert_eq!(use_invite(Some(used.clone()), "a", 0), Ok(used.clone()));
        assert!(use_invite(Some(used.clone()), "b", 0).unwrap_err().contains("used up"));
        assert!(use_invite(Some(used), "a", 10).unwrap_err().contains("expired"));
    }
}
