use std::path::{Path, PathBuf};

use fastrand::Rng;
use logweir_model::{Event, Flags, Origin, Source, Stamp};

use super::*;
use crate::filter::{Filters, check, check_second, is_word_end, is_word_start, locate, words_of};

/// 2025-03-11T10:11:12.345678Z.
const TIME_US: i64 = 1_741_687_872_345_678;
const ACCESS: &str = "192.0.2.1 - ann [11/Mar/2025:11:11:12 +0100] \"GET /a/1?b=c HTTP/1.1\" 200 512 \"http://x/\" \"curl/8\" 0.25\n";
#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", " ", "\n", "\r\n", "\n\tat ", "\"", "\\", "\\\"", "\\n", "\\u003c", "\x1b[", "1;", "31m", "m", "[", "] ", ";", ".",
    "-", ":", "?", "@", "=", "0", "7", "4321", "10.1.2.3", "user", "smtpd", "Z", "2025-03-11T", "10:11:12", "15:41:12,345",
    "10:11:12.345678", "é", "错", "\u{feff}", "\0",
];

fn run_of(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Run {
    let origin = Origin { agent: "web-1".into(), path: "/var/log/a.log".into() };
    let mut run =
        Run { sources: vec![Source { origin, ..Source::default() }, Source::default()], ..Run::default() };
    for (index, text) in texts.into_iter().enumerate() {
        run.text.extend_from_slice(text.as_ref());
        let (end, stamp) = (run.text.len() as u32, Stamp { millis: 1_741_687_873_000, index: index as u32 });
        run.events.push(Event { end, source: 0, flags: Flags(0), stamp, time_us: TIME_US });
    }
    run
}

fn random_run(random: &mut Rng) -> Run {
    let piece = |random: &mut Rng| PIECES[random.usize(..PIECES.len())].bytes();
    let mut run = run_of((0..random.usize(..60)).map(|_| {
        let mut text = if random.bool() { ACCESS.as_bytes().to_vec() } else { Vec::new() };
        for _ in 0..random.usize(..if text.is_empty() { 16 } else { 3 }) {
            let at = random.usize(..=text.len());
            match random.u8(..12) {
                0 => text.insert(at, random.u8(..)),
                1 => text.truncate(at),
                2..8 if text.len() < 100 => text.extend(piece(random)),
                _ => drop(text.splice(at..at, piece(random))),
            }
        }
        text
    }));
    for event in run.events.iter_mut() {
        match random.u8(..20) {
            0 => event.time_us = random.choice([i64::MIN, i64::MAX, -1, 0, TIME_US + 60_000_000]).unwrap(),
            1 => event.stamp = Stamp { millis: random.u64(..), index: random.u32(..) },
            2 => {
                event.source = 1;
                event.flags = Flags(random.u8(..));
            }
            _ => {}
        }
    }
    run
}

fn sample_run(events: usize) -> Run {
    run_of((0..events).map(|number| match number % 3 {
        0 => ACCESS.replace("512", &(number * 7).to_string()).replace(".1 ", &format!(".{} ", number % 4)),
        1 => format!(
            "10:11:12,345 ERROR [pool-{}] order {number} failed\r\n\tat a.B.c(B.java:7)\n",
            number % 2
        ),
        _ => format!("Mar 11 10:11:12 mx qmgr[9]: {:X}: from=<ann@example.com>\n", number * 0xabcde),
    }))
}

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// For each event, each of [`NAMES`] that it has.
type Given = Vec<[Option<Vec<u8>>; 4]>;

/// Fields lie anywhere: across lines, words, clocks and each other.
fn encoder_of(run: &Run, random: &mut Rng) -> (Encoder, Given) {
    let (mut encoder, mut given) = (Encoder::default().successor(), Given::new());
    for (index, event) in run.events.iter().enumerate() {
        let text = run.bytes(index);
        let mut values: [Option<Vec<u8>>; 4] = Default::default();
        let mut place = 0..0;
        for _ in 0..random.usize(..6) {
            if random.u8(..5) > 0 {
                let start = random.usize(..=text.len());
                place = start..text.len().min(start + random.usize(..12));
            }
            let name = random.usize(..NAMES.len());
            let value = match random.u8(..10) {
                0 => FieldValue::Other(&text[place.clone()]),
                1 => FieldValue::Prose(place.clone()),
                2 if name == 0 => FieldValue::Withheld,
                _ => FieldValue::At(place.clone()),
            };
            encoder.field(NAMES[name].as_bytes(), value);
            values[name].get_or_insert(text[place.clone()].to_vec());
        }
        encoder.push(text, event.time_us);
        given.push(values);
    }
    (encoder, given)
}

fn encode(run: &Run, random: &mut Rng) -> Vec<u8> {
    encoder_of(run, random).0.block(&run.sources, &run.events, true)
}

/// Each event has the fields `name=value` that spaces part.
fn encode_pairs(run: &Run) -> Vec<u8> {
    let mut encoder = Encoder::default();
    for (index, event) in run.events.iter().enumerate() {
        let mut start = 0;
        for word in run.bytes(index).split(u8::is_ascii_whitespace) {
            if let Some(len) = word.iter().position(|&byte| byte == b'=') {
                encoder.field(&word[..len], FieldValue::At(start + len + 1..start + word.len()));
            }
            start += word.len() + 1;
        }
        encoder.push(run.bytes(index), event.time_us);
    }
    encoder.block(&run.sources, &run.events, true)
}

#[test]
fn any_run_comes_back_exactly() {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        for block in [encode(&run, random), encode_pairs(&run), encode_plain(&run)] {
            assert!(decode(&block).is_ok_and(|back| back == run), "seed {seed}");
        }
    }
}

