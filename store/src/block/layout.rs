//! The constants of the columns codec, which [`super`] describes.

/// A larger run, which the ingester never makes, is stored plain.
pub const TEXT_BYTES_MAX: usize = 4 << 20;
pub const COLUMNS_MAX: usize = 250;

// The sections. Each has its own Huffman table, so like goes with like.
pub const HEAD: usize = 0;
pub const TIMES: usize = 1;
/// Codes that are mostly "new" or "predicted" or come from a few values, and the other codes.
pub const CODES: [usize; 2] = [2, 3];
/// Templates, and values that are text.
pub const TEXT: usize = 4;
pub const AGENTS: usize = 5;
pub const DIGITS: usize = 6;
pub const HEXADECIMAL: usize = 7;
pub const SECTIONS: usize = 8;

// A template's flags.
pub const STARTS_EVENT: u8 = 1;
pub const LINE_FEED: u8 = 2;
pub const HAS_CLOCK: u8 = 4;
pub const ACCESS: u8 = 8;

// A column's mode. The two lowest bits, added to `TEXT`, name the section of its values.
pub const VALUES_BITS: u8 = 3;
pub const CONSTANT: u8 = 4;
pub const WIDE_CODES: u8 = 8;
pub const FROM_NEWEST: u8 = 16;
pub const CUE_PREVIOUS: u8 = 32;
pub const CUE_LEADER: u8 = 64;
