//! The table of routes, and their handlers.

mod advice;
mod agents;
mod alerts;
mod apply;
mod archives;
mod changes;
mod channels;
mod check;
mod delivery;
mod files;
mod groups;
mod import;
mod invites;
mod logs;
mod loss;
mod masters;
mod people;
mod reading;
mod rules;
mod saved;
mod session;
mod tail;
mod views;

use std::sync::LazyLock;

use logweir_api as api;
use logweir_model::Protocol;

use crate::health;
use crate::table::{Table, TableBuilder};

/// A JSON route's handler gets the call, its query parameters and its body.
pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = TableBuilder::default();

    table.section("reading");
    table.tail(&api::reading::TAIL, tail::start);
    table.lines(&api::reading::SEARCH, reading::search);
    table.lines(&api::reading::SHOW, reading::show);
    table.lines(&api::reading::STATS, reading::stats);
    table.lines(&api::reading::PATTERNS, reading::patterns);
    table.lines(&api::reading::CONTRAST, reading::contrast);
    table.lines(&api::reading::MAIL, reading::mail);
    table.bytes(&api::reading::DOWNLOAD, reading::download);
    table.json(&api::reading::RANGE, |_, request, _| {
        Ok(logweir_query::resolve_range(&request, logweir_model::now_ms())?)
    });
    table.json(&api::reading::FIELDS, |call, request, _| reading::fields(call, request));
    table.json(&api::health::OVERVIEW, |call, request, _| health::overview(call, request));
    table.json(&api::health::STATUS, |call, request, _| health::status(call, request));
    table.json(&api::health::SUPPLY, |call, request, _| health::supply(call, request));
    table.bytes(&api::transfer::ARCHIVE, archives::archive);

    table.section("logs");
    table.json(&api::logs::LIST, |call, _, _| logs::list(call));
    table.json(&api::logs::ADD, |call, _, body| logs::add(call, body));
    table.json(&api::logs::GET, |call, _, _| logs::get(call));
    table.json(&api::logs::CHANGE, logs::change);
    table.json(&api::logs::REMOVE, |call, request, _| logs::remove(call, request));
    table.json(&api::logs::REINDEX, |call, request, _| logs::reindex(call, request));
    table.json(&api::logs::APPLY, |call, _, body| apply::apply(call, body));
    table.lines(&api::logs::CHECK, check::check);
    table.json(&api::transfer::IMPORT, |call, request, _| import::import(call, request));
    table.json(&api::transfer::RESTORE, |call, request, _| archives::restore(call, request));
    table.json(&api::agents::PREVIEW, |call, _, body| files::preview(call, body));
    table.json(&api::agents::BROWSE, |call, request, _| files::browse(call, request));

    table.section("sending");
    table.push(&api::sending::PUSH, Protocol::Lines);
    table.push(&api::sending::OTLP, Protocol::Otlp);
    table.push(&api::sending::LOKI, Protocol::Loki);
    for endpoint in api::sending::BULK.iter().chain(&api::sending::DOCUMENT) {
        table.push(endpoint, Protocol::Elasticsearch);
    }

    table.section("alerts and views");
    table.json(&api::alerts::LIST, |call, _, _| alerts::list(call));
    table.json(&api::alerts::ADD, alerts::add);
    table.json(&api::alerts::GET, |call, _, _| alerts::get(call));
    table.json(&api::alerts::CHANGE, alerts::change);
    table.json(&api::alerts::MUTE, |call, _, body| alerts::mute(call, body));
    table.json(&api::alerts::REMOVE, |call, _, _| alerts::remove(call));
    table.json(&api::alerts::TRY, |call, _, body| alerts::trial(call, body));
    table.json(&api::channels::LIST, |call, _, _| channels::list(call));
    table.json(&api::channels::ADD, |call, _, body| channels::add(call, body));
    table.json(&api::channels::TEST, |call, _, _| channels::test(call));
    table.json(&api::channels::REMOVE, |call, _, _| channels::remove(call));
    table.json(&api::saved::LIST_VIEWS, |call, _, _| views::list(call));
    table.json(&api::saved::SAVE_VIEW, views::save);
    table.json(&api::saved::GET_VIEW, |call, _, _| views::get(call));
    table.json(&api::saved::REMOVE_VIEW, |call, _, _| views::remove(call));

    table.section("agents");
    table.json(&api::agents::LIST, |call, _, _| health::agents(call));
    table.json(&api::agents::REVOKE, |call, _, _| agents::revoke(call));
    table.json(&api::agents::CHANGE, |call, _, body| agents::change(call, body));
    table.json(&api::agents::FORGET, |call, _, _| agents::forget(call));
    table.json(&api::agents::MOVE, |call, _, body| agents::move_to(call, body));
    table.json(&api::agents::INVITE, |call, _, body| invites::make(call, body));
    table.json(&api::agents::LIST_INVITES, |call, _, _| invites::list(call));
    table.json(&api::agents::WITHDRAW, |call, _, _| invites::withdraw(call));
    table.json(&api::masters::DRAIN, |call, _, _| masters::drain(call));
    table.json(&api::masters::RESUME, |call, _, _| masters::resume(call));
    table.json(&api::masters::REMOVE, |call, _, _| masters::remove(call));

    table.section("access");
    table.json(&api::access::GET_SESSION, |call, _, _| session::get(call));
    table.json(&api::access::SIGN_IN, |call, _, body| session::sign_in(call, body));
    table.json(&api::access::SIGN_OUT, |call, _, _| session::sign_out(call));
    table.json(&api::access::SIGN_IN_WAYS, |call, _, _| session::ways(call));
    table.json(&api::access::COPY_SESSION, |call, _, _| session::copy(call));
    table.json(&api::access::CHANGE_PASSWORD, |call, _, body| session::change_password(call, body));
    table.json(&api::access::LIST_USERS, |call, _, _| people::list_users(call));
    table.json(&api::access::ADD_USER, |call, _, body| people::add_user(call, body));
    table.json(&api::access::CHANGE_USER, |call, _, body| people::change_user(call, body));
    table.json(&api::access::REMOVE_USER, |call, _, _| people::remove_user(call));
    table.json(&api::access::LIST_GROUPS, |call, _, _| groups::list(call));
    table.json(&api::access::ADD_GROUP, |call, _, body| groups::add(call, body));
    table.json(&api::access::REMOVE_GROUP, |call, _, _| groups::remove(call));
    table.json(&api::access::LIST_TOKENS, |call, _, _| people::list_tokens(call));
    table.json(&api::access::CREATE_TOKEN, |call, _, body| people::create_token(call, body));
    table.json(&api::access::REVOKE_TOKEN, |call, _, _| people::revoke_token(call));
    table.json(&api::access::REPLACE_TOKEN, |call, _, _| people::replace_token(call));
    table.json(&api::access::AUDIT, |call, request, _| people::audit(call, request));

    table.section("server");
    table.json(&api::transfer::BACKUP, |call, _, body| archives::backup(call, body));
    table.fixed(&api::health::OPENAPI, || &TABLE.document);
    table.fixed(&api::health::HEALTH, || "ok\n");
    table.bytes(&api::health::METRICS, |call, _, out| health::metrics(call, out));

    table.build()
});

