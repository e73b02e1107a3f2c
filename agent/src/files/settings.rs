//! A task's settings, checked and made ready to use.

use logweir_model::{Boundary, Decoder, Invalid, Masks, Splitter};
use logweir_proto::Task;

use super::globs::Globs;

pub struct Settings {
    pub globs: Globs,
    pub from_end: bool,
    pub ignore_older_ms: Option<u64>,
    pub encoding: Option<String>,
    pub mask: Vec<String>,
    pub masks: Masks,
    /// For every stream, unless that depends on what `auto` makes of it.
    pub splitter: Option<Splitter>,
}

impl Settings {
    pub fn of(task: &Task) -> Result<Settings, Invalid> {
        Decoder::new(task.encoding.as_deref(), b"")?;
        let is_fixed = task.boundary.is_some() || task.multiline_start.is_some();
        let splitter = || {
            Splitter::new(
                boundary(task.boundary.as_deref()).unwrap_or_default(),
                task.multiline_start.as_deref(),
            )
        };
        let is_unknown = task.boundary.is_some()
            && task.multiline_start.is_none()
            && boundary(task.boundary.as_deref()).is_none();
        Ok(Settings {
            globs: Globs::new(&task.paths, &task.exclude).map_err(|error| Invalid(error.to_string()))?,
            from_end: task.from_end,
            ignore_older_ms: task.ignore_older_ms,
            encoding: task.encoding.clone(),
            mask: task.mask.clone(),
            masks: Masks::new(&task.mask)?,
            splitter: (is_fixed && !is_unknown).then(splitter).transpose()?,
        })
    }
}

/// A rule that only a newer master knows is none, and the stream is cut cautiously.
pub fn boundary(name: Option<&str>) -> Option<Boundary> {
    name?.parse().ok()
}
