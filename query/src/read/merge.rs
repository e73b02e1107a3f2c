//! Several lanes as one, by time of arrival.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use logweir_model::{Lane, Order};

use super::{Batch, Found, LaneScan};
use crate::cursor::{Rank, SortKey};
use crate::limits::SCAN_BYTES_MAX;
use crate::{Error, Result};

/// Events of one batch that no other lane's come between. The picks ascend, whatever the order of the merge.
pub type Stretch = Found;

pub struct Merge<'a> {
    /// Each with the events that it has read and not given yet.
    scans: Vec<(LaneScan<'a>, Option<Found>)>,
    /// The scans that have such events, by the first of them.
    queue: BinaryHeap<Reverse<(Rank, usize)>>,
    /// The scans that must read before the queue can be believed.
    empty: Vec<usize>,
}

fn rank(batch: &Batch, pick: u32, order: Order) -> Rank {
    SortKey { time_us: 0, ..batch.view(pick).key() }.rank(order)
}

impl<'a> Merge<'a> {
    /// The scans all have the same order.
    pub fn new(mut scans: Vec<LaneScan<'a>>) -> Merge<'a> {
        let share = (SCAN_BYTES_MAX / scans.len().max(1) as u64).max(1);
        scans.iter_mut().for_each(|scan| scan.ahead_bytes_max = scan.ahead_bytes_max.min(share));
        let empty = (0..scans.len()).collect();
        Merge { scans: scans.into_iter().map(|scan| (scan, None)).collect(), queue: BinaryHeap::new(), empty }
    }

    /// After an error, the merge goes on without the lane that failed.
    pub fn next_or_failure(&mut self) -> std::result::Result<Option<Stretch>, (Lane, Error)> {
        while let Some(index) = self.empty.pop() {
            let (scan, found) = &mut self.scans[index];
            *found = scan.next_found().map_err(|error| (scan.lane, error))?;
            self.enqueue(index);
        }
        let Some(Reverse((_, index))) = self.queue.pop() else { return Ok(None) };
        let rival = self.queue.peek().map(|Reverse((rank, _))| *rank);
        let (scan, Some(Found { batch, picks })) = &mut self.scans[index] else { return Ok(None) };
        let is_ahead = |&pick: &u32| rival.is_none_or(|rival| rank(batch, pick, scan.order) < rival);
        let picks = match scan.order {
            Order::OldestFirst => picks.drain(..picks.partition_point(is_ahead)).collect(),
            Order::NewestFirst => picks.split_off(picks.partition_point(|pick| !is_ahead(pick))),
        };
        let stretch = Stretch { batch: Arc::clone(batch), picks };
        if !self.enqueue(index) {
            self.empty.push(index);
        }
        Ok(Some(stretch))
    }

    pub fn next_stretch(&mut self) -> Result<Option<Stretch>> {
        self.next_or_failure().map_err(|(_, error)| error)
    }

    /// Says whether the scan has events left to give.
    fn enqueue(&mut self, index: usize) -> bool {
        let (scan, Some(Found { batch, picks })) = &self.scans[index] else { return false };
        let first = if scan.order == Order::OldestFirst { picks.first() } else { picks.last() };
        self.queue.extend(first.map(|&pick| Reverse((rank(batch, pick, scan.order), index))));
        first.is_some()
    }
}
