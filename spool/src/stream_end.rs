//! How a stream's latest frames ended, so that the next can be tied to them.

use logweir_model::OpenEvent;
use serde::{Deserialize, Serialize};

use crate::format::{FrameHeader, Kind};

/// A program may still write to the rotated file while the new one is read.
const FILES_MAX: usize = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamEnd {
    /// What `auto` made of the latest frame.
    pub format: String,
    /// The files that had the latest frames, the latest last.
    files: Vec<FileEnd>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct FileEnd {
    file: u64,
    open: Vec<OpenEvent>,
}

impl StreamEnd {
    /// The events that a frame of `file` from the offset `from` may go on with: the file's own, or at its start
    /// those of the file before it.
    pub fn open_before(&self, file: u64, from: u64) -> &[OpenEvent] {
        let own = self.files.iter().find(|end| end.file == file && from > 0);
        own.or(self.files.last()).map_or(&[], |end| &end.open)
    }

    pub fn has_open_events(&self) -> bool {
        self.files.iter().any(|end| !end.open.is_empty())
    }

    /// Moves past one of the stream's frames.
    pub fn apply(&mut self, frame: &FrameHeader) {
        match frame.kind {
            Kind::Data => {
                self.format.clone_from(&frame.format);
                self.files.retain(|end| end.file != frame.file);
                if self.files.len() == FILES_MAX {
                    self.files.remove(0);
                }
                self.files.push(FileEnd { file: frame.file, open: frame.open.clone() });
            }
            // Nobody knows which event the lines after a gap belong to.
            Kind::Gap => self.files.clear(),
            Kind::Mark | Kind::End | Kind::Begun => {}
        }
    }

    /// Gives the open events that have no time of their own that of their frame's arrival.
    pub(crate) fn set_arrival(&mut self, arrival_ms: u64) {
        for open in self.files.iter_mut().flat_map(|end| &mut end.open) {
            open.time_us.get_or_insert(arrival_ms as i64 * 1000);
        }
    }
}

#[cfg(test)]
mod tests {
    use logweir_model::BreakPoint;

    use super::*;

    #[test]
    fn a_file_goes_on_from_its_own_end_and_starts_from_the_streams() {
        let open =
            |time_us| vec![OpenEvent { at: BreakPoint::InsideLine, time_us: Some(time_us), level: None }];
        let mut end = StreamEnd::default();
        end.apply(&FrameHeader { file: 1, open: open(10), ..FrameHeader::default() });
        end.apply(&FrameHeader { file: 2, open: open(20), ..FrameHeader::default() });
        assert_eq!(end.open_before(1, 500), open(10));
        assert_eq!(end.open_before(2, 500), open(20));
        assert_eq!(end.open_before(3, 0), open(20));
    }
}
