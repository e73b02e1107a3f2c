//! Judging alerts, delivering their notifications, and counting the views that are metrics.
//!
//! One web server does it at a time (`lease`). Its `schedule` runs each task on a thread of its own, once `marks` says up to
//! when the task's logs are stored. A `check` has an alert's windows read (`observe`) and judged, and writes what has
//! changed together with the notifications that tell of it (`state`). So nothing fires twice, even if two servers think that
//! they lead: only one's write succeeds. `outbox` sends the notifications. Any server can `report` from the stored states.

mod announce;
pub mod channels;
mod check;
mod counters;
mod groups;
mod lease;
mod marks;
mod observe;
mod outbox;
mod report;
mod schedule;
mod state;
mod stored;
mod trial;

pub use counters::{counters_text, forget_counter};
pub use observe::{first_window, scope_for};
pub use outbox::withdraw;
pub use report::{alert_reports, trouble};
pub use schedule::start;
pub use state::history;
pub use trial::trial;
