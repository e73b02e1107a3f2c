//! Every limit on a query. `docs/query.md` lists those that a reader can meet.

/// Searches, reports and downloads that run at once. Following a tail does not count.
pub const QUERIES_RUNNING_MAX: usize = 32;

pub const QUERY_CHARS_MAX: usize = 16_384;
pub const QUERY_TERMS_MAX: usize = 512;
/// Brackets and negations inside one another.
pub const QUERY_DEPTH_MAX: usize = 32;
/// One regular expression, compiled.
pub const REGEX_BYTES_MAX: usize = 4 << 20;
pub const QUERY_REGEXES_MAX: usize = 32;

pub const TAIL_EVENTS_MAX: usize = 100_000;
pub const CONTEXT_EVENTS_MAX: usize = 1000;
/// How far from an event its neighbours are looked for, in runs that may hold its stream.
pub const CONTEXT_RUNS_MAX: usize = 2000;

pub const STATS_FIELDS_MAX: usize = 16;
pub const STATS_GROUPS_MAX: usize = 1_000_000;
/// Groups, distinct values and percentile sketches of one report.
pub const STATS_BYTES_MAX: usize = 256 << 20;

/// Events held to put them in order. Past this, some are dropped and read again in their turn.
pub const HELD_BYTES_MAX: usize = 32 << 20;
/// What one poll of a tail reads before it lets its caller check on the reader.
pub const POLL_BYTES_MAX: usize = 4 << 20;

/// Threads of one scan.
pub const SCAN_THREADS_MAX: usize = 16;
/// Runs that each of those threads takes between two looks at the results.
pub const SCAN_RUNS_PER_THREAD: usize = 32;
/// Runs in one read of the store.
pub const READ_RUNS_MAX: usize = 16;
/// Words of a query that are checked against filters; the rest only narrow the scan.
pub const PROBE_WORDS_MAX: usize = 512;
/// Index terms of a query that are looked up; the rest are left to the filters.
pub const LOOKUP_TERMS_MAX: usize = 16;
/// How often a query starts again because a part was rewritten under it.
pub const RESTARTS_MAX: usize = 8;

/// A mail's lines are looked for this long before and after the range. Postfix gives up after five days.
pub const JOURNEY_SPAN_US: i64 = 7 * 86_400_000_000;
/// Queue ids that are followed through the filters. With more, the range is read in full.
pub const JOURNEY_IDS_MAX: usize = 256;
/// Unfinished journeys held in memory. Past this, the oldest is given as it stands.
pub const JOURNEY_BYTES_MAX: usize = 64 << 20;
