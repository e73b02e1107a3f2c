//! All that a run knows of its events besides their text.
//!
//! The records are the number of events, the largest unit that divides all times, the size of the entries' steps in
//! milliseconds, those steps, and then the rest of each entry: (repeats, source, flags, step in index). The steps stand
//! apart since in a slow log they are noise, and the rest is nearly always the same. The times are steps in that unit.

use logweir_model::{Event, Flags, Stamp};

use super::wire::{WireReader, put, put_signed};

pub const EVENTS_MAX: usize = 1 << 16;

/// Where the steps in milliseconds are.
pub enum Steps {
    Apart,
    /// Before each entry's step in index, as in codec 3.
    InEntries,
}

/// The records, and the times.
pub fn write(events: &[Event]) -> (Vec<u8>, Vec<u8>) {
    let mut records = Vec::new();
    let mut times = Vec::with_capacity(events.len() * 2);
    let unit = if events.iter().all(|event| event.time_us % 1_000_000 == 0) {
        put_times::<1_000_000>(events, &mut times)
    } else if events.iter().all(|event| event.time_us % 1000 == 0) {
        put_times::<1000>(events, &mut times)
    } else {
        put_times::<1>(events, &mut times)
    };
    put(&mut records, events.len() as u64);
    put(&mut records, unit);

    let mut before = Stamp::MIN;
    let steps = events.iter().map(|&Event { source, flags, stamp, .. }| {
        let millis = stamp.millis.wrapping_sub(before.millis);
        let index = stamp.index.wrapping_sub(if millis == 0 { before.index } else { 0 });
        before = stamp;
        (source, flags, millis, index)
    });
    let mut steps = steps.peekable();
    let (mut all_millis, mut entries) = (Vec::new(), Vec::new());
    while let Some(step @ (source, flags, millis, index)) = steps.next() {
        let repeats = 1 + std::iter::from_fn(|| steps.next_if_eq(&step)).count();
        put(&mut all_millis, millis);
        for number in [repeats as u64, source.into(), flags.0.into(), index.into()] {
            put(&mut entries, number);
        }
    }
    put(&mut records, all_millis.len() as u64);
    records.extend(all_millis);
    records.extend(entries);
    (records, times)
}

/// Gives the unit. Dividing by a constant is several times as quick.
fn put_times<const UNIT: i64>(events: &[Event], times: &mut Vec<u8>) -> u64 {
    let mut before = 0;
    for time in events.iter().map(|event| event.time_us / UNIT) {
        put_signed(times, time.wrapping_sub(std::mem::replace(&mut before, time)));
    }
    UNIT as u64
}

/// Events that all end at zero.
pub fn read(
    records: &mut WireReader<'_>,
    mut times: WireReader<'_>,
    source_count: usize,
    steps: Steps,
) -> Option<Vec<Event>> {
    let count = records.up_to(EVENTS_MAX)?;
    let unit = records.number()? as i64;
    let mut all_millis = match steps {
        Steps::InEntries => None,
        Steps::Apart => {
            let len = records.up_to(records.0.len())?;
            Some(WireReader(records.0.split_off(..len)?))
        }
    };
    let mut events = Vec::with_capacity(count);
    let mut stamp = Stamp::MIN;
    let mut time = 0i64;
    while events.len() < count {
        let repeats = records.up_to(count - events.len())?;
        let source = records.up_to(source_count.checked_sub(1)?)?.try_into().ok()?;
        let flags = Flags(records.number()?.try_into().ok()?);
        let millis = all_millis.as_mut().unwrap_or(records).number()?;
        let index = u32::try_from(records.number()?).ok()?;
        for _ in 0..repeats {
            stamp.millis = stamp.millis.wrapping_add(millis);
            stamp.index = index.wrapping_add(if millis == 0 { stamp.index } else { 0 });
            time = time.wrapping_add(times.signed()?);
            events.push(Event { end: 0, source, flags, stamp, time_us: time.wrapping_mul(unit) });
        }
    }
    Some(events)
}
