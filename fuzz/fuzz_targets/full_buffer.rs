//! A full buffer always gives a frame, and no character is cut in two.

#![no_main]

use encoding_rs::{Encoding, ISO_2022_JP, UTF_16BE, UTF_16LE};
use libfuzzer_sys::fuzz_target;
use logweir_fuzz::{ENCODINGS, SPLITTERS, choose};
use logweir_model::{Decoder, FRAME_SOURCE_BYTES_MAX, Flush};

/// Far enough past the buffer to hold the end of any character that starts in it.
const BEYOND_BYTES: usize = 64;

fn encode(encoding: &'static Encoding, text: &str) -> Vec<u8> {
    match encoding {
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0.into_owned(),
    }
}

fuzz_target!(|input: &[u8]| {
    let [label, rule, shift, pattern @ ..] = input else { return };
    if pattern.is_empty() {
        return;
    }
    let label = *choose(&ENCODINGS, *label);
    let encoding = Encoding::for_label(label.as_bytes()).unwrap();
    let decoder = Decoder::new(Some(label), b"").unwrap();
    let splitter = choose(&SPLITTERS, *rule);

    // Half of the inputs are any bytes, and half are valid text.
    let is_valid = shift % 2 == 0;
    let pattern = match is_valid {
        true => encode(
            encoding,
            &encoding.decode_without_bom_handling(pattern).0.replace(['\u{fffd}', '\u{feff}'], "x"),
        ),
        false => pattern.to_vec(),
    };
    let mut file = encode(encoding, &"x".repeat(usize::from(shift / 2 % 4)));
    file.extend(pattern.repeat((FRAME_SOURCE_BYTES_MAX + BEYOND_BYTES).div_ceil(pattern.len().max(1))));
    let Some(buffer) = file.get(..FRAME_SOURCE_BYTES_MAX) else { return };

    let cut = decoder.cut(buffer, splitter, *choose(&[Flush::Nothing, Flush::Lines, Flush::All], shift / 8));
    assert!((1..=buffer.len()).contains(&cut.len));
    // In ISO-2022-JP, the meaning of bytes depends on an escape sequence that may be anywhere earlier in the line.
    if is_valid && (encoding != ISO_2022_JP || cut.text.ends_with(b"\n")) {
        let in_pieces = [&cut.text[..], &decoder.decode(&file[cut.len..])].concat();
        assert!(in_pieces == *decoder.decode(&file), "a character was cut in two");
    }
});
