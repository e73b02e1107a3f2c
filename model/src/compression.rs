//! Knowing a compressed file by its first bytes, so that it is not stored as noise.

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// No magic is longer.
pub const MAGIC_BYTES_MAX: usize = 8;

const MAGICS: [(&[u8], &str); 5] = [
    (GZIP_MAGIC, "zcat"),
    (b"\x28\xb5\x2f\xfd", "zstdcat"),
    (b"\xfd7zXZ\0", "xzcat"),
    (b"BZh91AY", "bzcat"),
    (b"PK\x03\x04", "unzip -p"),
];

/// The command that unpacks a file with this start. `None`: it is not compressed.
pub fn unpacking_command(start: &[u8]) -> Option<&'static str> {
    MAGICS.iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, command)| *command)
}
