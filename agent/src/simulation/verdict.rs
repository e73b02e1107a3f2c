//! Holding what is stored against what was written.

use std::collections::HashMap;

use super::scheme::{Method, Naming, Scheme};
use super::world::{Stored, World};
use super::writer::{Header, Line, Writer};
use crate::files::GapReason;

/// Where things stood when the agent last had read everything.
#[derive(Clone, Copy, Default)]
pub struct Checkpoint {
    generation: usize,
    /// That generation had more than a header. One line alone may be a header.
    had_events: bool,
    notices: usize,
    aged_out: usize,
}

/// The lines, and `None` for each notice.
fn lines_of(frames: &[(String, Stored)]) -> Vec<Option<String>> {
    let mut lines = Vec::new();
    for (_, stored) in frames {
        match stored {
            Stored::Text(text) => lines
                .extend(String::from_utf8_lossy(text).split_inclusive('\n').map(|line| Some(line.into()))),
            Stored::Gap(_) => lines.push(None),
        }
    }
    lines
}

/// Everything that can be read has been. Gives the next checkpoint, or what is wrong.
pub fn judge(world: &World, writer: &Writer, last: Checkpoint) -> Result<Checkpoint, String> {
    let stored = lines_of(&world.written.frames);
    let notices = stored.iter().filter(|line| line.is_none()).count();
    check_nothing_is_repeated(&stored, writer)?;
    check_what_is_missing(world, &stored, writer)?;
    check_what_was_undone(world, &stored, writer)?;
    // Where files are copied, a first generation with only a header is just what a copy of the next would be.
    let is_about_a_header = |(_, stored): &&(String, Stored)| match stored {
        Stored::Gap(gap) if gap.reason.contains("taken for a copy") => !has_earlier_events(writer, last),
        Stored::Gap(gap) if gap.reason == GapReason::NotFound.reason() => has_lost_a_header(writer, last),
        _ => false,
    };
    let notices_since =
        world.written.frames.iter().filter(|(_, stored)| matches!(stored, Stored::Gap(_))).skip(last.notices);
    if notices_since.filter(|notice| !is_about_a_header(notice)).count() > 0
        && does_evidence_decide(writer, last)
    {
        return Err("there is a notice, although the files show that nothing is lost".into());
    }
    let is_event = |line: &Line| line.generation == writer.generation && !line.is_header;
    Ok(Checkpoint {
        generation: writer.generation,
        had_events: writer.lines.iter().filter(|line| is_event(line)).count() > 1,
        notices,
        aged_out: writer.aged_out,
    })
}

fn check_nothing_is_repeated(stored: &[Option<String>], writer: &Writer) -> Result<(), String> {
    let mut left: HashMap<&str, usize> = HashMap::new();
    writer.lines.iter().for_each(|line| *left.entry(&line.text).or_default() += 1);
    for line in stored.iter().flatten() {
        match left.get_mut(line.as_str()) {
            Some(count @ 1..) => *count -= 1,
            _ => return Err(format!("{line:?} is stored more often than it was written")),
        }
    }
    Ok(())
}

/// The agent holds on to deleted files, so a failover costs no line that it has once sent.
fn check_what_was_undone(world: &World, stored: &[Option<String>], writer: &Writer) -> Result<(), String> {
    if !world.files().traits.has_spare_descriptors || writer.scheme.method == Method::CopyTruncate {
        return Ok(());
    }
    match lines_of(&world.undone).into_iter().find(|line| !stored.contains(line)) {
        Some(line) => Err(format!("{line:?} was sent before a failover, and not again")),
        None => Ok(()),
    }
}

fn check_what_is_missing(world: &World, stored: &[Option<String>], writer: &Writer) -> Result<(), String> {
    let traits = world.files().traits;
    let places: HashMap<&str, usize> =
        stored.iter().enumerate().filter_map(|(at, line)| Some((line.as_deref()?, at))).collect();
    // A line may be added to a rotated file that is then deleted. Nothing shows that to a new agent, unless the old one saw
    // that the file had a writer.
    let sees_writers = traits.tells_of_writers && traits.has_spare_descriptors;
    let is_unknowable = |line: &Line| {
        line.is_late && line.generation < writer.aged_out && !sees_writers && world.agents_started > 1
    };
    let events = Vec::from_iter(writer.lines.iter().filter(|line| !line.is_header));
    let found = Vec::from_iter(events.iter().map(|line| places.get(line.text.as_str()).copied()));
    // Without events, a truncation after a header passes for growth until its copy is found.
    let is_ordered =
        traits.has_events || writer.scheme.method != Method::CopyTruncate || writer.header == Header::None;
    if is_ordered && !found.iter().flatten().is_sorted() {
        return Err("lines are out of order".into());
    }
    for (at, line) in events.iter().enumerate().filter(|(at, line)| found[*at].is_none() && !line.is_doomed) {
        // A name that says nothing can be found only by content, and an empty file or a header has none to go by.
        if line.generation >= writer.aged_out && writer.scheme.naming != Naming::Unrelated {
            return Err(format!("{:?} is not stored, although its file is there", line.text));
        }
        if is_unknowable(line) {
            continue;
        }
        let before = found[..at].iter().flatten().next_back().filter(|_| is_ordered).copied();
        let after = found[at..].iter().flatten().next().filter(|_| is_ordered).copied();
        if !stored[before.unwrap_or(0)..after.unwrap_or(stored.len())].contains(&None) {
            return Err(format!("{:?} is lost, and no notice stands in its place", line.text));
        }
    }
    // A generation that holds only the start of the next cannot be told from a copy of it, where files are copied.
    let is_renamed = !matches!(writer.scheme.method, Method::CopyTruncate | Method::RenameCopy);
    if is_renamed
        && traits.has_birth_times
        && !stored.contains(&None)
        && stored.len() < writer.lines.iter().filter(|line| !is_unknowable(line)).count()
    {
        return Err("a header is lost without a notice".into());
    }
    Ok(())
}

/// Rotation deletes the oldest file first. So nothing is lost if a file that the agent can recognise is still there.
fn does_evidence_decide(writer: &Writer, last: Checkpoint) -> bool {
    let Scheme { method, compression, keeps_time, .. } = writer.scheme;
    // A file with only a header is recognised by its inode or its time, which some schemes keep.
    let keeps_identity = (compression.is_none() || keeps_time) && method != Method::RenameCopy;
    let has_elder = (keeps_identity && last.generation > writer.aged_out) || has_earlier_events(writer, last);
    let has_current = last.generation >= writer.aged_out && last.had_events;
    (has_elder || has_current) && !writer.races_truncation
}

/// Whether a generation before the checkpoint's is still there, and has more than a header.
fn has_earlier_events(writer: &Writer, last: Checkpoint) -> bool {
    writer
        .lines
        .iter()
        .any(|line| !line.is_header && (writer.aged_out..last.generation).contains(&line.generation))
}

/// Whether a generation with only a header, which passed for a copy at the checkpoint, has been deleted since. The agent
/// may have found out meanwhile that it was none, and then its loss is real.
fn has_lost_a_header(writer: &Writer, last: Checkpoint) -> bool {
    let is_header_alone = |generation: usize| {
        let mut lines = writer.lines.iter().filter(|line| line.generation == generation).peekable();
        lines.peek().is_some() && lines.all(|line| line.is_header)
    };
    writer.scheme.method == Method::CopyTruncate
        && (last.aged_out..writer.aged_out.min(last.generation)).any(is_header_alone)
}
