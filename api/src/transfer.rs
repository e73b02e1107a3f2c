//! Moving stored data in and out: imports, archives and backups.

use http::Method;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Access, Empty, Endpoint, ReplyKind, RequestKind};

const ARCHIVE_MEDIA_TYPE: &str = "application/zstd";

pub static IMPORT: Endpoint<ImportRequest, Empty, Imported> = Endpoint::new(
    "import",
    Method::POST,
    "/api/v1/import",
    Access::Admin,
    "Import a file into an existing log",
)
.note("The body is the decompressed bytes. It answers once they are searchable.")
.takes(RequestKind::Bytes("application/octet-stream"));

pub static ARCHIVE: Endpoint<ArchiveRequest, Empty, Empty> =
    Endpoint::new("archive", Method::GET, "/api/v1/archive", Access::Reader, "A log as an archive file")
        .gives(ReplyKind::Bytes(ARCHIVE_MEDIA_TYPE));

pub static RESTORE: Endpoint<RestoreRequest, Empty, Restored> =
    Endpoint::new("restore", Method::POST, "/api/v1/restore", Access::Admin, "Restore an archive file")
        .takes(RequestKind::Bytes(ARCHIVE_MEDIA_TYPE));

pub static BACKUP: Endpoint<Empty, BackupRequest, BackedUp> = Endpoint::new(
    "backup",
    Method::POST,
    "/api/v1/backup",
    Access::AdminOfAllProjects,
    "Back up while running",
)
.takes(RequestKind::Json);

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct ImportRequest {
    /// A log's name.
    pub log: String,
    /// The name to record as its path.
    pub path: String,
    /// The body's SHA-256, in hex. The same content twice adds nothing.
    pub id: String,
    /// The IANA zone, or the offset, of times written without one.
    #[serde(default)]
    pub zone: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Imported {
    pub bytes: u64,
    /// Those that were not stored already.
    pub added_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiveRequest {
    /// A log's name.
    #[param(required = true)]
    pub log: String,
    /// Inclusive: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// Exclusive, written as `since` is.
    pub until: String,
    /// The IANA zone, or the offset, of times written without one. Default: UTC.
    pub tz: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct RestoreRequest {
    /// Restore under this name.
    pub log: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Restored {
    pub log: String,
    #[serde(flatten)]
    pub imported: Imported,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BackupRequest {
    /// An absolute path on the server.
    pub folder: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BackedUp {
    pub folder: String,
}
