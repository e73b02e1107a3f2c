//! One handler for each operation of `openapi.json`.

mod advice;
mod agents;
mod apply;
mod archives;
mod changes;
mod check;
mod delivery;
mod files;
mod import;
mod logs;
mod loss;
mod people;
mod reading;
mod session;
pub mod tail;

use std::io::Write;

use serde_json::Value;

use crate::call::Call;
use crate::error::Result;
use crate::{contract, health};

pub enum Handler {
    Fixed(&'static str),
    Json(fn(&Call) -> Result<Value>),
    Stream(fn(&Call, &mut dyn Write) -> Result<()>),
    /// It may wait for days, so it holds no thread.
    Tail,
}

pub fn handler(operation: &str) -> Option<Handler> {
    use Handler::{Fixed, Json, Stream, Tail};
    Some(match operation {
        "tail" => Tail,
        "search" => Stream(reading::search),
        "show" => Stream(reading::show),
        "stats" => Stream(reading::stats),
        "mail" => Stream(reading::mail),
        "download" => Stream(reading::download),
        "listFields" => Stream(reading::fields),
        "overview" => Stream(health::overview),
        "status" => Json(health::status),
        "metrics" => Stream(health::metrics),
        "listAgents" => Json(health::agents),
        "archive" => Stream(archives::archive),
        "restore" => Json(archives::restore),
        "backup" => Json(archives::backup),
        "check" => Stream(check::check),
        "import" => Json(import::import),
        "listLogs" => Json(logs::list),
        "addLog" => Json(logs::add),
        "getLog" => Json(logs::get),
        "changeLog" => Json(logs::change),
        "removeLog" => Json(logs::remove),
        "reindexLog" => Json(logs::reindex),
        "apply" => Json(apply::apply),
        "preview" => Json(files::preview),
        "browse" => Json(files::browse),
        "revokeAgent" => Json(agents::revoke),
        "moveAgent" => Json(agents::move_to),
        "invite" => Json(agents::invite),
        "getSession" => Json(session::get),
        "signIn" => Json(session::sign_in),
        "signOut" => Json(session::sign_out),
        "listUsers" => Json(people::list_users),
        "addUser" => Json(people::add_user),
        "removeUser" => Json(people::remove_user),
        "listTokens" => Json(people::list_tokens),
        "createToken" => Json(people::create_token),
        "revokeToken" => Json(people::revoke_token),
        "replaceToken" => Json(people::replace_token),
        "audit" => Json(people::audit),
        "openapi" => Fixed(contract::DOCUMENT),
        "health" => Fixed("ok\n"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_documented_route_has_a_handler() {
        for route in contract::ROUTES.iter() {
            assert!(handler(&route.id).is_some(), "{}", route.id);
        }
    }
}
