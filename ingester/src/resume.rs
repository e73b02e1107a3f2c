//! Going on with an hourly file that the store has some of. Until the part is finished there are two copies of its
//! lines, so damage to either loses nothing that the other has.

use std::error::Error;

use logweir_model::{LogName, Stamp};
use logweir_spool::{HourFile, Item};
use logweir_store::{Events, Packing, Part};

use crate::PartWriter;
use crate::rewrite::{Settings, copy_events};

/// What an hourly file has, beside what is stored of it.
struct Survey {
    /// It has no damage, and all that is stored.
    is_whole: bool,
    /// The last frame that starts no later than the first event that the store lacks.
    resume_offset: u64,
}

fn survey(file: &HourFile, stored_end: Stamp) -> logweir_spool::Result<Survey> {
    let mut is_damaged = false;
    let mut end = Stamp::MIN;
    let mut resume_offset = file.start;
    file.scan(file.start..file.progress().synced, |item, place| {
        match item {
            Item::Frame(frame) => {
                end = frame.header.end();
                if frame.header.stamp() <= stored_end {
                    resume_offset = place.start;
                }
            }
            Item::Damaged(_) => is_damaged = true,
        }
        true
    })?;
    Ok(Survey { is_whole: !is_damaged && end >= stored_end, resume_offset })
}

/// A writer for the rest of `file`, which may begin a new edition with `packing`. `None`: there is nothing more to do.
pub(crate) fn writer(
    events: &dyn Events,
    log: &LogName,
    file: &HourFile,
    stored: &Part,
    is_stored_damaged: bool,
    packing: Packing,
) -> Result<Option<PartWriter>, Box<dyn Error>> {
    if stored.finished && !is_stored_damaged {
        return Ok(None);
    }
    let stored_end = stored.digest.last.plus(1);
    let Survey { is_whole, resume_offset } = survey(file, stored_end)?;
    Ok(match (is_whole, is_stored_damaged) {
        // Other parsers may have cut the file elsewhere, so lines could be lost or repeated where the runs meet.
        (true, false) if !stored.has_present_parsers() => Some(PartWriter::replacing(stored, packing)),
        (true, false) => Some(PartWriter::resume(events, stored.clone())?),
        (true, true) => {
            tracing::warn!(%log, "a part is damaged in the store; storing it again from its hourly file");
            Some(PartWriter::replacing(stored, packing))
        }
        (false, _) if stored.finished => None,
        // The file would no longer give the runs that are stored, so those are taken from the store.
        (false, _) => {
            tracing::warn!(%log, file = %file.path.display(), "an hourly file is damaged; keeping what the store has");
            let mut writer = PartWriter::replacing(stored, packing);
            copy_events(events, log, stored, Stamp::MAX, Settings::OfPart, &mut writer)
                .inspect_err(|_| writer.give_up(events))?;
            writer.skip_to(stored_end, resume_offset);
            Some(writer)
        }
    })
}
