//! A block with a right checksum and wrong contents gives an error, or a run that can be read.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use logweir_codec::block::{self, Field};
use logweir_fuzz::{choose, edit, encoder_of, run_of, sample_text};
use logweir_model::Run;

const HEADER_BYTES: usize = 5;

/// Of each sample, its codec and its sections without their compression.
static SAMPLES: LazyLock<Vec<(u8, Vec<Vec<u8>>)>> = LazyLock::new(|| {
    let sample = |(lines, turn)| unpack(&encode(&run_of(sample_text(lines, turn).as_bytes())));
    let mut samples = Vec::from([(3, 1), (20, 20), (40, 1), (60, 10), (300, 150)].map(sample));
    samples.push(unpack(&block::encode_plain(&run_of(sample_text(3, 1).as_bytes()))));
    samples.push(unpack(include_bytes!("../../store/tests/golden/columns.block")));
    samples
});

fn encode(run: &Run) -> Vec<u8> {
    encoder_of(run).block(&run.sources, &run.events, false)
}

fn take_number(bytes: &mut &[u8]) -> usize {
    let len = 1 + bytes.iter().take_while(|byte| **byte >= 0x80).count();
    let groups = bytes.split_off(..len).unwrap();
    groups.iter().rev().fold(0, |number, group| number << 7 | usize::from(group & 0x7f))
}

fn put_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn unpack(block: &[u8]) -> (u8, Vec<Vec<u8>>) {
    let (mut rest, mut sections) = (&block[HEADER_BYTES..], Vec::new());
    while !rest.is_empty() {
        let (len, stored_len) = (take_number(&mut rest), take_number(&mut rest));
        let stored = rest.split_off(..stored_len).unwrap();
        sections.push(if len == stored_len {
            stored.into()
        } else {
            zstd::bulk::decompress(stored, len).unwrap()
        });
    }
    (block[0], sections)
}

fuzz_target!(|input: &[u8]| {
    let [sample, script @ ..] = input else { return };
    let (codec, mut sections) = choose(&SAMPLES, *sample).clone();
    for [section, one_edit @ ..] in script.as_chunks::<5>().0 {
        let section = usize::from(*section) % sections.len();
        edit(&mut sections[section], one_edit);
    }
    let mut bytes = vec![codec; HEADER_BYTES];
    for section in sections {
        put_number(&mut bytes, section.len());
        put_number(&mut bytes, section.len());
        bytes.extend(section);
    }
    block::seal(&mut bytes);

    let whole = block::decode(&bytes);
    assert!(whole.is_ok() || script.len() >= 5, "the sample itself must decode");
    let mut runs = vec![whole];
    if let Ok(Some(block)) = block::open(&bytes) {
        let some = Vec::from_iter((0..block.extent().count).step_by(40));
        runs.push(block.rebuild(&some));
        let _ = block.may_hold(&|text| text.iter().position(|&byte| byte == b'u'));
        for field in ["a", "b", "c"].map(|name| block.field(name)) {
            let Ok(values) = field.values() else { continue };
            for codes in [field.codes(), field.codes_at(&some)].into_iter().flatten() {
                codes.iter().filter(|&&code| code < Field::IN_TEXT).for_each(|&code| _ = values.get(code));
            }
        }
    }
    for run in runs.into_iter().flatten() {
        (0..run.events.len()).for_each(|at| drop((run.bytes(at).to_vec(), run.source(at))));
        assert_eq!(block::decode(&encode(&run)).unwrap().events, run.events);
    }
});