#[test]
fn any_events_come_back_without_the_others() {
    for seed in 0..500 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        let picks = Vec::from_iter((0..run.events.len() as u32).filter(|_| random.u8(..4) == 0));
        let mut expected = Run { sources: run.sources.clone(), ..Run::default() };
        picks.iter().for_each(|&pick| expected.push(run.bytes(pick as usize), run.events[pick as usize]));
        let block = encode(&run, random);
        assert_eq!(open(&block).unwrap().unwrap().rebuild(&picks).unwrap(), expected, "seed {seed}");
    }
}

#[test]
fn a_column_has_each_events_value_or_says_that_it_does_not() {
    let (mut known, mut unknown) = (0, 0);
    for seed in 0..500 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        let (mut encoder, given) = encoder_of(&run, random);
        let bytes = encoder.block(&run.sources, &run.events, true);
        let block = open(&bytes).unwrap().unwrap();
        for (number, field) in NAMES.map(|name| block.field(name)).into_iter().enumerate() {
            let (values, codes) = (field.values().unwrap(), field.codes().unwrap());
            assert_eq!(field.is_partial(), codes.contains(&Field::IN_TEXT), "seed {seed}");
            for (given, &code) in given.iter().zip(&*codes) {
                match (&given[number], code) {
                    (given, Field::ABSENT) => assert_eq!(*given, None, "seed {seed}"),
                    (Some(_), Field::IN_TEXT) => unknown += 1,
                    (given, code) => assert_eq!(given.as_deref(), Some(values.get(code)), "seed {seed}"),
                }
                known += usize::from(code < Field::IN_TEXT);
            }
        }
    }
    assert!(known > unknown && unknown > 0, "{known} {unknown}");
}

#[test]
fn a_few_codes_are_read_without_the_others() {
    for seed in 0..6 {
        let random = &mut Rng::with_seed(seed);
        let value = |number: usize| {
            if seed % 2 == 0 { random.usize(..3000) } else { number / 3 + random.usize(..40) }
        };
        let bytes = encode_pairs(&run_of((0..5000).map(value).map(|value| format!("a={value}\n"))));
        let block = open(&bytes).unwrap().unwrap();
        let picks = Vec::from_iter((0..5000).filter(|&pick| pick % 4999 == 0 || random.u8(..) < 3));
        let (few, all) = (block.field("a").codes_at(&picks).unwrap(), block.field("a").codes().unwrap());
        assert!(few.iter().copied().eq(picks.iter().map(|&pick| all[pick as usize])), "seed {seed}");
    }
}

/// Fields are what spaces part. Returns how many events took the short cut.
fn push_words(encoder: &mut Encoder, run: &Run, may_take_short_cut: bool) -> usize {
    let mut usual = 0;
    for (index, event) in run.events.iter().enumerate() {
        let text = run.bytes(index);
        let mut start = 0;
        let words = text.split(|&byte| byte == b' ').zip(0..).filter_map(|(word, number): (_, u8)| {
            start += word.len() + 1;
            (number != 3 && !word.is_empty())
                .then(|| (number, start - 1 - word.len()..start - 1 - usize::from(word.ends_with(b"\n"))))
        });
        let words = Vec::from_iter(words);
        if may_take_short_cut && encoder.push_if_usual(text, event.time_us, words.iter().cloned().map(Some)) {
            usual += 1;
            continue;
        }
        words.into_iter().for_each(|(number, place)| encoder.field(&[number], FieldValue::At(place)));
        encoder.push(text, event.time_us);
    }
    usual
}

