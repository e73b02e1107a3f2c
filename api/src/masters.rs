//! Draining and removing masters. The status lists them.

use http::Method;

use crate::{Access, Empty, Endpoint};

pub static DRAIN: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "drainMaster",
    Method::POST,
    "/api/v1/masters/{name}/drain",
    Access::AdminOfAllProjects,
    "Send a master's agents to the others",
)
.note("It returns once they have arrived, or warns of those that have not. The master takes none until it is resumed or restarted.");

pub static RESUME: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "resumeMaster",
    Method::POST,
    "/api/v1/masters/{name}/resume",
    Access::AdminOfAllProjects,
    "Let a drained master take agents again",
);

pub static REMOVE: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "removeMaster",
    Method::DELETE,
    "/api/v1/masters/{name}",
    Access::AdminOfAllProjects,
    "Give up a master that is down",
)
.note("What it has stored stays.");
