//! Sorts the events of a run into classes that agree in some numbers, without looking at any text.

use hashbrown::HashMap;

/// Up to this many classes are numbered by arithmetic, whether they have events or not.
const SPARSE_CLASSES_MAX: usize = 1 << 14;

/// The class of each event. Some classes may be empty.
pub struct Classes {
    of_event: Vec<u32>,
    bound: usize,
}

#[derive(Clone, Copy)]
pub struct Class {
    /// The index of one of its events.
    pub event: u32,
    pub count: u32,
}

impl Classes {
    /// All the events in one.
    pub fn new(count: usize) -> Classes {
        Classes { of_event: vec![0; count], bound: 1 }
    }

    /// Parts the events whose `numbers` differ. Those from `bound` on count as equal.
    pub fn split(&mut self, numbers: impl Iterator<Item = u32>, bound: usize) {
        let events = self.of_event.iter_mut().zip(numbers.map(|number| number.min(bound as u32)));
        let product = self.bound * (bound + 1);
        if self.bound == 1 || product <= SPARSE_CLASSES_MAX {
            events.for_each(|(class, number)| *class = *class * (bound as u32 + 1) + number);
            self.bound = product;
            return;
        }
        let mut classes = HashMap::<(u32, u32), u32>::default();
        for (class, number) in events {
            let next = classes.len() as u32;
            *class = *classes.entry((*class, number)).or_insert(next);
        }
        self.bound = classes.len();
    }

    /// The classes that have events, in the order of their numbers.
    pub fn found(&self) -> Vec<Class> {
        if self.bound == 1 {
            return Vec::from_iter(
                (!self.of_event.is_empty()).then_some(Class { event: 0, count: self.of_event.len() as u32 }),
            );
        }
        let mut classes = vec![Class { event: 0, count: 0 }; self.bound];
        for (event, &class) in (0..).zip(&self.of_event) {
            let class = &mut classes[class as usize];
            *class = Class { event, count: class.count + 1 };
        }
        classes.retain(|class| class.count > 0);
        classes
    }

    /// The indexes of the events, class by class in that same order.
    pub fn sorted_events(&self) -> Vec<u32> {
        if self.bound == 1 {
            return (0..self.of_event.len() as u32).collect();
        }
        let mut next = vec![0u32; self.bound];
        self.of_event.iter().for_each(|&class| next[class as usize] += 1);
        let mut start = 0;
        next.iter_mut().for_each(|count| start += std::mem::replace(count, start));
        let mut sorted = vec![0; self.of_event.len()];
        for (index, &class) in (0..).zip(&self.of_event) {
            sorted[next[class as usize] as usize] = index;
            next[class as usize] += 1;
        }
        sorted
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn events_share_a_class_exactly_when_all_their_numbers_agree() {
        for seed in 0..200 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let count = random.usize(..400);
            let (mut classes, mut numbers_of) = (Classes::new(count), vec![Vec::new(); count]);
            for _ in 0..random.usize(..5) {
                let bound = random.choice([0, 1, 3, 200, 20_000]).unwrap();
                let numbers = Vec::from_iter(
                    (0..count).map(|_| random.choice([0, 1, 2, bound / 2, u32::MAX]).unwrap()),
                );
                numbers_of.iter_mut().zip(&numbers).for_each(|(all, number)| all.push(bound.min(*number)));
                classes.split(numbers.into_iter(), bound as usize);
            }
            let mut expected = BTreeMap::<_, Vec<u32>>::new();
            numbers_of
                .iter()
                .zip(0..)
                .for_each(|(numbers, index)| expected.entry(numbers).or_default().push(index));
            let (mut expected, mut found) = (Vec::from_iter(expected.into_values()), Vec::new());
            let mut sorted = classes.sorted_events().into_iter();
            for class in classes.found() {
                found.push(Vec::from_iter(sorted.by_ref().take(class.count as usize)));
                assert!(found[found.len() - 1].contains(&class.event), "seed {seed}");
            }
            expected.sort();
            found.sort();
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}
