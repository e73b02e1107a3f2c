//! What a sender may bring. `docs/sources.md` lists these.

/// Of a request, before and after decompression.
pub const BODY_BYTES_MAX: usize = 64 << 20;
/// What a request's events may take with their envelopes.
pub const BATCH_BYTES_MAX: usize = 96 << 20;
pub const BATCH_EVENTS_MAX: u64 = 1_000_000;
/// Commas and opening brackets in a JSON body. Each may cost far more memory than its byte.
pub const JSON_VALUES_MAX: usize = 4_000_000;
/// How deep values may nest.
pub const DEPTH_MAX: usize = 32;
/// All the labels of a stream.
pub const LABELS_BYTES_MAX: usize = 16 << 10;
/// All the fields of an event.
pub const FIELDS_BYTES_MAX: usize = 512 << 10;
/// A longer body is split, as a longer line of a file is.
pub const EVENT_BYTES_MAX: usize = logweir_model::FRAME_SOURCE_BYTES_MAX;
/// A longer syslog message is split. Each connection may hold this much.
pub const SYSLOG_BYTES_MAX: usize = 128 << 10;
