//! The search memory of a `--pattern`, which a [`crate::Parsed`] keeps from event to event.

use regex::bytes::{CaptureLocations, Regex};

/// One thread's copies of a pattern's expressions, so that threads share no search memory.
#[derive(Clone, Debug)]
pub(crate) struct Matcher {
    unicode: (Regex, CaptureLocations),
    bytewise: Option<(Regex, CaptureLocations)>,
}

impl Matcher {
    pub fn new(unicode: &Regex, bytewise: Option<&Regex>) -> Matcher {
        let own = |regex: &Regex| (regex.clone(), regex.capture_locations());
        Matcher { unicode: own(unicode), bytewise: bytewise.map(own) }
    }

    pub fn is_of(&self, unicode: &Regex) -> bool {
        self.unicode.0.as_str() == unicode.as_str()
    }

    pub fn find(&mut self, line: &[u8]) -> Option<&CaptureLocations> {
        // On ASCII the two agree. Otherwise Unicode's reading comes first.
        let unicode = (self.bytewise.is_none() || !line.is_ascii()).then_some(&mut self.unicode);
        unicode.into_iter().chain(&mut self.bytewise).find_map(|(regex, locations)| {
            regex.captures_read(locations, line)?;
            Some(&*locations)
        })
    }
}
