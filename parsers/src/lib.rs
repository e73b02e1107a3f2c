//! Log formats: from an event's bytes to its time, key and typed fields.
//!
//! A [`Parser`] is built once from a log's options and what [`detect`] made of the file. It fills a reused
//! [`Parsed`] without allocating. A [`Clock`] per stream completes times that lack a year or a zone.
//!
//! ```
//! use logweir_parsers::{Clock, Parsed, Parser, Value, detect};
//!
//! let line = b"192.0.2.1 - - [02/Jan/2024:03:04:05 +0100] \"GET /a?b HTTP/1.1\" 200 12\n";
//! let parser = Parser::new(&Default::default(), detect(line, ""), "UTC").unwrap();
//! let mut parsed = Parsed::default();
//! parser.parse(line, &mut Clock::default(), &mut parsed);
//! assert_eq!(parsed.get(line, "path"), Some(Value::Text(b"/a")));
//! assert_eq!(parsed.time_us(), Some(1_704_161_045_000_000));
//! ```

mod continuation;
mod detect;
mod dropping;
mod field;
mod formats;
mod matcher;
mod pairs;
mod parsed;
mod parser;
mod pattern;
mod preview;
mod runs;
mod sink;
mod template;
mod text;
mod time;
mod value;

pub use continuation::Continuation;
pub use detect::{detect, detect_after_rest};
pub use field::Wanted;
pub use formats::formats;
pub use logweir_model::Level;
pub use parsed::Parsed;
pub use parser::{Parser, check};
pub use preview::{Preview, PreviewEvent, preview};
pub use runs::{parse_again, separate_events};
pub use time::{Clock, check_zone_sign, is_known_zone};
pub use value::Value;
