//! The company's groups, and the roles that they give.

use logweir_api::Empty;
use logweir_api::access::{Account, GroupList, GroupRequest};
use logweir_catalog::GroupRecord;
use logweir_model::Role;

use super::people::{self, check_room, checked_projects, describe};
use crate::call::Call;
use crate::error::{Error, Result};

const NAME_BYTES_MAX: usize = 500;

pub fn list(call: &Call) -> Result<GroupList> {
    let view = call.app.catalog.fresh_view();
    Ok(GroupList {
        groups: view.groups.iter().map(|(name, group)| describe(name, group.role, &group.projects)).collect(),
    })
}

pub fn add(call: &Call, GroupRequest { name, role, projects }: GroupRequest) -> Result<Account> {
    // Providers have spaces, slashes and commas in theirs.
    if !(1..=NAME_BYTES_MAX).contains(&name.len()) || name.trim() != name || name.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "a group's name takes 1 to {NAME_BYTES_MAX} bytes; write it as the provider does"
        )));
    }
    if role == Role::Write {
        return Err(Error::invalid("a group's members are readers or admins; only tokens write"));
    }
    if call.app.catalog.fresh_view().groups.contains_key(&name) {
        return Err(Error::conflict(format!(
            "the group {name} has a role; to change that, remove the group and add it again"
        )));
    }
    check_room(call.app.catalog.view().groups.len(), "groups")?;
    let projects = checked_projects(&projects, "a group")?;
    let account = describe(&name, role, &projects);
    people::add(call, "group", &account, GroupRecord { role, projects })?;
    if call.app.config.oidc.is_none() && call.app.config.proxy_groups_header.is_none() {
        call.warn(
            "this server has neither --oidc-issuer nor --proxy-groups-header, so nobody is in any group yet",
        );
    }
    Ok(account)
}

pub fn remove(call: &Call) -> Result<Empty> {
    people::remove::<GroupRecord>(call, "group")
}
