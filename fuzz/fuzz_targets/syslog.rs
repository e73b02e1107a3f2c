//! Whatever comes over a connection is kept, in whatever pieces it comes.

#![no_main]

use std::net::Ipv4Addr;

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::log_text;
use logweir_intake::syslog::{Framer, Peer, Sorter};
use logweir_model::LogName;

/// Without what may be a length or a line's end.
fn content(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().copied().filter(|byte| !b"0123456789 \0\r\n".contains(byte)).collect()
}

fuzz_target!(|input: &[u8]| {
    let Some((&size, text)) = input.split_first() else { return };
    let stream = log_text(text);
    let (mut framer, mut sorter, mut batch) = (Framer::default(), Sorter::default(), Sorter::new_batch("UTC"));
    let (mut peer, mut given) = (Peer::new(Ipv4Addr::LOCALHOST.into()), Vec::new());
    let mut emit = |message: &[u8], is_continued| {
        given.extend_from_slice(message);
        sorter.add(message, &mut peer, is_continued, &mut batch);
    };
    stream.chunks(usize::from(size) + 1).for_each(|piece| framer.push(piece, &mut emit));
    framer.flush(emit);
    assert_eq!(content(&given), content(&stream));

    let pieces = batch.into_pieces();
    assert!(pieces.iter().all(|piece| LogName::check_word("a host", &piece.origin.agent).is_ok()));
    assert!(pieces.iter().map(|piece| content(&piece.text).len()).sum::<usize>() >= content(&stream).len());
});
