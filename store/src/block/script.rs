//! Writes a run's text from its unpacked templates and columns.

use std::ops::Range;

use logweir_model::Run;

use super::clock::TimeLayout;

/// Text is copied in pieces of this size, past its end, which is much faster than copying an exact length.
const STRIDE: usize = 64;

/// A place in [`Script::bytes`].
#[derive(Clone, Copy)]
pub struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline]
    pub fn of(range: Range<usize>) -> Span {
        Span { start: range.start as u32, len: range.len() as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Copy)]
pub enum Slot {
    Column(u8),
    TimeLayout(TimeLayout),
    End,
}

pub struct Template {
    pub starts_event: bool,
    /// Fixed text, and what follows it.
    pub steps: Vec<(Span, Slot)>,
}

pub struct Script {
    pub bytes: Vec<u8>,
    pub templates: Vec<Template>,
    /// The values of all columns, and for each column where its next one is.
    values: Vec<Span>,
    next: [u32; 256],
}

impl Default for Script {
    fn default() -> Script {
        Script { bytes: Vec::new(), templates: Vec::new(), values: Vec::new(), next: [0; 256] }
    }
}

impl Script {
    pub fn set_column(&mut self, column: usize, values: impl Iterator<Item = Span>) {
        self.next[column] = self.values.len() as u32;
        self.values.extend(values);
    }

    /// Gives `run` its text, of at most `room` bytes, and its events their ends.
    pub fn play(self, lines: &[u32], room: usize, run: &mut Run) -> Option<()> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn with_wide_copies(script: Script, lines: &[u32], room: usize, run: &mut Run) -> Option<()> {
                script.portable_play(lines, room, run)
            }
            // SAFETY: the processor has AVX2.
            return unsafe { with_wide_copies(self, lines, room, run) };
        }
        self.portable_play(lines, room, run)
    }

    #[inline(always)]
    fn portable_play(mut self, lines: &[u32], room: usize, run: &mut Run) -> Option<()> {
        self.bytes.extend([0; STRIDE]);
        let mut text = Vec::with_capacity(room + STRIDE);
        let mut events = run.events.iter_mut();
        let mut event = None;
        let mut shown = (None, [0; 16]);
        for &id in lines {
            let template = &self.templates[id as usize];
            if template.starts_event {
                event = events.next();
            }
            let event = event.as_mut()?;
            for &(fixed, slot) in &template.steps {
                append(&mut text, &self.bytes, fixed, room)?;
                match slot {
                    Slot::Column(column) => {
                        let next = &mut self.next[usize::from(column)];
                        append(&mut text, &self.bytes, *self.values.get(*next as usize)?, room)?;
                        *next += 1;
                    }
                    Slot::TimeLayout(clock) => {
                        let end = text.len() + clock.len();
                        if shown.0 != Some((clock, event.time_us)) {
                            shown = (Some((clock, event.time_us)), clock.show(event.time_us));
                        }
                        text.extend_from_slice(&shown.1);
                        text.truncate(end);
                    }
                    Slot::End => event.end = text.len() as u32,
                }
            }
        }
        run.text = text;
        events.next().is_none().then_some(())
    }
}

#[inline(always)]
fn append(text: &mut Vec<u8>, bytes: &[u8], span: Span, room: usize) -> Option<()> {
    let end = Some(text.len() + span.len as usize).filter(|&end| end <= room)?;
    let mut from = span.start as usize;
    loop {
        text.extend_from_slice(&bytes[from..from + STRIDE]);
        if text.len() >= end {
            text.truncate(end);
            return Some(());
        }
        from += STRIDE;
    }
}
