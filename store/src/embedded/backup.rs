//! Copying the segments of a store that is in use.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rusqlite::Connection;

use super::{events, segment};
use crate::{Error, Result};

/// Copies the segments that the `events.db` in `to` names, and says which of them are damaged. Segments only grow, so
/// a copy made after the database's holds all that the database points to.
pub fn copy_segments(from: &Path, to: &Path) -> Result<Vec<String>> {
    let database = Connection::open(to.join(events::SCHEMA.file))?;
    let mut select = database.prepare("SELECT name, length FROM segments WHERE length > 0")?;
    let mut damaged = Vec::new();
    for row in select.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, u64>(1)?)))? {
        let (name, length) = row?;
        let source = from.join(&name);
        let target = to.join(&name);
        let mut copy = fs::create_dir_all(target.parent().expect("a segment is in a folder"))
            .and_then(|()| File::create(&target))
            .map_err(|error| segment::io_error(&target, &error))?;
        let copied =
            File::open(&source).and_then(|mut file| match io::copy(&mut file, &mut copy)? < length {
                true => Err(io::ErrorKind::UnexpectedEof.into()),
                false => Ok(()),
            });
        if let Err(error) = copied {
            match segment::loss_or_io_error(&source, &error) {
                Error::Corrupt(cause) => damaged.push(cause),
                _ => {
                    return Err(Error::Unavailable(format!(
                        "cannot copy {name} into {}: {error}",
                        to.display()
                    )));
                }
            }
        }
    }
    Ok(damaged)
}
