//! An archive back into stretches. It trusts nothing that the file says.

use std::io::{BufRead, BufReader, Read};

use logweir_model::Invalid;
use logweir_model::padding;

use crate::format::{END_PREFIX, HEADER_PREFIX, Header, STRETCH_PREFIX, Stretch, VERSION};

const LINE_BYTES_MAX: u64 = 1 << 20;
const TEXT_BYTES_MAX: usize = 16 << 20;

/// Gives each stretch and its text. It ends without an error only if the archive is whole.
pub struct ArchiveReader<R: Read> {
    input: BufReader<zstd::Decoder<'static, BufReader<R>>>,
    text_bytes: u64,
    ended: bool,
}

fn damaged(cause: impl ToString) -> Invalid {
    Invalid(format!("the archive is cut short or damaged ({}); copy it again", cause.to_string()))
}

impl<R: Read> ArchiveReader<R> {
    pub fn open(input: R) -> Result<(Header, ArchiveReader<R>), Invalid> {
        let input = BufReader::new(zstd::Decoder::new(input).map_err(damaged)?);
        let mut reader = ArchiveReader { input, text_bytes: 0, ended: false };
        let line = reader.line().unwrap_or_default();
        let Some((version, json)) = line.strip_prefix(HEADER_PREFIX).and_then(|rest| rest.split_once(' '))
        else {
            return Err(Invalid(
                "this is not an archive, or it is cut short; give a whole file that `logweir archive` wrote, \
                 or use `logweir import` for a log file"
                    .into(),
            ));
        };
        match version.parse().map_err(damaged)? {
            ..=VERSION => Ok((serde_json::from_str(json).map_err(damaged)?, reader)),
            newer => Err(Invalid(format!(
                "the archive has format version {newer}, this build reads up to {VERSION}; upgrade logweir"
            ))),
        }
    }

    fn line(&mut self) -> Result<String, Invalid> {
        let mut line = String::new();
        self.input.by_ref().take(LINE_BYTES_MAX).read_line(&mut line).map_err(damaged)?;
        line.pop().filter(|&last| last == '\n').map(|_| line).ok_or_else(|| damaged("a line has no end"))
    }

    fn stretch(&mut self) -> Result<Option<(Stretch, Vec<u8>)>, Invalid> {
        let line = self.line()?;
        if let Some(bytes) = line.strip_prefix(END_PREFIX) {
            // Reading on also makes zstd check the last frame's checksum.
            return match (bytes.parse() == Ok(self.text_bytes), self.input.fill_buf().map_err(damaged)?) {
                (true, []) => Ok(None),
                (true, _) => Err(Invalid("the file goes on after the archive; restore one at a time".into())),
                (false, _) => Err(damaged("events are missing")),
            };
        }
        let (len, json) = line
            .strip_prefix(STRETCH_PREFIX)
            .and_then(|rest| rest.split_once(' '))
            .and_then(|(len, json)| {
                Some((len.parse().ok().filter(|len| (1..=TEXT_BYTES_MAX).contains(len))?, json))
            })
            .ok_or_else(|| damaged("a header line is bad"))?;
        let mut text = vec![0; len];
        self.input.read_exact(&mut text).map_err(damaged)?;
        self.input.read_exact(&mut [0][..padding(&text).len()]).map_err(damaged)?;
        self.text_bytes += len as u64;
        Ok(Some((serde_json::from_str(json).map_err(damaged)?, text)))
    }
}

impl<R: Read> Iterator for ArchiveReader<R> {
    type Item = Result<(Stretch, Vec<u8>), Invalid>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = (!self.ended).then(|| self.stretch().transpose()).flatten();
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}

#[cfg(test)]
mod tests {
    use crate::samples::read_all;

    const GOLDEN: &[u8] = include_bytes!("../tests/v1.zst");

    #[test]
    fn a_cut_file_is_refused_even_if_it_was_compressed_again() {
        let text = zstd::decode_all(GOLDEN).unwrap();
        assert!((0..GOLDEN.len()).all(|cut| read_all(&GOLDEN[..cut]).is_err()));
        assert!((0..text.len()).all(|cut| read_all(&zstd::encode_all(&text[..cut], 1).unwrap()).is_err()));
        assert_eq!(read_all(&zstd::encode_all(&text[..], 1).unwrap()).unwrap(), read_all(GOLDEN).unwrap());
    }

    #[test]
    fn other_files_are_told_apart() {
        let refusal = |bytes: &[u8]| read_all(bytes).unwrap_err().0;
        assert!(refusal(b"GET /\n").contains("not an archive"));
        assert!(refusal(&zstd::encode_all(&b"#logweir-archive 2 {}\n"[..], 1).unwrap()).contains("upgrade"));
        assert!(refusal(&GOLDEN.repeat(2)).contains("one at a time"));
    }
}
