//! A column's dictionary, as a reader has it.

/// Text is copied in pieces of this size, past its end, which is much faster than copying an exact length.
pub(super) const STRIDE: usize = 32;

/// Byte strings by number.
#[derive(Clone, Debug)]
pub struct Values {
    /// Each value and a line feed, and at the end `STRIDE` more bytes.
    text: Vec<u8>,
    /// Where each value starts, and where another would.
    starts: Vec<u32>,
}

impl Default for Values {
    fn default() -> Values {
        Values { text: vec![0; STRIDE], starts: vec![0] }
    }
}

impl Values {
    /// The lines of `text`, which must be `count`.
    pub(super) fn of_lines(mut text: Vec<u8>, count: usize) -> Option<Values> {
        let mut starts = Vec::with_capacity(count.min(text.len()) + 1);
        starts.push(0);
        let feeds = crate::filter::bytes::bitmap(&text, &[(b'\n', b'\n')]);
        for (bits, start) in feeds.into_iter().zip((1..).step_by(64)) {
            starts.extend(crate::filter::bytes::ones(bits).map(|bit| start + bit as u32));
        }
        let is_whole = starts.len() == count + 1 && starts[count] as usize == text.len();
        text.extend([0; STRIDE]);
        is_whole.then_some(Values { text, starts })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, number: u32) -> &[u8] {
        let (padded, len) = self.padded(number);
        &padded[..len]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|number| self.get(number))
    }

    /// Adds a value, which may be there already, and gives its number.
    pub fn push(&mut self, value: &[u8]) -> u32 {
        self.text.truncate(self.text.len() - STRIDE);
        self.text.extend_from_slice(value);
        self.text.push(b'\n');
        self.starts.push(self.text.len() as u32);
        self.text.extend([0; STRIDE]);
        self.len() as u32 - 1
    }

    /// A value with all that follows it, and its length.
    #[inline(always)]
    pub(super) fn padded(&self, number: u32) -> (&[u8], usize) {
        let next = self.starts[number as usize + 1] as usize;
        let start = self.starts[number as usize] as usize;
        (&self.text[start..], next - start - 1)
    }

    /// For each value, whether it holds what `find` looks for. `None` if no value does.
    pub(super) fn holding(&self, find: &dyn Fn(&[u8]) -> Option<usize>) -> Option<Vec<bool>> {
        let text = &self.text[..self.text.len() - STRIDE];
        let mut found = Vec::new();
        let mut next = 0;
        while let Some(offset) = find(&text[self.starts[next] as usize..]).filter(|_| next < self.len()) {
            let at = self.starts[next] + offset as u32;
            next += self.starts[next..].iter().take_while(|&&start| start <= at).count();
            found.resize(self.len(), false);
            found[next - 1] = true;
        }
        (!found.is_empty()).then_some(found)
    }
}
