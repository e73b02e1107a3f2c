//! What a person may do, by their groups. It does no I/O.

use std::collections::BTreeSet;

use logweir_catalog::View;
use logweir_model::Role;

use super::{Kind, Who};
use crate::error::{Error, Result};

const GROUPS_NAMED_MAX: usize = 10;

/// `None` if there are no lists, and empty if one of them stands for all projects.
fn union<'a>(lists: impl Iterator<Item = &'a Vec<String>>) -> Option<Vec<String>> {
    let lists = Vec::from_iter(lists);
    let named = lists.iter().flat_map(|projects| projects.iter().cloned());
    let named = BTreeSet::from_iter(named.filter(|_| lists.iter().all(|projects| !projects.is_empty())));
    (!lists.is_empty()).then(|| named.into_iter().collect())
}

/// All that the known ones among `groups` give, and `account` too. Whoever gets nothing is refused, and told why.
pub fn who(view: &View, name: &str, groups: &[String], account: Option<&Who>) -> Result<Who> {
    let of_groups =
        groups.iter().filter_map(|group| view.groups.get(group)).map(|group| (group.role, &group.projects));
    let grants = Vec::from_iter(of_groups.chain(account.map(|who| (who.role, &who.projects))));
    let projects =
        union(grants.iter().map(|(_, projects)| *projects)).ok_or_else(|| nothing(name, groups))?;
    let admin_of =
        union(grants.iter().filter(|(role, _)| *role == Role::Admin).map(|(_, projects)| *projects));
    Ok(Who {
        name: name.into(),
        kind: account.map_or(Kind::Person, |who| who.kind),
        role: if admin_of.is_some() { Role::Admin } else { Role::Read },
        admin_only_of: admin_of.filter(|admin_of| *admin_of != projects),
        projects,
        log: None,
    })
}

fn nothing(name: &str, groups: &[String]) -> Error {
    let cause = match groups.len() {
        0 => "you are in no group, as far as logweir has been told".into(),
        count => {
            let more = if count > GROUPS_NAMED_MAX { " and others" } else { "" };
            format!(
                "none of your groups ({}{more}) has a role here",
                groups[..count.min(GROUPS_NAMED_MAX)].join(", ")
            )
        }
    };
    Error::forbidden(format!(
        "you are signed in as {name}, but {cause}; ask an admin, who gives roles with `logweir groups add`"
    ))
}

#[cfg(test)]
mod tests {
    use logweir_api::Access;
    use logweir_catalog::GroupRecord;

    use super::*;
    use crate::samples::table;

    fn member_of(groups: &[&str]) -> Result<Who> {
        let group = |role, projects: &[&str]| GroupRecord {
            role,
            projects: projects.iter().map(|&one| one.into()).collect(),
        };
        let known = [
            ("shop-admins", group(Role::Admin, &["shop"])),
            ("bank", group(Role::Read, &["bank"])),
            ("staff", group(Role::Read, &[])),
        ];
        let groups = Vec::from_iter(groups.iter().map(|&group| group.to_owned()));
        who(&View { groups: table(known), ..View::default() }, "ann", &groups, None)
    }

    #[test]
    fn no_known_group_gives_nothing_rather_than_everything() {
        assert!(member_of(&["guests"]).unwrap_err().message.contains("none of your groups (guests)"));
        assert_eq!(member_of(&[]).unwrap_err().status, 403);
    }

    #[test]
    fn being_an_admin_of_one_project_and_a_reader_of_others_makes_no_admin_of_those() {
        for (groups, read) in
            [(["shop-admins", "bank"], &["bank", "shop"][..]), (["staff", "shop-admins"], &[])]
        {
            let who = member_of(&groups).unwrap();
            assert_eq!(who.clone().acting(Access::Reader).projects, read);
            assert_eq!(who.clone().acting(Access::Admin).projects, ["shop"]);
            assert!(who.check(Access::Admin).is_ok() && who.check(Access::AdminOfAllProjects).is_err());
        }
    }
}
