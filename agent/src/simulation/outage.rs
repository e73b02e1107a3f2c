//! Numbered lines that are rotated while the agent is down.

use std::path::Path;

use super::scheme::{LOG, compress};
use super::world::World;
use crate::disk::Compression::{self, Bzip2, Gzip, Xz, Zstd};
use crate::disk::memory::Traits;

pub const ENDINGS: [(&str, Compression); 4] = [("gz", Gzip), ("zst", Zstd), ("xz", Xz), ("bz2", Bzip2)];

/// The agent has read line 1. Then line 2 is added, and the log is rotated to each of `paths` in turn, with one more
/// line after each. An ending such as `.gz` makes a compressed file with the time of its source, as logrotate does.
pub fn rotate(traits: Traits, glob: &str, paths: impl Iterator<Item = String>) -> World {
    let mut world = World::new(traits, glob);
    world.files().append(LOG, "10:00:00 1\n");
    world.flush();
    world.kill_agent();
    world.files().append(LOG, "10:00:00 2\n");
    for (rotated, number) in paths.zip(3..) {
        world.pass(5000);
        let mut files = world.files();
        match ENDINGS.iter().find(|(ending, _)| rotated.ends_with(ending)) {
            Some(&(_, compression)) => {
                let packed = compress(compression, files.bytes(Path::new(LOG)).unwrap());
                files.append(&rotated, packed);
                files.copy_time(Path::new(LOG), Path::new(&rotated));
                files.remove(LOG);
            }
            None => files.rename(LOG, rotated),
        }
        files.append(LOG, format!("10:00:00 {number}\n"));
    }
    world.pass(5000);
    world
}

/// The numbers of the stored lines, and the notices.
pub fn numbers(world: &World) -> String {
    world.text().replace("10:00:00 ", "").trim_end().replace('\n', " ")
}
