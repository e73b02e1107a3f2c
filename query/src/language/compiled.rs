//! A reader's regular expression, compiled, with its memory counted. `\w{40}` takes megabytes, and each thread that
//! searches with it builds up more.

use std::fmt;
use std::ops::Range;

use parking_lot::Mutex;
use regex_automata::meta::{self, Cache};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind};

use crate::Result;
use crate::budget::{Account, Lease};
use crate::limits::REGEX_BYTES_MAX;

/// Compiling takes several times the memory of its result, so only one thread does it at a time.
static COMPILING: Mutex<()> = Mutex::new(());
/// What the library's own count leaves out.
const OVERHEAD_BYTES: usize = 8 << 10;

pub struct Compiled {
    regex: meta::Regex,
    /// Those that no thread is using.
    caches: Mutex<Vec<(Box<Cache>, Lease)>>,
    account: Account,
    _memory: Lease,
}

pub struct Searcher<'a> {
    regex: &'a meta::Regex,
    cache: &'a mut Cache,
}

impl Compiled {
    /// `None` if it compiles to over [`REGEX_BYTES_MAX`].
    pub fn new(hir: &Hir, account: &Account) -> Result<Option<Compiled>> {
        let group_count = if has_named_group(hir) { hir.properties().explicit_captures_len() } else { 0 };
        let config = meta::Config::new()
            .match_kind(MatchKind::LeftmostFirst)
            .utf8_empty(false)
            .which_captures(if group_count > 0 { WhichCaptures::All } else { WhichCaptures::Implicit })
            .nfa_size_limit(Some(REGEX_BYTES_MAX));
        let _compiling = COMPILING.lock();
        let Ok(regex) = meta::Builder::new().configure(config).build_from_hir(hir) else { return Ok(None) };
        // A search for groups may keep the place of each for every state.
        let _memory = account.claim(regex.memory_usage() * (1 + group_count) + OVERHEAD_BYTES)?;
        Ok(Some(Compiled { regex, caches: Mutex::default(), account: account.clone(), _memory }))
    }

    /// The index and the name of each named group.
    pub fn groups(&self) -> impl Iterator<Item = (usize, &str)> {
        self.regex.group_info().all_names().filter_map(|(_, index, name)| Some((index, name?)))
    }

    /// A cache for which there is no room is dropped afterwards, which only makes the next search slower.
    pub fn search<T>(&self, work: impl FnOnce(&mut Searcher<'_>) -> T) -> T {
        let idle = self.caches.lock().pop();
        let (mut cache, mut memory) =
            idle.unwrap_or_else(|| (self.regex.create_cache().into(), self.account.empty_lease()));
        let found = work(&mut Searcher { regex: &self.regex, cache: &mut cache });
        if memory.resize(cache.memory_usage()).is_ok() {
            self.caches.lock().push((cache, memory));
        }
        found
    }
}

fn has_named_group(hir: &Hir) -> bool {
    matches!(hir.kind(), HirKind::Capture(group) if group.name.is_some())
        || hir.kind().subs().iter().any(has_named_group)
}

impl Searcher<'_> {
    /// Where a group of the first match lies.
    pub fn group(&mut self, text: &[u8], index: usize) -> Option<Range<usize>> {
        let mut slots = vec![None; 2 * index + 2];
        self.regex.search_slots_with(self.cache, &Input::new(text), &mut slots)?;
        Some(slots[2 * index]?.get()..slots[2 * index + 1]?.get())
    }

    pub fn is_match(&mut self, text: &[u8]) -> bool {
        self.regex.search_half_with(self.cache, &Input::new(text).earliest(true)).is_some()
    }

    /// The first match from a place in the text on.
    pub fn find_at(&mut self, text: &[u8], from: usize) -> Option<Range<usize>> {
        self.regex
            .search_with(self.cache, &Input::new(text).span(from..text.len()))
            .map(|found| found.range())
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.regex.fmt(f)
    }
}