#[cfg(test)]
mod tests {
    use logweir_api::{Access, Operation};
    use logweir_model::Role;

    use super::*;
    use crate::access::Who;
    use crate::samples::who;

    fn operations() -> impl Iterator<Item = &'static Operation> {
        TABLE.routes.iter().map(|route| route.operation)
    }

    /// `web/generate` runs this to write the files.
    #[test]
    fn the_generated_files_are_fresh() {
        let formats = serde_json::to_string_pretty(logweir_parsers::formats()).unwrap() + "\n";
        for (name, fresh) in [("openapi.json", &TABLE.document), ("page/src/api/formats.json", &formats)] {
            let path = format!("{}/{name}", env!("CARGO_MANIFEST_DIR"));
            if std::env::var_os("LOGWEIR_GENERATE").is_some() {
                std::fs::write(&path, fresh).unwrap();
            }
            assert!(std::fs::read_to_string(&path).unwrap() == *fresh, "{path} is stale; run web/generate");
        }
    }

    #[test]
    fn each_role_reaches_its_routes_and_no_others() {
        let refused = |who: Who| -> Vec<&str> {
            operations()
                .filter(|operation| {
                    operation.access != Access::Writer && who.check(operation.access).is_err()
                })
                .map(|operation| operation.id)
                .collect()
        };
        assert_eq!(refused(who(Role::Admin, &[])), [""; 0]);
        assert_eq!(
            refused(who(Role::Admin, &["shop"])).join(" "),
            "addChannel testChannel removeChannel revokeAgent changeAgent forgetAgent moveAgent invite listInvites \
             withdrawInvite drainMaster resumeMaster removeMaster listUsers addUser changeUser removeUser listGroups \
             addGroup removeGroup listTokens createToken revokeToken replaceToken audit backup metrics"
        );
        let (reader, all_reader) = (refused(who(Role::Read, &["shop"])), refused(who(Role::Read, &[])));
        for operation in operations()
            .filter(|operation| operation.method != "GET" && !operation.path.starts_with("/api/v1/session"))
        {
            assert!(who(Role::Read, &[]).check(operation.access).is_err(), "a reader may {}", operation.id);
        }
        for operation in operations().filter(|operation| operation.access != Access::Anyone) {
            let may = |role| who(role, &[]).check(operation.access).is_ok();
            assert_eq!(may(Role::Write), operation.access == Access::Writer, "{}", operation.id);
            assert_ne!(may(Role::Write), may(Role::Admin), "{}", operation.id);
        }
        assert_eq!(reader, [&all_reader[..], &["metrics"]].concat());
        let open: Vec<_> = operations()
            .filter(|operation| operation.access == Access::Anyone)
            .map(|operation| operation.id)
            .collect();
        assert_eq!(open, ["signIn", "signInWays", "openapi", "health"]);
    }
}
