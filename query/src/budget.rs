//! What all readers share, and each caller's part of it: memory, temporary disk space, and places for queries.
//!
//! A caller may have a fraction of what the other callers leave, so that no one of them can take it all:
//!
//! | For | Fraction | Past it |
//! | --- | --- | --- |
//! | What only makes reading quicker: reading ahead, a tail's backlog | 3/8 | It does without |
//! | What a query cannot do without | 6/8 | The query is refused |
//! | The same, if it is small | 7/8 | The same. So a caller's ordinary tails outlast their own greedy queries |

use std::collections::HashMap;
use std::sync::Arc;

use logweir_model::units::Size;
use parking_lot::Mutex;

use crate::{Error, Result};

const SPARE_EIGHTHS: usize = 3;
const LARGE_EIGHTHS: usize = 6;
const SMALL_EIGHTHS: usize = 7;
const SMALL_BYTES_MAX: usize = 1500 << 10;

/// How much is held in all, and by each caller.
#[derive(Default)]
struct Holdings {
    total: usize,
    by_caller: HashMap<Arc<str>, usize>,
}

impl Holdings {
    fn of(&self, caller: &str) -> usize {
        self.by_caller.get(caller).copied().unwrap_or(0)
    }

    fn replace(&mut self, caller: &Arc<str>, old: usize, new: usize) {
        self.total = self.total - old + new;
        match self.of(caller) - old + new {
            0 => self.by_caller.remove(caller),
            held => self.by_caller.insert(caller.clone(), held),
        };
    }
}

/// So many bytes of something.
pub struct Budget {
    bytes_max: usize,
    /// For a refusal: what it is of, and how to get more.
    what: &'static str,
    cure: &'static str,
    held: Mutex<Holdings>,
}

/// One caller's way to a [`Budget`].
#[derive(Clone)]
pub struct Account {
    budget: Arc<Budget>,
    caller: Arc<str>,
}

/// Bytes of a [`Budget`], which go back when it is dropped.
pub struct Lease {
    account: Account,
    bytes: usize,
}

impl Budget {
    pub fn new(bytes_max: usize, what: &'static str, cure: &'static str) -> Arc<Budget> {
        Arc::new(Budget { bytes_max, what, cure, held: Mutex::default() })
    }

    pub fn account(self: &Arc<Budget>, caller: &str) -> Account {
        Account { budget: self.clone(), caller: caller.into() }
    }

    pub fn held_bytes(&self) -> usize {
        self.held.lock().total
    }

    /// How much more `caller` may take.
    fn room(&self, held: &Holdings, caller: &str, eighths: usize) -> usize {
        let own = held.of(caller);
        (self.bytes_max.saturating_sub(held.total - own) / 8 * eighths).saturating_sub(own)
    }
}

impl Account {
    #[cfg(test)]
    pub fn unlimited() -> Account {
        Budget::new(usize::MAX, "", "").account("")
    }

    pub fn empty_lease(&self) -> Lease {
        Lease { account: self.clone(), bytes: 0 }
    }

    pub fn claim(&self, bytes: usize) -> Result<Lease> {
        let mut lease = self.empty_lease();
        lease.resize(bytes).map(|()| lease)
    }

    /// What may still be taken to be quicker.
    pub fn spare_bytes(&self) -> usize {
        self.budget.room(&self.budget.held.lock(), &self.caller, SPARE_EIGHTHS)
    }
}

impl Lease {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// It stays as it was if it cannot grow. It can always shrink.
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        if bytes == self.bytes {
            return Ok(());
        }
        let Account { budget, caller } = &self.account;
        let mut held = budget.held.lock();
        let eighths = if bytes <= SMALL_BYTES_MAX { SMALL_EIGHTHS } else { LARGE_EIGHTHS };
        if bytes > self.bytes + budget.room(&held, caller, eighths) {
            let [max, own, others] = [budget.bytes_max, held.of(caller), held.total - held.of(caller)]
                .map(|bytes| Size(bytes as u64).rounded());
            return Err(Error::Limit(format!(
                "this needs more than your share of the server's {max} of {}: your queries and tails hold {own}, and \
                 other readers' {others}; ask for less, or end some and try again{}",
                budget.what, budget.cure
            )));
        }
        held.replace(caller, self.bytes, bytes);
        self.bytes = bytes;
        Ok(())
    }

    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        self.resize(self.bytes + bytes)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.account.budget.held.lock().replace(&self.account.caller, self.bytes, 0);
        }
    }
}

/// Room for so many things at once, of which one caller may have fewer.
pub struct Slots {
    /// In all, and for one caller.
    max: (usize, usize),
    what: &'static str,
    taken: Mutex<Holdings>,
}

pub struct Slot(Arc<Slots>, Arc<str>);

impl Slots {
    pub fn new(total_max: usize, caller_max: usize, what: &'static str) -> Arc<Slots> {
        Arc::new(Slots { max: (total_max, caller_max), what, taken: Mutex::default() })
    }

    pub fn take(self: &Arc<Slots>, caller: &str) -> Result<Slot> {
        let mut taken = self.taken.lock();
        let (total_max, caller_max) = self.max;
        let what = self.what;
        if taken.of(caller) >= caller_max {
            return Err(Error::Limit(format!(
                "you have {caller_max} {what} already; end some, or try again shortly"
            )));
        }
        if taken.total >= total_max {
            return Err(Error::Limit(format!(
                "the server has {total_max} {what} already; try again shortly"
            )));
        }
        let caller = caller.into();
        taken.replace(&caller, 0, 1);
        Ok(Slot(self.clone(), caller))
    }

    pub fn taken(&self) -> usize {
        self.taken.lock().total
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.taken.lock().replace(&self.1, 1, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: usize = 1_000_000;

    #[test]
    fn a_greedy_caller_leaves_room_for_others_and_for_their_own_small_needs() {
        let budget = Budget::new(800 * MB, "memory", "");
        let (greedy, other) = (budget.account("greedy"), budget.account("other"));
        assert_eq!(greedy.spare_bytes(), 300 * MB);
        let all = greedy.claim(600 * MB).unwrap();
        assert_eq!(greedy.spare_bytes(), 0);
        assert!(greedy.claim(2 * MB).is_err_and(|error| error.to_string().contains("tails hold 600.0 MB")));
        assert!(greedy.claim(MB).is_ok() && other.claim(150 * MB).is_ok() && other.claim(151 * MB).is_err());
        drop(all);
        assert_eq!(budget.held_bytes(), 0);
    }

    #[test]
    fn leases_never_add_up_to_more_than_the_budget() {
        for seed in 0..50 {
            let (mut random, budget) = (fastrand::Rng::with_seed(seed), Budget::new(64 * MB, "memory", ""));
            let mut leases =
                Vec::from_iter((0..12).map(|at| budget.account(["a", "b", "c"][at % 3]).empty_lease()));
            for _ in 0..300 {
                let (lease, bytes) =
                    (&mut leases[random.usize(..12)], random.usize(..30 * MB) >> random.u8(..8));
                let is_shrinking = bytes <= lease.bytes();
                assert!(lease.resize(bytes).is_ok() || !is_shrinking, "seed {seed}");
                assert_eq!(
                    budget.held_bytes(),
                    leases.iter().map(Lease::bytes).sum::<usize>(),
                    "seed {seed}"
                );
                assert!(budget.held_bytes() <= 64 * MB, "seed {seed}");
            }
        }
    }
}
