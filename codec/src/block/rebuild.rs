//! Writes events' text from their unpacked templates and columns.

use logweir_model::{Event, Run};

use super::clock::TimeLayout;
use super::layout::LINES;
use super::template::{LINE_FEED, STARTS_EVENT, Slot, Template, Templates};
use super::values::{STRIDE, Values};

/// A column, with those of its values that have not been used yet.
#[derive(Clone, Copy)]
pub struct Supply<'a> {
    pub values: &'a Values,
    pub ids: &'a [u32],
}

pub struct Script<'a> {
    pub templates: &'a Templates,
    /// The first is [`LINES`].
    pub columns: Vec<Supply<'a>>,
    pub events: &'a [Event],
    /// Of all the events.
    pub text_len: usize,
}

/// Fixed text, by its number, and what follows it.
#[derive(Clone, Copy)]
struct Step(u32, Next);

#[derive(Clone, Copy)]
enum Next {
    Value(u32),
    /// A value that does not show.
    Skip(u32),
    Clock(TimeLayout),
    End,
}

/// Templates as steps, each made when it is first needed.
#[derive(Default)]
struct Steps {
    of_template: Vec<Vec<Step>>,
    fixed: Values,
    fixed_bytes: usize,
}

/// The lines that have been passed over since the last one was written, counted by template.
#[derive(Default)]
struct Passed {
    counts: Vec<usize>,
    templates: Vec<u32>,
}

impl Script<'_> {
    /// A run without sources, of the events at these ascending indexes.
    pub fn play(self, picks: &[u32]) -> Option<Run> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            #[target_feature(enable = "avx2")]
            fn with_wide_copies(script: Script<'_>, picks: &[u32]) -> Option<Run> {
                script.portable_play(picks)
            }
            // SAFETY: the processor has AVX2.
            return unsafe { with_wide_copies(self, picks) };
        }
        self.portable_play(picks)
    }

    #[inline(always)]
    fn portable_play(mut self, picks: &[u32]) -> Option<Run> {
        let is_whole = picks.len() == self.events.len();
        let usual_len = (self.text_len * picks.len()).checked_div(self.events.len()).unwrap_or(0);
        let mut text = Vec::with_capacity(usual_len + if is_whole { 0 } else { usual_len / 8 } + STRIDE);
        let mut events = Vec::with_capacity(picks.len());
        let mut steps = Steps { of_template: vec![Vec::new(); self.templates.len()], ..Steps::default() };
        let mut passed = Passed { counts: vec![0; self.templates.len()], ..Passed::default() };
        let starts = Vec::from_iter(self.templates.iter().map(|template| template.flags & STARTS_EVENT != 0));
        let mut lines = self.columns[LINES].ids.iter().copied().peekable();
        let mut begun = 0;
        let mut shown = (None, [0; 16]);
        for &pick in picks {
            while let Some(line) = lines.next_if(|&line| begun < pick || !starts[line as usize]) {
                begun += u32::from(starts[line as usize]);
                passed.add(line);
            }
            self.pass(&mut passed)?;
            begun += 1;
            let event = *self.events.get(pick as usize)?;
            let mut line = Some(lines.next()?);
            while let Some(number) = line {
                if steps.of_template[number as usize].is_empty() {
                    steps.of_template[number as usize] =
                        self.steps(self.templates.get(number), &mut steps)?;
                }
                for &Step(fixed, next) in &steps.of_template[number as usize] {
                    append(&mut text, steps.fixed.padded(fixed), self.text_len)?;
                    match next {
                        Next::Value(column) => {
                            let Supply { values, ids } = &mut self.columns[column as usize];
                            append(&mut text, values.padded(*ids.split_off_first()?), self.text_len)?;
                        }
                        Next::Skip(column) => _ = self.columns[column as usize].ids.split_off_first()?,
                        Next::Clock(clock) => {
                            let end = text.len() + clock.len();
                            if shown.0 != Some((clock, event.time_us)) {
                                shown = (Some((clock, event.time_us)), clock.show(event.time_us));
                            }
                            text.extend_from_slice(&shown.1);
                            text.truncate(end);
                        }
                        Next::End => {}
                    }
                }
                line = lines.next_if(|&line| !starts[line as usize]);
            }
            events.push(Event { end: text.len() as u32, ..event });
        }
        let is_sound = !is_whole || (text.len() == self.text_len && lines.next().is_none());
        is_sound.then(|| Run { text, events, sources: Vec::new() })
    }

    /// Drops the values of the lines that were passed over.
    #[inline(always)]
    fn pass(&mut self, passed: &mut Passed) -> Option<()> {
        while let Some(template) = passed.templates.pop() {
            let count = std::mem::take(&mut passed.counts[template as usize]);
            for column in self.templates.get(template).slots.iter().filter_map(|slot| slot.column()) {
                self.columns[column].ids.split_off(..count)?;
            }
        }
        Some(())
    }

    /// A column with one value joins the pieces around it, which leaves fewer steps.
    #[inline(never)]
    fn steps(&self, template: Template<'_>, all: &mut Steps) -> Option<Vec<Step>> {
        let mut pieces = (template.first_piece as u32..).map(|number| self.columns[LINES].values.get(number));
        let mut steps = Vec::new();
        let mut fixed = Vec::new();
        for &slot in template.slots {
            if slot.shows() {
                fixed.extend_from_slice(pieces.next()?);
            }
            let only_value =
                slot.column().map(|column| self.columns[column].values).filter(|values| values.len() == 1);
            let next = match (slot, only_value) {
                (Slot::Shown(_), Some(values)) if fixed.len() <= self.text_len => {
                    fixed.extend_from_slice(values.get(0));
                    continue;
                }
                (Slot::InText(_), _) | (Slot::Hidden(_), Some(_)) => continue,
                (Slot::Shown(column), _) => Next::Value(column),
                (Slot::Hidden(column), _) => Next::Skip(column),
                (Slot::Clock(clock), _) => Next::Clock(clock),
            };
            steps.push(Step(all.keep(&mut fixed, self.text_len)?, next));
        }
        fixed.extend_from_slice(pieces.next()?);
        fixed.extend((template.flags & LINE_FEED != 0).then_some(b'\n'));
        steps.push(Step(all.keep(&mut fixed, self.text_len)?, Next::End));
        Some(steps)
    }
}

impl Steps {
    /// Takes the text out of `fixed`, and gives its number.
    fn keep(&mut self, fixed: &mut Vec<u8>, bytes_max: usize) -> Option<u32> {
        self.fixed_bytes += fixed.len();
        let number = (self.fixed_bytes <= bytes_max).then(|| self.fixed.push(fixed));
        fixed.clear();
        number
    }
}

impl Passed {
    #[inline(always)]
    fn add(&mut self, template: u32) {
        let count = &mut self.counts[template as usize];
        if *count == 0 {
            self.templates.push(template);
        }
        *count += 1;
    }
}

#[inline(always)]
fn append(text: &mut Vec<u8>, (mut padded, len): (&[u8], usize), room: usize) -> Option<()> {
    let end = Some(text.len() + len).filter(|&end| end <= room)?;
    loop {
        text.extend_from_slice(padded.split_off(..STRIDE)?);
        if text.len() >= end {
            text.truncate(end);
            return Some(());
        }
    }
}
