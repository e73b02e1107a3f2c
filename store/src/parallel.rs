//! Doing several reads or requests at once.

use rayon::prelude::*;

/// Maps `items` on up to `threads_max` threads, in their order, and stops at an error.
///
/// Each call has a pool of its own. The work waits for disks and gateways, so in a shared pool one slow query, or a
/// store that hangs, would hold up all the others.
pub fn in_parallel<I: Sync, T: Send, E: Send>(
    threads_max: usize,
    items: &[I],
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let threads = threads_max.min(items.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    match pool {
        Some(Ok(pool)) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        // Also if no thread can be had.
        _ => items.iter().map(work).collect(),
    }
}
