//! Reading logs: tail, search, statistics, patterns, contrasts, mail journeys and downloads.

mod columns;
mod findings;
mod requests;
mod results;

use http::Method;

pub use columns::{BEFORE, Function, listed};
pub use findings::{Difference, DifferenceLine, Pattern, PatternLine};
pub use requests::{
    ContrastRequest, DownloadRequest, FieldsRequest, MailRequest, PatternsRequest, RangeRequest,
    SearchRequest, ShowRequest, StatsRequest, TailRequest,
};
pub use results::{Event, FieldKind, FieldList, Journey, JourneyLine, KnownField, Range, Recipient, RowLine};

use crate::{Access, Empty, Endpoint, ReplyKind};

pub static TAIL: Endpoint<TailRequest, Empty, Event<'static>> = Endpoint::new(
    "tail",
    Method::GET,
    "/api/v1/tail",
    Access::Reader,
    "Events in arrival order, optionally live",
)
.gives(ReplyKind::Lines);

pub static SEARCH: Endpoint<SearchRequest, Empty, Event<'static>> = Endpoint::new(
    "search",
    Method::GET,
    "/api/v1/search",
    Access::Reader,
    "Matching events by their own time, newest first",
)
.gives(ReplyKind::Lines);

pub static SHOW: Endpoint<ShowRequest, Empty, Event<'static>> = Endpoint::new(
    "show",
    Method::GET,
    "/api/v1/show",
    Access::Reader,
    "One event and its neighbours, in file order",
)
.gives(ReplyKind::Lines);

pub static STATS: Endpoint<StatsRequest, Empty, RowLine<'static>> =
    Endpoint::new("stats", Method::GET, "/api/v1/stats", Access::Reader, "Counts, sums and percentiles")
        .note("Rows come in time order with `every`, else by `sort`.")
        .gives(ReplyKind::Lines);

pub static PATTERNS: Endpoint<PatternsRequest, Empty, PatternLine> =
    Endpoint::new("patterns", Method::GET, "/api/v1/patterns", Access::Reader, "The kinds of message")
        .note("The commonest come first; with `compare`, the largest changes.")
        .gives(ReplyKind::Lines);

pub static CONTRAST: Endpoint<ContrastRequest, Empty, DifferenceLine> = Endpoint::new(
    "contrast",
    Method::GET,
    "/api/v1/contrast",
    Access::Reader,
    "What sets the matching events apart from the others in the range",
)
.note("The most telling come first.")
.gives(ReplyKind::Lines);

pub static MAIL: Endpoint<MailRequest, Empty, JourneyLine<'static>> =
    Endpoint::new("mail", Method::GET, "/api/v1/mail", Access::Reader, "Mail journeys")
        .gives(ReplyKind::Lines);

pub static DOWNLOAD: Endpoint<DownloadRequest, Empty, Empty> =
    Endpoint::new("download", Method::GET, "/api/v1/download", Access::Reader, "Raw bytes in arrival order")
        .note("Unless frames are asked for, a failure midway aborts the connection.")
        .gives(ReplyKind::Bytes("application/octet-stream"));

pub static FIELDS: Endpoint<FieldsRequest, Empty, FieldList> =
    Endpoint::new("listFields", Method::GET, "/api/v1/fields", Access::Reader, "The fields of recent events");

pub static RANGE: Endpoint<RangeRequest, Empty, Range> = Endpoint::new(
    "range",
    Method::GET,
    "/api/v1/range",
    Access::Reader,
    "The moments that a range's ends stand for",
);
