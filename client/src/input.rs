//! Files named on the command line: `-` is standard input, and gzip is known by its content.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use logweir_model::compression::{GZIP_MAGIC, MAGIC_BYTES_MAX, unpacking_command};

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn open(path: &Path) -> Result<File> {
    let file = if is_stdin(path) {
        io::stdin().as_fd().try_clone_to_owned().map(File::from)
    } else {
        File::open(path)
    };
    let file = file.with_context(|| format!("cannot open {}", path.display()))?;
    ensure!(!file.metadata()?.is_dir(), "{} is a folder; name the files in it", path.display());
    Ok(file)
}

pub fn decompressed<'a>(mut source: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    (&mut source).take(MAGIC_BYTES_MAX as u64).read_to_end(&mut head)?;
    let is_gzip = head.starts_with(GZIP_MAGIC);
    if let Some(tool) = unpacking_command(&head).filter(|_| !is_gzip) {
        anyhow::bail!(
            "it is compressed, and not with gzip; pipe it in from `{tool} FILE`, and give - as the file"
        );
    }
    let whole = io::Cursor::new(head).chain(source);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) })
}

#[cfg(test)]
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String> {
        Ok(io::read_to_string(decompressed(bytes)?)?)
    }

    #[test]
    fn every_gzip_member_is_read_and_a_cut_one_fails() {
        let joined = [gzip(b"one\n"), gzip(b"two\n")].concat();
        assert_eq!(read(&joined).unwrap(), "one\ntwo\n");
        assert!(read(&joined[..joined.len() - 1]).is_err());
    }

    #[test]
    fn text_passes_and_other_compression_is_refused() {
        for text in ["", "a", "a longer line\n"] {
            assert_eq!(read(text.as_bytes()).unwrap(), text);
        }
        assert!(read(b"\xfd7zXZ\0rest").unwrap_err().to_string().contains("xzcat"));
    }
}
