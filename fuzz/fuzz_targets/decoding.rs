//! Frames that are cut as a file grows decode to the text of the whole file.

#![no_main]

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::{ENCODINGS, SPLITTERS, choose};
use logweir_model::{Decoder, Flush};

fuzz_target!(|input: &[u8]| {
    let [encoding, rule, step, file @ ..] = input else { return };
    let encoding = choose(&ENCODINGS, *encoding);
    let decoder = Decoder::new(Some(encoding), file).unwrap();
    let splitter = choose(&SPLITTERS, *rule);
    let flush = if step % 2 == 0 { Flush::Nothing } else { Flush::Lines };

    let mut text = Vec::new();
    let mut sent = 0;
    for written in (0..=file.len()).step_by(usize::from(step / 2) + 1) {
        let cut = decoder.cut(&file[sent..written], splitter, flush);
        assert!(!cut.unfinished);
        assert!(cut.len == 0 || cut.text.ends_with(b"\n"), "a frame ends inside a line");
        text.extend_from_slice(&cut.text);
        sent += cut.len;
    }
    let last = decoder.cut(&file[sent..], splitter, Flush::All);
    assert_eq!(sent + last.len, file.len());
    text.extend_from_slice(&last.text);

    // A byte order mark is removed from the start of any frame, as it is from the start of any event that is shown.
    let without_marks = |text: &[u8]| String::from_utf8_lossy(text).replace('\u{feff}', "");
    assert_eq!(without_marks(&text), without_marks(&decoder.decode(file)));
});
