//! Writes a run in the columns codec, and gathers its terms from what is distinct in it.

use logweir_model::Run;

use super::ids::{Coding, Cue};
use super::layout::*;
use super::split::{Column, Split};
use super::wire::{UNPACKED_BYTES_MAX, put, put_section};
use super::{access, events};
use crate::filter::Terms;

/// A column with more values than this has wide codes.
const NARROW_VALUES_MAX: usize = 8;
const SAMPLE_BYTES: usize = 256;

type Sections = [Vec<u8>; SECTIONS];

/// Gives `None`, and leaves `out` alone, for a run that this codec cannot hold.
pub fn write(run: &Run, terms: &mut Terms, out: &mut Vec<u8>) -> Option<()> {
    let is_covered = run.events.last()?.end as usize == run.text.len();
    if !is_covered || run.text.len() > TEXT_BYTES_MAX || run.events.len() > events::EVENTS_MAX {
        return None;
    }
    let split = Split::of(run, terms);
    let mut sections = Sections::default();
    let [head, times, ..] = &mut sections;
    events::write(run, head, times);
    for count in [run.text.len(), split.lines.ids.len(), split.columns.len()] {
        put(head, count as u64);
    }
    write_ids(&split.lines, None, 0, &mut sections);
    write_templates(&split, &mut sections);
    for (index, column) in split.columns.iter().enumerate().filter(|(_, column)| !column.ids.is_empty()) {
        let section = if index == access::AGENT { AGENTS } else { section_for(&column.values.text) };
        sections[section].extend_from_slice(&column.values.text);
        let leader = column.leader.map(|leader| (leader, &split.columns[leader]));
        write_ids(column, leader, (section - TEXT) as u8, &mut sections);
    }
    if sections.iter().map(Vec::len).sum::<usize>() > UNPACKED_BYTES_MAX {
        return None;
    }
    sections[TEXT..].iter().for_each(|values| terms.add(values));
    sections.iter().for_each(|section| put_section(out, section));
    Some(())
}

fn write_templates(split: &Split, sections: &mut Sections) {
    for (id, template) in split.templates.iter().enumerate() {
        sections[TEXT].extend_from_slice(split.template_text(id));
        sections[TEXT].push(b'\n');
        let head = &mut sections[HEAD];
        head.push(template.flags);
        if template.flags & HAS_CLOCK != 0 {
            put(head, template.clock.to_bits().into());
            put(head, template.clock_slot as u64);
        }
        put(head, template.columns.len() as u64);
        head.extend_from_slice(&template.columns);
    }
}

fn write_ids(column: &Column, leader: Option<(usize, &Column)>, mode: u8, sections: &mut Sections) {
    let distinct = column.values.len();
    if distinct == 1 {
        return sections[HEAD].push(mode | CONSTANT);
    }
    let leader = leader.filter(|(_, leader)| leader.ids.len() == column.ids.len() && leader.values.len() > 1);
    let coding = Coding::choose(&column.ids, distinct, leader.map(|(_, leader)| &leader.ids[..]));
    let is_wide =
        distinct > NARROW_VALUES_MAX && coding.cue == Cue::None && distinct * 4 < column.ids.len() * 3;
    coding.write(&column.ids, &mut sections[CODES[usize::from(is_wide)]]);
    let mode = mode | (u8::from(is_wide) * WIDE_CODES) | (u8::from(coding.from_newest) * FROM_NEWEST);
    match (coding.cue, leader) {
        (Cue::Leader(_), Some((index, _))) => sections[HEAD].extend([mode | CUE_LEADER, index as u8]),
        (Cue::Previous, _) => sections[HEAD].push(mode | CUE_PREVIOUS),
        _ => sections[HEAD].push(mode),
    }
}

fn section_for(values: &[u8]) -> usize {
    let sample = &values[..values.len().min(SAMPLE_BYTES)];
    let letters = sample.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let beyond_f =
        sample.iter().filter(|byte| byte.is_ascii_alphabetic() && !byte.is_ascii_hexdigit()).count();
    match () {
        _ if letters * 10 <= sample.len() => DIGITS,
        _ if beyond_f * 10 <= sample.len() => HEXADECIMAL,
        _ => TEXT,
    }
}
