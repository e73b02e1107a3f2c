use std::path::Path;

use fastrand::Rng;
use logweir_model::{Event, Flags, Origin, Source, Stamp};

use super::*;
use crate::filter::{check, is_word_end, is_word_start, locate, words_of};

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

#[test]
fn any_run_comes_back_exactly() {
    for seed in 0..1500 {
        let run = random_run(&mut Rng::with_seed(seed));
        let block = encode(&run).block;
        assert_eq!(block[0] == CODEC_COLUMNS, run.events.len() >= COLUMNS_EVENTS_MIN, "seed {seed}");
        assert!(decode(&block).is_ok_and(|back| back == run), "seed {seed}");
    }
}

#[test]
fn runs_past_every_limit_come_back_exactly() {
    let name =
        |number: usize| format!("{number:o}").bytes().map(|digit| char::from(digit + 49)).collect::<String>();
    let many_columns = run_of((0..600).map(|number| format!("{}={number} {number}\n", name(number))));
    let many_values = run_of((0..20_000).map(|number| format!("{}\n", number * number % 9973)));
    let mut uncovered = sample_run(20);
    uncovered.text.extend(b"left over");
    let huge = run_of(vec![vec![b'x'; 1 << 20]; 8]);
    for (index, run) in [many_columns, many_values, uncovered, huge, Run::default()].iter().enumerate() {
        assert!(decode(&encode(run).block).unwrap() == *run, "case {index}");
    }
}

#[test]
fn the_filter_holds_every_phrase_that_a_search_could_match() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let run = random_run(random);
        let filters = [encode(&run).filter, crate::filter::build(&run)];
        for text in (0..run.events.len()).map(|index| run.bytes(index)) {
            for start in (0..text.len()).filter(|&start| is_word_start(text, start)) {
                let end = text.len().min(start + random.usize(1..24));
                let Ok(phrase) = str::from_utf8(&text[start..end]) else { continue };
                for word in words_of(phrase, true, is_word_end(text, end)) {
                    let holds = |filter: &Vec<u8>| {
                        check(&filter[locate(filter.len(), word)], run.events[0].stamp, word)
                    };
                    assert!(filters.iter().all(holds), "seed {seed}: {phrase:?} in {}", text.escape_ascii());
                }
            }
        }
    }
}

#[test]
fn a_changed_or_cut_block_is_corrupt() {
    for block in [encode(&sample_run(3)).block, encode(&sample_run(30)).block] {
        for at in 0..block.len() {
            let mut changed = block.clone();
            changed[at] ^= 4;
            assert!(matches!(decode(&changed), Err(Error::Corrupt(_))), "byte {at}");
            assert!(matches!(decode(&block[..at]), Err(Error::Corrupt(_))), "length {at}");
        }
    }
}

#[test]
fn a_forged_block_is_corrupt_or_a_sound_run() {
    for seed in 0..6000 {
        let random = &mut Rng::with_seed(seed);
        let block = encode(&if seed % 2 == 0 { sample_run(24) } else { random_run(random) }).block;
        let (mut forged, mut body) = (block[..HEADER_BYTES].to_vec(), WireReader(&block[HEADER_BYTES..]));
        while let Some(section) = body.section() {
            let mut raw = section.unpack().unwrap();
            if !raw.is_empty() && random.u8(..4) == 0 {
                let (at, any) = (random.usize(..raw.len()), random.u8(..));
                raw[at] = random.choice([any, 0, 1, 0xff, raw[at].wrapping_add(1)]).unwrap();
            }
            wire::put_section(&mut forged, &raw);
        }
        seal(&mut forged);
        let outline = Outline { columns: random.u8(..), template: random.bool() };
        for run in [decode(&forged), outline.decode(&forged, &mut |_| 0).map(|outlined| outlined.run)]
            .into_iter()
            .flatten()
        {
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

#[test]
fn an_outline_keeps_the_wanted_fields_and_other_lines() {
    let run = sample_run(12);
    let fields = Outline::of(["path", "status", "bytes"]).unwrap();
    let outline = fields.decode(&encode(&run).block, &mut |_| 0).unwrap().run;
    let expected = "- - - [11/Mar/2025:01:00:00 +0100] \"GET /a/1 HTTP/1.1\" 200 21 \"\" \"\"\n";
    assert_eq!(str::from_utf8(outline.bytes(3)), Ok(expected));
    assert_eq!(outline.bytes(4), run.bytes(4));
    assert!(Outline::of(["path", "request_time"]).is_none());
}

#[test]
fn an_outline_does_not_mend_a_line_that_the_parser_refuses() {
    let run = run_of(vec![ACCESS.replace(" - ann", ""); 8]);
    assert_eq!(Outline::of(["path"]).unwrap().decode(&encode(&run).block, &mut |_| 0).unwrap().run, run);
}

#[test]
fn an_outline_gives_alike_lines_of_a_class_once() {
    let block = encode(&sample_run(12)).block;
    let counts = |field, class: fn(&Event) -> i64| {
        Outline::of([field]).unwrap().decode(&block, &mut { class }).unwrap().counts
    };
    assert_eq!(counts("path", |_| 0), [4, 1, 1, 1, 1, 1, 1, 1, 1]);
    assert_eq!(counts("path", |event| (event.stamp.index > 0).into()), [1, 1, 1, 3, 1, 1, 1, 1, 1, 1]);
    assert_eq!(counts("client", |_| 0), [1; 12]);
}

/// `LOGWEIR_BLESS=1` writes the files anew. Blocks are only read, since zstd's output may change with its version.
#[test]
fn golden_blocks_and_filters_still_read() {
    let golden = |name: &str, bytes: &[u8]| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
        if std::env::var_os("LOGWEIR_BLESS").is_some() {
            std::fs::write(&path, bytes).unwrap();
        }
        std::fs::read(path).unwrap()
    };
    for (name, run) in [("plain.block", sample_run(3)), ("columns.block", sample_run(90))] {
        assert_eq!(decode(&golden(name, &encode(&run).block)).unwrap(), run, "{name}");
    }
    let filter = crate::filter::build(&sample_run(90));
    assert_eq!(golden("words.filter", &filter), filter);
}