#[test]
fn lines_that_take_the_short_cut_keep_their_text_their_fields_and_their_words() {
    let mut usual = 0;
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        let [quick, slow] = [true, false].map(|may_take_short_cut| {
            let mut encoder = Encoder::default();
            usual += push_words(&mut encoder, &run, may_take_short_cut);
            if seed % 8 == 0 {
                assert_holds_every_phrase(&encoder.filter(first_stamp(&run)), &run, random, seed);
            }
            encoder.block(&run.sources, &run.events, false)
        });
        assert_eq!(decode(&quick).unwrap(), run, "seed {seed}");
        let blocks = [&quick, &slow].map(|bytes| open(bytes).unwrap().unwrap());
        for name in ('\0'..'\x10').map(String::from) {
            let [quick, slow] = blocks.each_ref().map(|block| {
                let (values, codes) =
                    (block.field(&name).values().unwrap(), block.field(&name).codes().unwrap());
                let value = |&code: &u32| {
                    if code >= Field::IN_TEXT { Err(code) } else { Ok(values.get(code).to_vec()) }
                };
                Vec::from_iter(codes.iter().map(value))
            });
            // The short cut does not look for a clock in a value, so it may keep one that would be left in the text.
            assert!(
                quick.iter().zip(slow).all(|(quick, slow)| *quick == slow || slow == Err(Field::IN_TEXT)),
                "seed {seed}"
            );
        }
    }
    assert!(usual > 500, "{usual}");
}

#[test]
fn a_name_past_the_limit_is_left_to_the_parser() {
    let bytes = encode_pairs(&run_of((0..600).map(|number| format!("n{number}=1\n"))));
    let block = open(&bytes).unwrap().unwrap();
    assert_eq!(block.field("n7").codes().unwrap()[6..9], [Field::ABSENT, 0, Field::ABSENT]);
    assert_eq!(block.field("n599").codes().unwrap()[599], Field::IN_TEXT);
}

#[test]
fn a_column_that_another_predicts_costs_next_to_nothing() {
    let len = |with_agent: bool| {
        let random = &mut Rng::with_seed(1);
        let run = run_of((0..8000).map(|_| {
            let (client, other) = (random.u8(..), random.u8(..4));
            // Some lines lack it, so that the columns are not of one length.
            let agent =
                if with_agent && client % 7 > 0 { format!(" agent={}", client / 2) } else { String::new() };
            format!("client={client} other={other}{agent}\n")
        }));
        let block = encode_pairs(&run);
        assert_eq!(decode(&block).unwrap(), run);
        block.len()
    };
    // Alone, the column would take seven bits in most lines: 6000 bytes.
    assert!(len(true) < len(false) + 2500, "{} {}", len(true), len(false));
}

#[test]
fn every_event_that_holds_a_fragment_may_hold_it() {
    let mut ruled_out = 0;
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        let bytes = if seed % 2 == 0 { encode(&run, random) } else { encode_pairs(&run) };
        let block = open(&bytes).unwrap().unwrap();
        let start = random.usize(..=run.text.len());
        for fragment in fragments_of(&run.text[start..]).take(5) {
            let find = |text: &[u8]| memchr::memmem::find(text, fragment.as_bytes());
            for (index, may_hold) in block.may_hold(&find).unwrap().into_iter().enumerate() {
                assert!(may_hold || find(run.bytes(index)).is_none(), "seed {seed}: {fragment}");
                ruled_out += usize::from(!may_hold);
            }
        }
    }
    assert!(ruled_out > 5000, "{ruled_out}");
}

#[test]
fn runs_past_every_limit_come_back_exactly() {
    let name =
        |number: usize| format!("{number:o}").bytes().map(|digit| char::from(digit + 49)).collect::<String>();
    let many_columns = run_of((0..600).map(|number| format!("{}={number} {number}\n", name(number))));
    let many_values = run_of((0..20_000).map(|number| format!("{}\n", number * number % 9973)));
    let many_slots = run_of(["1 ".repeat(100_000), "\n".repeat(100_000)]);
    let huge = run_of(vec![vec![b'x'; 1 << 20]; 8]);
    for (index, run) in [many_columns, many_values, many_slots, huge, Run::default()].iter().enumerate() {
        for block in [encode_pairs(run), encode(run, &mut Rng::with_seed(1)), encode_plain(run)] {
            assert!(decode(&block).unwrap() == *run, "case {index}");
        }
    }
}

fn first_stamp(run: &Run) -> Stamp {
    run.events.first().map_or(Stamp::MIN, |event| event.stamp)
}

