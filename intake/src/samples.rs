//! For tests.

use logweir_model::envelope;

use crate::{Batch, Result};

/// Each event as `PATH HEADING|BODY`, and then what was refused. Or else the error alone.
pub fn decoded(read: impl FnOnce(&[u8], &mut Batch) -> Result<()>, body: &[u8]) -> Vec<String> {
    let mut batch = Batch::new("sender", envelope::ANY_FORMAT, "UTC");
    if let Err(error) = read(body, &mut batch) {
        return vec![error.to_string()];
    }
    let refused =
        batch.refused.take().map(|refused| format!("{} refused: {}", refused.count, refused.first_cause));
    let mut events = Vec::new();
    for piece in batch.into_pieces() {
        let text = String::from_utf8_lossy(&piece.text).replace('\t', "|");
        let each = text.split('\x1e').skip(1).map(|event| event.strip_suffix('\n').unwrap());
        events.extend(each.map(|event| format!("{} {event}", piece.origin.path)));
    }
    events.into_iter().chain(refused).collect()
}
