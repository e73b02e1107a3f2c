//! Every limit on a query. `docs/query.md` lists those that a reader can meet.

/// What all reading on one server may hold, unless it is set otherwise. `budget.rs` says how callers share it.
pub const MEMORY_BYTES_DEFAULT: usize = 512_000_000;
/// What every query takes of that from its start: a run for each core that it uses, and its output.
pub const QUERY_BASE_BYTES: usize = 2 << 20;
/// Temporary files in which events are sorted, compressed. Callers share this too.
pub const SORT_FILE_BYTES_MAX: usize = 16_000_000_000;

/// Searches, reports and downloads that run at once: in all, and for one caller. Following a tail does not count.
pub const QUERIES_RUNNING_MAX: usize = 192;
pub const CALLER_QUERIES_MAX: usize = 32;
pub const TAILS_MAX: usize = 2000;
pub const CALLER_TAILS_MAX: usize = 1000;
/// A tail that starts with more events than this, or has a query, counts as a query until it has found its start.
pub const LIGHT_TAIL_EVENTS_MAX: usize = 1000;
/// A tail of more logs than this has a cursor with a place for each master, not for each log.
pub const EXACT_CURSOR_LOGS_MAX: usize = 64;

pub const QUERY_CHARS_MAX: usize = 16_384;
pub const QUERY_TERMS_MAX: usize = 512;
/// Brackets and negations inside one another.
pub const QUERY_DEPTH_MAX: usize = 32;
/// One regular expression, compiled.
pub const REGEX_BYTES_MAX: usize = 4 << 20;
pub const QUERY_REGEXES_MAX: usize = 32;

pub const TAIL_EVENTS_MAX: usize = 100_000;
pub const CONTEXT_EVENTS_MAX: usize = 1000;
/// Matches whose neighbours are looked for together, so that none of them is given as a neighbour.
pub const CONTEXT_PAGE_EVENTS_MAX: usize = 1000;
pub const CONTEXT_PAGE_BYTES_MAX: usize = 8 << 20;
/// How far from an event its neighbours are looked for, in runs that may hold its stream.
pub const CONTEXT_RUNS_MAX: usize = 2000;

pub const STATS_FIELDS_MAX: usize = 16;
pub const STATS_GROUPS_MAX: usize = 1_000_000;
/// Percentiles of up to this many values are exact. Beyond, they are within 1%.
pub const EXACT_VALUES_MAX: usize = 65_536;
/// Groups, distinct values and percentile sketches of one report.
pub const STATS_BYTES_MAX: usize = 256 << 20;

/// Events of a search that is sorted by a field, and the fields that a search may show.
pub const SORTED_EVENTS_MAX: usize = 100_000;
pub const SHOWN_FIELDS_MAX: usize = 64;

/// The start of a message that decides its pattern, once it is masked.
pub const SHAPE_BYTES_MAX: usize = 1000;
/// The different shapes of one request for patterns. They may take as much memory as a report.
pub const SHAPES_MAX: usize = 500_000;
/// The shapes that one request remembers, so as not to work them out again for each block.
pub const KNOWN_SHAPES_BYTES_MAX: usize = 24 << 20;
pub const EXAMPLE_BYTES_MAX: usize = 4096;
pub const SLICES_MAX: usize = 200;

/// Fields that a contrast compares, and the length of a value that it can report.
pub const CONTRAST_FIELDS_MAX: usize = 1000;
pub const CONTRAST_VALUE_BYTES_MAX: usize = 1200;

/// How far a field that a request has not met is looked for, before the reader is warned of it.
pub const FIELD_CHECK_EVENTS_MAX: u64 = 2_000_000;
pub const FIELD_CHECK_RUNS_MAX: usize = 2000;

/// Events held to put them in order, when memory is short and when it is not. The rest wait in a temporary file.
pub const HELD_BYTES_MIN: usize = 2 << 20;
pub const HELD_BYTES_MAX: usize = 32 << 20;
/// What one poll of a tail writes before it lets its caller check on the reader, when memory is short and when not.
pub const POLL_BYTES_MIN: usize = 64 << 10;
pub const POLL_BYTES_MAX: usize = 4 << 20;
/// What the readers that follow one lane share of its feed, and for how long.
pub const RECENT_BYTES_MAX: usize = 4 << 20;
pub const RECENT_MS_MAX: u64 = 2000;
/// How often a tail asks the store about a master that is down, or tries a store that failed.
pub const RETRY_MS: u64 = 1000;
/// How often it tries to list the lanes. A store that is away can take seconds to say so, and live lines wait.
pub const LIST_AGAIN_MS: u64 = 60_000;

/// Recent events of each lane whose fields are listed, by default and at most.
pub const FIELDS_EVENTS_DEFAULT: usize = 500;
pub const FIELDS_EVENTS_MAX: usize = 100_000;
/// The fields that are listed: those of formats, and those found in messages.
pub const FIELDS_MAX: usize = 1000;
pub const FIELDS_IN_TEXT_MAX: usize = 200;

/// Threads of one scan.
pub const SCAN_THREADS_MAX: usize = 16;
/// The text that a scan reads between two looks at its results.
pub const SCAN_BYTES_MAX: u64 = 16 << 20;
/// What it reads of a large run at a time, however short memory is.
pub const PIECE_BYTES_MIN: u64 = 256 << 10;
/// Summaries of one lane that a search or a report holds: over a century of hours.
pub const LANE_PARTS_MAX: usize = 1 << 20;
/// Summaries that a read in arrival order lists at first, and at most, in one call.
pub const LISTED_PARTS_MIN: usize = 4;
pub const LISTED_PARTS_MAX: usize = 1024;
/// Parsers that are kept for one log. There is one for each format and zone among its streams.
pub const PARSERS_MAX: usize = 1000;
/// Logs whose compiled masks and parsers are kept between requests.
pub const PREPARED_LOGS_MAX: usize = 20_000;
/// Runs in one read of the store, and their text.
pub const READ_RUNS_MAX: usize = 16;
pub const READ_BYTES_MAX: u64 = 16 << 20;
/// Words of a query that are checked against filters; the rest only narrow the scan.
pub const PROBE_WORDS_MAX: usize = 512;
/// Index terms of a query that are looked up; the rest are left to the filters.
pub const LOOKUP_TERMS_MAX: usize = 64;
/// How often a query starts again because a part was rewritten under it.
pub const RESTARTS_MAX: usize = 8;

/// A mail's lines are looked for this long before and after the range. Postfix gives up after five days.
pub const JOURNEY_SPAN_US: i64 = 7 * 86_400_000_000;
/// Queue ids that are followed from hop to hop. With more, all the lines around the range are read.
pub const JOURNEY_IDS_MAX: usize = 100_000;
pub const JOURNEY_HOPS_MAX: usize = 50;
/// The two ends of a hop are logged within this time of each other, clock errors included.
pub const HOP_US_MAX: i64 = 15 * 60_000_000;
/// Unfinished journeys held in memory. Past this, the oldest is given as it stands.
pub const JOURNEY_BYTES_MAX: usize = 64 << 20;

/// For the slices of one alert's window.
pub const WINDOW_BYTES_MAX: usize = 32 << 20;
/// For the kinds of message that one alert remembers. Past it, those that it has not seen for longest go.
pub const REMEMBERED_SHAPES_BYTES_MAX: usize = 2 << 20;
