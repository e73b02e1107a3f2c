//! Numbered lines, and an account of what became of them.

use std::fmt::{self, Write};
use std::path::Path;

use crate::append;

/// Makes lines of the form `LABEL 000000007 ...`, counting from 0.
#[derive(Clone, Debug)]
pub struct Numbered {
    label: String,
    pub count: u64,
}

impl Numbered {
    pub fn new(label: &str) -> Numbered {
        Numbered { label: label.into(), count: 0 }
    }

    /// The next `count` lines. They differ in length, so that a wrong offset does not land on a line's start.
    pub fn take(&mut self, count: u64) -> String {
        let mut text = String::new();
        (self.count..self.count + count).for_each(|number| self.line(number, &mut text));
        self.count += count;
        text
    }

    pub fn append(&mut self, path: impl AsRef<Path>, count: u64) {
        append(path, self.take(count));
    }

    /// Compares `stored` with the lines made so far. Whole lines with other labels are passed over.
    pub fn tally(&self, stored: &[u8]) -> Tally {
        let mut tally = Tally::default();
        let mut seen = vec![false; self.count as usize];
        let mut highest = None;
        let mut expected = String::new();
        for line in String::from_utf8_lossy(stored).split_inclusive('\n') {
            let mut words = line.split(' ');
            let label = words.next().unwrap();
            let number = words.next().and_then(|word| word.parse().ok());
            expected.clear();
            number.iter().for_each(|&number| Numbered::new(label).line(number, &mut expected));
            match number.filter(|_| line == expected) {
                Some(_) if label != self.label => {}
                Some(number) if number < self.count => {
                    if std::mem::replace(&mut seen[number as usize], true) {
                        tally.repeated.push(number);
                    } else if highest > Some(number) {
                        tally.out_of_order.push(number);
                    }
                    highest = highest.max(Some(number));
                }
                _ => tally.damaged.push(format!("{line:.100}")),
            }
        }
        tally.lost = (0..self.count).filter(|&number| !seen[number as usize]).collect();
        tally
    }

    #[track_caller]
    pub fn assert_once(&self, stored: &[u8]) {
        let tally = self.tally(stored);
        assert!(tally.is_exact(), "of {} lines of {}: {tally}", self.count, self.label);
    }

    fn line(&self, number: u64, text: &mut String) {
        const FILLER: &str = "the quick brown fox jumps over the lazy dog, and then it does so again";
        writeln!(text, "{} {number:09} {}.", self.label, &FILLER[..30 + (number * 7 % 37) as usize]).unwrap();
    }
}

/// The numbers of the lines that went wrong.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub lost: Vec<u64>,
    pub repeated: Vec<u64>,
    /// Lines that came after one with a higher number.
    pub out_of_order: Vec<u64>,
    /// Text that was never written as a line.
    pub damaged: Vec<String>,
}

impl Tally {
    pub fn is_exact(&self) -> bool {
        *self == Tally::default()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds =
            [("lost", &self.lost), ("repeated", &self.repeated), ("out of order", &self.out_of_order)];
        for (kind, numbers) in kinds {
            write!(f, "{} {kind}", numbers.len())?;
            if let (Some(first), Some(last)) = (numbers.first(), numbers.last()) {
                write!(f, " ({first} to {last})")?;
            }
            write!(f, ", ")?;
        }
        write!(f, "{} damaged", self.damaged.len())?;
        self.damaged.first().map_or(Ok(()), |line| write!(f, " (such as {line:?})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_harm_is_counted() {
        let mut numbered = Numbered::new("a");
        let lines = [(); 5].map(|()| numbered.take(1));
        assert!(numbered.tally((lines.concat() + &Numbered::new("b").take(9)).as_bytes()).is_exact());
        let stored = [&lines[0], &lines[2], &lines[1], &lines[2], &lines[3][3..], &lines[4]].concat();
        let damaged = vec![lines[3][3..].into()];
        let expected = Tally { lost: vec![3], repeated: vec![2], out_of_order: vec![1], damaged };
        assert_eq!(numbered.tally(stored.as_bytes()), expected);
    }
}
