//! From a time as written to an instant: `stamp` reads it, and `clock` supplies what it leaves out.

mod clock;
mod rules;
mod stamp;

pub use clock::Clock;
pub use rules::is_known_zone;
pub(crate) use rules::{TimeRules, scan_strftime};
pub(crate) use stamp::WrittenTime;
