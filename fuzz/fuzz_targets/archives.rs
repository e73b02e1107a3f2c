//! An archive whose zstd frames are sound and whose text is not is refused, or read to its stated end.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use logweir_archive::ArchiveReader;
use logweir_fuzz::edit;
use logweir_model::Gap;

static TEXT: LazyLock<Vec<u8>> =
    LazyLock::new(|| zstd::decode_all(&include_bytes!("../../archive/tests/v1.zst")[..]).unwrap());

fuzz_target!(|script: &[u8]| {
    let mut text = TEXT.clone();
    edit(&mut text, script);
    let archive = zstd::bulk::compress(&text, 1).unwrap();
    let read = ArchiveReader::open(&archive[..]).and_then(|(_, reader)| reader.collect::<Result<Vec<_>, _>>());
    assert!(read.is_ok() || text != *TEXT);
    let Ok(stretches) = read else { return };
    let bytes: usize = stretches.iter().map(|(_, text)| text.len()).sum();
    assert!(text.ends_with(format!("{bytes}\n").as_bytes()));
    stretches.iter().filter(|(stretch, _)| stretch.gap).for_each(|(_, text)| drop(Gap::from_line(text)));
});
