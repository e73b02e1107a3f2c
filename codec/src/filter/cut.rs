//! The terms that slots cut in two. They are in no template and no value, so a filter that is built from those needs
//! them too.

use std::ops::Range;

use logweir_model::envelope;

/// Whether a word, an address or an escape may go on over this byte.
#[inline]
pub(crate) fn is_glue(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'\\' | 0x80..)
}

/// The stretches of text around such cuts, a line each.
#[derive(Default)]
pub(crate) struct CutTerms(Vec<u8>);

impl CutTerms {
    pub fn text(&self) -> &[u8] {
        &self.0
    }

    /// `edges` ascend.
    pub fn add_edges(&mut self, event: &[u8], edges: impl Iterator<Item = usize>) {
        let mut done = 0;
        for edge in edges {
            if edge > done && edge < event.len() && is_glue(event[edge - 1]) && is_glue(event[edge]) {
                done = self.add_around(event, edge..edge);
            }
        }
    }

    /// Most clocks are made of pieces that filters leave out, and touch no other. An envelope's is never searched.
    #[inline]
    pub fn add_clock(&mut self, event: &[u8], clock: Range<usize>) {
        if clock.len() == envelope::TIME_DIGITS {
            return;
        }
        let after = &event[clock.end..];
        let ends_word =
            |text: &[u8]| matches!(text, [] | [b' ' | b']' | b'"' | b'+' | b'-' | b'\t' | b'\r' | b'\n', ..]);
        let starts_well = matches!(
            event[..clock.start],
            [] | [.., b' ' | b':' | b'[' | b'"'] | [.., b'-', b'0'..=b'9', b'0'..=b'9', b'T']
        );
        let ends_well =
            after.strip_prefix(b"Z").is_some_and(ends_word) || (clock.len() <= 12 && ends_word(after));
        if !(starts_well && ends_well) {
            self.add_around(event, clock);
        }
    }

    /// Gives the end of what it added.
    fn add_around(&mut self, event: &[u8], place: Range<usize>) -> usize {
        let start =
            place.start - event[..place.start].iter().rev().take_while(|byte| is_glue(**byte)).count();
        let end = place.end + event[place.end..].iter().take_while(|byte| is_glue(**byte)).count();
        self.0.extend_from_slice(&event[start..end]);
        self.0.push(b'\n');
        end
    }
}
