//! A spoiled body is refused, or gives pieces that a master can write and a parser can read.

#![no_main]

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::{choose, edit};
use logweir_intake::{Batch, Packing, Result, bulk, lines, loki, otlp};
use logweir_model::{FormatOptions, envelope};
use logweir_parsers::{Clock, Parsed, Parser};

type Decoder = fn(&[u8], &mut Batch) -> Result<()>;

const SAMPLES: [(Decoder, &[u8]); 5] = [
    (
        otlp::read_protobuf,
        b"\n\x40\n\x0a\n\x08\n\x01k\x12\x03\n\x01v\x12\x32\n\x03\n\x01s\x12\x2b\x09\x00\x00\x01\x02\x03\x04\x86\x18\x10\x11\
          \x2a\x04\n\x02hi\x32\x15\n\x01a\x12\x10\x32\x0e\n\x0c\n\x01b\x12\x07\x2a\x05\n\x03\x3a\x01x\x4a\x01t",
    ),
    (
        otlp::read_json,
        br#"{"resourceLogs":[{"resource":{"attributes":[{"key":"k","value":{"intValue":"1"}}]},"scopeLogs":[{"logRecords":
        [{"timeUnixNano":"1767225600000000000","severityNumber":17,"traceId":"ab","body":{"stringValue":"a\nb"},"attributes":
        [{"key":"a","value":{"kvlistValue":{"values":[{"key":"b","value":{"arrayValue":{"values":[{"doubleValue":1.5}]}}}]}}}]}]}]}]}"#,
    ),
    (
        loki::read_protobuf,
        b"\n\x28\n\x0b{app=\"a\\n\"}\x12\x19\n\x08\x08\x80\xf2\xd6\xca\x06\x10\x01\x12\x05hello\x1a\x06\n\x01k\x12\x01v",
    ),
    (
        loki::read_json,
        br#"{"streams":[{"stream":{"app":"a"},"values":[["1767225600000000000","a\u001e\ud800",{"k":"v w"}],["0","b"]]}]}"#,
    ),
    (
        read_bulk,
        br#"{"index":{"_index":"a","_id":"1"}}
{"@timestamp":"2026-01-02T03:04:05Z","message":"m","a":{"b":[1,null]}}
{"delete":{"_id":"1"}}
{"create":{}}
{"log":1}
"#,
    ),
];

fn read_bulk(body: &[u8], batch: &mut Batch) -> Result<()> {
    let answer = bulk::read(body, "index", 1, batch)?;
    serde_json::from_slice::<serde::de::IgnoredAny>(&answer).expect("the answer is JSON");
    Ok(())
}

/// Says whether it gave events.
fn check(decode: Decoder, body: &[u8]) -> bool {
    let mut batch = Batch::new("sender", envelope::ANY_FORMAT, "UTC");
    if decode(body, &mut batch).is_err() {
        return false;
    }
    let (counted, mut found) = (batch.events(), 0);
    let parser = Parser::new(&FormatOptions::default(), envelope::ANY_FORMAT, "UTC").unwrap();
    for piece in batch.into_pieces() {
        assert!(piece.text.ends_with(b"\n") && piece.to - piece.from == piece.text.len() as u64);
        for event in parser.splitter().events(&piece.text) {
            parser.parse(&event.bytes, &mut Clock::default(), &mut Parsed::default());
            found += 1;
        }
    }
    assert_eq!(found, counted);
    counted > 0
}

fuzz_target!(init: assert!(SAMPLES.iter().all(|(decode, sample)| check(*decode, sample))), |input: &[u8]| {
    let Some((&kind, script)) = input.split_first() else { return };
    let (decode, sample) = choose(&SAMPLES, kind);
    let mut body = sample.to_vec();
    edit(&mut body, script);
    for body in [&body, script] {
        check(*decode, body);
        for piece in lines::read(body, kind > 127, "sender", &FormatOptions::default()).unwrap_or_default() {
            assert!(piece.from < piece.to && piece.text.ends_with(b"\n"));
        }
    }
    let packing = choose(&[Packing::Gzip, Packing::Deflate, Packing::Zstd, Packing::Snappy], kind);
    drop(packing.unpack::<logweir_intake::Error>(script, |_| Ok(())));
});
