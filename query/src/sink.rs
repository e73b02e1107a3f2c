//! Where results go as they are found. A sink that fails cancels its query.

use std::io;

use logweir_api::Fields;
use logweir_api::reading::{Difference, Event, Journey, Pattern};

/// What every query needs of its sink.
pub trait Sink {
    /// The answer may be incomplete, and why. A query that then fails at once has given nothing else, and no flush.
    fn warning(&mut self, warning: String) -> io::Result<()>;

    /// The next result may take a while, so the reader should get those that there are.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn warnings(&mut self, warnings: Vec<String>) -> io::Result<()> {
        warnings.into_iter().try_for_each(|warning| self.warning(warning))
    }
}

pub trait EventSink: Sink {
    fn event(&mut self, event: &Event<'_>) -> io::Result<()>;
}

pub trait RowSink: Sink {
    fn row(&mut self, row: Fields<'_>) -> io::Result<()>;
}

pub trait PatternSink: Sink {
    fn pattern(&mut self, pattern: Pattern) -> io::Result<()>;
}

pub trait DifferenceSink: Sink {
    fn difference(&mut self, difference: Difference) -> io::Result<()>;
}

pub trait JourneySink: Sink {
    fn journey(&mut self, journey: Journey<'_>) -> io::Result<()>;
}

/// Holds what one poll of a tail gives.
///
/// Hundreds of readers may follow one log. So that they do not each parse and encode its new events, the first to see
/// one encodes it for all. All tail sinks of one engine must therefore encode alike.
pub trait TailSink: EventSink {
    /// How much it holds. A poll stops at a few megabytes.
    fn bytes(&self) -> usize;

    /// Encodes an event whose cursor is empty.
    fn encode(&self, event: &Event<'_>) -> Box<[u8]>;

    /// Takes an event from [`TailSink::encode`], with this reader's cursor.
    fn encoded_event(&mut self, encoded: &[u8], cursor: &str) -> io::Result<()>;
}
