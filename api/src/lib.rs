//! The HTTP API as types: its endpoints, and what each takes and gives.
//!
//! The server and the command line both use these, and `web/openapi.json` and the page's types are generated from
//! them. Doc comments here become that document's descriptions.
//!
//! # Adding a field
//!
//! Add it to its struct, fill it in where the compiler asks, and run `web/generate`. Give it `#[serde(default)]`, since
//! the command line may talk to an older server. Never remove or rename one. A word that may gain values, such as a
//! file's state, is a `String`, since an older command line may talk to a newer server. For the same reason, a stream has a
//! new kind of line only if its request asks for that. A command that prints a table has its own list of columns, in
//! `client/src/commands`.
//!
//! # Adding a route
//!
//! 1. Declare an [`Endpoint`] and its types, in the module of its subject.
//! 2. Write its handler in `web/src/routes`, and give it a line in the table in `web/src/routes/mod.rs`.
//! 3. Run `web/generate`, and call it in `tests/tests/system/openapi.rs`, which fails until every route is called.

pub mod access;
pub mod agents;
pub mod alerts;
pub mod channels;
mod endpoint;
mod fields;
pub mod health;
pub mod logs;
pub mod masters;
mod openapi;
pub mod reading;
mod reply;
pub mod saved;
pub mod sending;
pub mod settings;
pub mod transfer;

pub use endpoint::{Access, Endpoint, Operation, ReplyKind, RequestKind};
pub use fields::{FieldValue, Fields};
pub use openapi::Document;
pub use reply::{
    Control, Empty, End, ErrorReply, Explain, FRAMES_MEDIA_TYPE, Frame, Live, QueryPart, WithWarnings,
};

/// For `skip_serializing_if`.
fn is_false(value: &bool) -> bool {
    !value
}