fn assert_holds_every_phrase(Filters { first, second }: &Filters, run: &Run, random: &mut Rng, seed: u64) {
    let stamp = first_stamp(run);
    for text in (0..run.events.len()).map(|index| run.bytes(index)) {
        for start in (0..text.len()).filter(|&start| is_word_start(text, start)) {
            let end = text.len().min(start + random.usize(1..24));
            let Ok(phrase) = str::from_utf8(&text[start..end]) else { continue };
            for word in words_of(phrase, true, is_word_end(text, end)) {
                let window = locate(first.len(), word);
                let holds =
                    check(&first[window.clone()], stamp, word) && check_second(&second[window], stamp, word);
                assert!(holds, "seed {seed}: {phrase:?} in {}", text.escape_ascii());
            }
        }
    }
}

#[test]
fn the_filter_holds_every_phrase_that_a_search_could_match() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        for filters in [encoder_of(&run, random).0.filter(first_stamp(&run)), crate::filter::build(&run)] {
            assert_holds_every_phrase(&filters, &run, random, seed);
        }
    }
}

#[test]
fn a_changed_or_cut_block_is_corrupt() {
    for block in [encode_plain(&sample_run(3)), encode_pairs(&sample_run(30)), golden("columns.block")] {
        for at in 0..block.len() {
            let mut changed = block.clone();
            changed[at] ^= 8;
            assert!(decode(&changed).is_err(), "byte {at}");
            assert!(decode(&block[..at]).is_err(), "length {at}");
        }
    }
}

#[test]
fn a_forged_block_is_corrupt_or_a_sound_run() {
    for seed in 0..6000 {
        let random = &mut Rng::with_seed(seed);
        let block = match seed % 4 {
            0 => golden("columns.block"),
            1 => encode_pairs(&sample_run(24)),
            _ => encode(&random_run(random), random),
        };
        let (mut forged, mut body) = (block[..HEADER_BYTES].to_vec(), WireReader(&block[HEADER_BYTES..]));
        while let Some(section) = body.section() {
            let mut raw = section.unpack().unwrap().into_owned();
            if !raw.is_empty() && random.u8(..4) == 0 {
                let (at, any) = (random.usize(..raw.len()), random.u8(..));
                raw[at] = random.choice([any, 0, 1, 0xff, raw[at].wrapping_add(1)]).unwrap();
            }
            wire::put_section(&mut forged, &raw, wire::Effort::Usual);
        }
        seal(&mut forged);
        let mut runs = vec![decode(&forged)];
        if let Ok(Some(block)) = open(&forged) {
            let count = block.extent().count;
            runs.push(block.rebuild(&Vec::from_iter((0..count).step_by(3))));
            let found = block.may_hold(&|text| memchr::memmem::find(text, b"user"));
            assert!(found.is_err() || found.unwrap().len() == count as usize, "seed {seed}");
            for field in NAMES.map(|name| block.field(name)) {
                let (Ok(values), Ok(codes)) = (field.values(), field.codes()) else { continue };
                let is_sound = |&code: &u32| code >= Field::IN_TEXT || (code as usize) < values.len();
                assert!(codes.len() == count as usize && codes.iter().all(is_sound), "seed {seed}");
            }
        }
        for run in runs.into_iter().flatten() {
            let in_bounds = |event: &Event| {
                event.end as usize <= run.text.len() && usize::from(event.source) < run.sources.len()
            };
            assert!(
                run.events.is_sorted_by_key(|event| event.end) && run.events.iter().all(in_bounds),
                "seed {seed}"
            );
        }
    }
}

fn golden_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../store/tests/golden").join(name)
}

fn golden(name: &str) -> Vec<u8> {
    std::fs::read(golden_path(name)).unwrap()
}

/// `LOGWEIR_BLESS=1` writes a file that is missing. Blocks are only read, since zstd's output may change with its version.
#[test]
fn golden_blocks_and_filters_still_read() {
    let with_fields = sample_run(3000);
    if std::env::var_os("LOGWEIR_BLESS").is_some() && !golden_path("fields.block").exists() {
        std::fs::write(golden_path("fields.block"), encode_pairs(&with_fields)).unwrap();
    }
    for (name, run) in
        [("plain.block", sample_run(3)), ("columns.block", sample_run(90)), ("fields.block", with_fields)]
    {
        assert_eq!(decode(&golden(name)).unwrap(), run, "{name}");
    }
    let bytes = golden("fields.block");
    let block = open(&bytes).unwrap().unwrap();
    assert_eq!(block.field("from").values().unwrap().get(0), b"<ann@example.com>");
    assert_eq!(block.field("from").codes().unwrap()[..3], [Field::ABSENT, Field::ABSENT, 0]);
    assert_eq!(golden("words.filter"), crate::filter::build(&sample_run(90)).first);
}
