//! The limits that a client can meet. `docs/api.md` lists them.

use std::time::Duration;

pub const CONNECTIONS_MAX: usize = 4096;
/// Other requests at work. Each has a thread.
pub const CALLS_MAX: usize = 256;
/// Threads for callers who are not known yet. They have their own, so that they cannot crowd out the others.
pub const ANONYMOUS_CALLS_MAX: usize = 16;
/// Imports and restores at work.
pub const IMPORTS_MAX: usize = 32;

/// Pushes that are being decoded or written. They have threads of their own, so that they cannot crowd out readers.
pub const PUSHES_MAX: usize = 512;
/// What all pushes together may hold: their bodies, and their events.
pub const PUSHES_BYTES_MAX: usize = 384 << 20;

pub const JSON_BYTES_MAX: usize = 16 << 20;
pub const SIGN_IN_BYTES_MAX: usize = 8 << 10;
/// An archive is checked in a temporary file before any of it is restored.
pub const ARCHIVE_BYTES_MAX: u64 = 256 << 30;
pub const GLOB_BYTES_MAX: usize = 4096;
pub const PATH_BYTES_MAX: usize = 4096;
/// Users, tokens or invites.
pub const RECORDS_MAX: usize = 10_000;
pub const WAIT_SECONDS_MAX: u64 = 86_400;

/// For the TLS handshake, for a request's head, and between requests.
pub const HEAD_TIME_MAX: Duration = Duration::from_secs(30);
/// For a whole JSON body, and between two pieces of an upload.
pub const BODY_TIME_MAX: Duration = Duration::from_secs(60);
/// A client that takes none of its answer for this long is dropped, which frees its query.
pub const STALL_TIME_MAX: Duration = Duration::from_secs(600);
/// Sign-ins through OpenID Connect, and rechecks of them, that wait for the provider.
pub const PROVIDER_CALLS_MAX: usize = 64;
