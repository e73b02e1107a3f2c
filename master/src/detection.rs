//! What `auto` makes of the files in one agent's frames. It does no I/O.

use logweir_model::{FormatOptions, Stamp, Votes};
use logweir_parsers::{Detection, needs_detection, reads_alike};
use logweir_proto::Frame;
use logweir_spool::format::Corrected;
use logweir_spool::{Ledger, StreamEnd};

/// What a frame's header records of its detection.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub has_new_format: bool,
    pub votes: Option<Votes>,
    pub corrected: Option<Corrected>,
}

/// What the ledger knows of a file's format.
pub(crate) fn so_far(ledger: &Ledger, file: u64) -> Detection {
    let mark = ledger.marks.get(&file);
    mark.map(|mark| Detection { format: mark.format.clone(), votes: mark.votes.clone() }).unwrap_or_default()
}

/// Lets a frame's lines vote.
pub(crate) fn add_frame(
    detection: &mut Detection,
    options: &FormatOptions,
    frame: &Frame,
    ledger: &Ledger,
    end: &StreamEnd,
) -> Outcome {
    if !needs_detection(options) {
        return Outcome::default();
    }
    let was = detection.format.clone();
    let was_open = !detection.votes.is_closed;
    let is_first = detection.votes == Votes::default();
    // The start of a line that was cut has voted for it.
    let skipped = if frame.continued {
        frame.text.split_inclusive(|byte| *byte == b'\n').next().map_or(0, <[u8]>::len)
    } else {
        0
    };
    detection.add(options, &frame.text[skipped..]);
    if is_first && detection.is_unsure() {
        // The first release kept a format and no votes.
        let mut others =
            ledger.marks.values().rev().filter(|mark| mark.path == frame.path).map(|mark| &mark.format);
        let earlier = [&was, &end.format].into_iter().chain(&mut others).find(|format| !format.is_empty());
        detection.inherit(options, earlier.map_or("", String::as_str));
    }
    let has_misread = !is_first && !reads_alike(&was, &detection.format);
    Outcome {
        has_new_format: was != detection.format,
        votes: was_open.then(|| detection.votes.clone()),
        corrected: has_misread.then_some(Corrected { was, since: Stamp::MIN }),
    }
}
