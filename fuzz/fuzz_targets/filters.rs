//! A filter has every word of its run. Any bytes may be read as a filter or an index, and an index names only runs
//! that exist.

#![no_main]

use libfuzzer_sys::fuzz_target;
use logweir_codec::filter::{self, Word, is_word_char};
use logweir_fuzz::{encoder_of, log_text, run_of};
use logweir_model::Stamp;
use logweir_store::embedded::look_up_in_index;
use logweir_store::{Descriptor, Error, Part};

fuzz_target!(|input: &[u8]| {
    let Some((term, bytes)) = input.split_first_chunk().map(|(term, rest)| (u64::from_le_bytes(*term), rest))
    else {
        return;
    };
    filter::check(&bytes[filter::locate(bytes.len(), Word(term))], Stamp::MIN, Word(term));
    let runs = u32::from(term as u16);
    let read = |start: usize, len| {
        let within = bytes.get(start..).and_then(|rest| rest.get(..len));
        within.map(Vec::from).ok_or_else(|| Error::Corrupt("past the end".into()))
    };
    assert!(look_up_in_index(term, runs, read).iter().flatten().all(|&run| run < runs));
    let _ = (Descriptor::from_bytes(bytes), Part::from_bytes(bytes));

    let text = String::from_utf8_lossy(&log_text(bytes)).into_owned();
    let run = run_of(text.as_bytes());
    let Some(seed) = run.events.first().map(|event| event.stamp) else { return };
    for built in [filter::build(&run).first, encoder_of(&run).filter(seed).first] {
        let words = text.split(|c| !is_word_char(c)).flat_map(|word| filter::words_of(word, true, true));
        for word in words {
            assert!(filter::check(&built[filter::locate(built.len(), word)], seed, word));
        }
    }
});
