//! Text that is cut as it grows gives the events of the whole text.

#![no_main]

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::{SPLITTERS, choose, log_text};
use logweir_model::{Boundary, Splitter};

fn events(splitter: &Splitter, text: &[u8]) -> Vec<String> {
    splitter.events(text).iter().map(|event| event.bytes.escape_ascii().to_string()).collect()
}

fuzz_target!(|input: &[u8]| {
    let [rule, step, input @ ..] = input else { return };
    let splitter = choose(&SPLITTERS, *rule);
    let text = log_text(input);

    let mut found = Vec::new();
    let mut sent = 0;
    for written in (0..=text.len()).step_by(usize::from(*step) + 1) {
        let complete = &text[sent..sent + splitter.complete_len(&text[sent..written])];
        assert!(complete.is_empty() || complete.ends_with(b"\n"));
        assert!(!splitter.has_open_partial_line(complete));
        found.extend(events(splitter, complete));
        sent += complete.len();
    }
    found.extend(events(splitter, &text[sent..]));
    assert_eq!(found, events(splitter, &text));

    let mut unread = &text[..];
    while !unread.is_empty() {
        let stretch = unread.split_off(..splitter.first_event_len(unread)).unwrap();
        assert!(!stretch.is_empty());
        assert!(splitter.separate(stretch).is_none_or(|interleaved| interleaved.in_file_order() == stretch));
    }

    let cautious = &text[..Splitter::cautious().complete_len(&text)];
    assert!(cautious.is_empty() || cautious.ends_with(b"\n"));
    assert!(!Splitter::new(Boundary::Container, None).unwrap().has_open_partial_line(cautious));
});
