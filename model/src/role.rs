//! What a user or a token may do in its projects.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A reader reads. An admin also changes what is collected. A writer is a token that pushes to one log, and reads nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Write,
    Read,
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
