//! When an alert fires, what its notifications say, and how they are sent.
//!
//! [`Rule`] is an alert's settings once they are checked. [`Groups::judge`] decides, without I/O, what one window changes.
//! A [`Notification`] tells of that, `message` words it for each kind of [`Channel`], and [`Sender`] sends it. Reading
//! the logs and keeping state are the web server's part, in `web/src/watch`.

mod channel;
mod condition;
mod judge;
mod message;
mod rule;
mod send;

pub use channel::Channel;
pub use condition::Condition;
pub use judge::{GROUPS_MAX, Groups, Reading, Turn, Window};
pub use message::{Notification, State, summary};
pub use rule::Rule;
pub use send::{Sender, Smtp};
