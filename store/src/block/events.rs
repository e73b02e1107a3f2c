//! All that a run knows besides its text.
//!
//! The head gets the sources (postcard), the number of events, the largest unit that divides all times, and then
//! records of (repeats, source, flags, step in milliseconds, step in index). Times are steps in that unit.

use logweir_model::{Event, Flags, Run, Stamp};

use super::wire::{WireReader, put, put_signed};

pub const EVENTS_MAX: usize = 1 << 16;

pub fn write(run: &Run, head: &mut Vec<u8>, times: &mut Vec<u8>) {
    head.extend(postcard::to_stdvec(&run.sources).expect("sources serialise"));
    let divides = |unit: i64| run.events.iter().all(|event| event.time_us % unit == 0);
    let unit = if divides(1_000_000) {
        1_000_000
    } else if divides(1000) {
        1000
    } else {
        1
    };
    put(head, run.events.len() as u64);
    put(head, unit as u64);

    let mut before = Stamp::MIN;
    let mut time_before = 0;
    let mut steps = Vec::with_capacity(run.events.len());
    for &Event { source, flags, stamp, time_us, .. } in &run.events {
        let millis = stamp.millis.wrapping_sub(before.millis);
        steps.push((
            source,
            flags,
            millis,
            stamp.index.wrapping_sub(if millis == 0 { before.index } else { 0 }),
        ));
        let time = time_us / unit;
        put_signed(times, time.wrapping_sub(time_before));
        before = stamp;
        time_before = time;
    }
    for alike in steps.chunk_by(|a, b| a == b) {
        let (source, flags, millis, index) = alike[0];
        for number in [alike.len() as u64, source.into(), flags.0.into(), millis, index.into()] {
            put(head, number);
        }
    }
}

/// A run without text, whose events all end at zero.
pub fn read(head: &mut WireReader<'_>, mut times: WireReader<'_>) -> Option<Run> {
    let mut run = Run::default();
    (run.sources, head.0) = postcard::take_from_bytes(head.0).ok()?;
    let count = head.up_to(EVENTS_MAX)?;
    let unit = head.number()? as i64;
    run.events.reserve_exact(count);
    let mut stamp = Stamp::MIN;
    let mut time = 0i64;
    while run.events.len() < count {
        let repeats = head.up_to(count - run.events.len())?;
        let source = head.up_to(run.sources.len().checked_sub(1)?)?.try_into().ok()?;
        let flags = Flags(head.number()?.try_into().ok()?);
        let millis = head.number()?;
        let index = u32::try_from(head.number()?).ok()?;
        for _ in 0..repeats {
            stamp.millis = stamp.millis.wrapping_add(millis);
            stamp.index = index.wrapping_add(if millis == 0 { stamp.index } else { 0 });
            time = time.wrapping_add(times.signed()?);
            run.events.push(Event { end: 0, source, flags, stamp, time_us: time.wrapping_mul(unit) });
        }
    }
    Some(run)
}
