//! A short cut for lines that are nothing but fields with fixed text between them, as those of access logs are. Such a line
//! is compared with an earlier one that had the same fields, which is several times as quick as splitting it.

use std::ops::Range;

use hashbrown::HashMap;

use super::clock::TimeLayout;
use super::column::Place;
use crate::filter::bytes::head;

const FIELDS_MAX: usize = 16;
const STEP_BYTES: usize = 16;

/// Where a line has its fields, and which they are.
#[derive(Default)]
pub struct Outline {
    /// A byte for each field, and the length of all that is between them.
    key: (u128, usize),
    places: [Place; FIELDS_MAX],
    len: usize,
}

impl Outline {
    /// Gives `None`, and is left empty, unless all the fields are known, follow one another, and are not too many.
    #[inline(always)]
    pub fn fill(
        &mut self,
        line_len: usize,
        fields: impl Iterator<Item = Option<(u8, Range<usize>)>>,
    ) -> Option<()> {
        let mut key = (0, line_len);
        let mut len = 0;
        let mut end = 0;
        self.len = 0;
        for field in fields {
            let (number, place) = field.filter(|(_, place)| end <= place.start && place.start < place.end)?;
            key = (key.0 << 8 | u128::from(number), key.1 - place.len());
            end = place.end;
            *self.places.get_mut(len)? = Place::of(place);
            len += 1;
        }
        self.key = key;
        self.len = len;
        (len > 0).then_some(())
    }

    pub fn places(&self) -> &[Place] {
        &self.places[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

/// The fixed text of a template, in pieces that are each compared as one number.
pub struct Shape {
    pub template: u32,
    field_count: usize,
    steps: Vec<Step>,
    /// The clock's step, and the time that it shows at present.
    clock: Option<(usize, TimeLayout, i64)>,
}

struct Step {
    text: u128,
    len: usize,
    is_before_field: bool,
}

#[derive(Default)]
pub struct Shapes(HashMap<(u128, usize), Shape>);

impl Shapes {
    /// `line` has been split into `template`, whose slots are the outline's fields and the clock.
    pub fn learn(
        &mut self,
        line: &[u8],
        outline: &Outline,
        clock: Option<(Range<usize>, TimeLayout)>,
        time_us: i64,
        template: u32,
    ) {
        let mut shape = Shape { template, field_count: outline.len, steps: Vec::new(), clock: None };
        let mut at = 0;
        for (start, end) in outline
            .places()
            .iter()
            .map(|place| (place.start(), place.start() + place.len()))
            .chain([(line.len(), 0)])
        {
            if let Some((place, layout)) =
                clock.clone().filter(|(place, _)| (at..start).contains(&place.start))
            {
                shape.add_fixed(&line[at..place.start], false);
                shape.clock = Some((shape.steps.len(), layout, time_us));
                shape.add_fixed(&line[place.clone()], false);
                at = place.end;
            }
            shape.add_fixed(&line[at..start], end > 0);
            at = end;
        }
        self.0.insert(outline.key, shape);
    }

    /// The template of a line with this outline and time, if it has a known shape, and the place of its clock.
    #[inline(always)]
    pub fn find(&mut self, line: &[u8], outline: &Outline, time_us: i64) -> Option<(u32, Range<usize>)> {
        let shape = self.0.get_mut(&outline.key).filter(|shape| shape.field_count == outline.len)?;
        let mut clock_step = usize::MAX;
        if let Some((step, layout, shown_us)) = &mut shape.clock {
            if std::mem::replace(shown_us, time_us) != time_us {
                shape.steps[*step].text = head(&layout.show(time_us), layout.len());
            }
            clock_step = *step;
        }
        let mut places = outline.places().iter();
        let mut at = 0;
        let mut clock = 0..0;
        for (index, step) in shape.steps.iter().enumerate() {
            (head(line.get(at..)?, step.len) == step.text).then_some(())?;
            if index == clock_step {
                clock = at..at + step.len;
            }
            at += step.len;
            if step.is_before_field {
                at += places.next().filter(|place| place.start() == at)?.len();
            }
        }
        (at == line.len()).then_some((shape.template, clock))
    }
}

impl Shape {
    fn add_fixed(&mut self, mut text: &[u8], is_before_field: bool) {
        while let Some(piece) = text.split_off(..STEP_BYTES) {
            self.steps.push(Step { text: head(piece, STEP_BYTES), len: STEP_BYTES, is_before_field: false });
        }
        self.steps.push(Step { text: head(text, text.len()), len: text.len(), is_before_field });
    }
}
