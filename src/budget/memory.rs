//! Counting the bytes that are held for callers.
//!
//! A body of unknown length grows as it arrives, so the budget could fill with partial bodies that
//! all wait for more memory. To avoid that deadlock, one holder at a time may go over the limit,
//! finish, and release its bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use tokio::sync::{Mutex, Notify, OwnedSemaphorePermit, Semaphore};

use super::queue::Queue;
use super::{Budget, Busy};

/// Sizes up to this are always allowed and not counted, so an ordinary call has no overhead.
pub(crate) const UNCOUNTED_BYTES: usize = 64 << 10;
/// A hold up to this size may use reserved memory, so that large holds cannot keep it waiting.
const MODEST_BYTES: usize = 1 << 20;
/// The queue is limited because each waiting request keeps a connection and its buffers.
const MOST_WAITING: usize = 256;
const NAME: &str = "MCP_MEMORY_BUDGET_BYTES";

// Thresholds of memory use, in eighths of the limit.
const RESERVE: usize = 1;
const FULL: usize = 8;
const RESERVE_FULL: usize = 9;
const NO_LARGE_REPLIES: usize = 10;
const NO_REPLIES: usize = 11;

/// A call needs memory for its work while it still holds its request, so each has its own queue.
#[derive(Clone, Copy)]
pub enum Lane {
    /// For a request that is arriving.
    Request,
    /// For what a running call reads or makes.
    Work,
}

#[derive(Debug)]
pub(super) struct Memory {
    limit: usize,
    held: AtomicUsize,
    /// The part of `held` that is in holds of at most `MODEST_BYTES`.
    modest: AtomicUsize,
    freed: Notify,
    lines: [Line; 2],
}

#[derive(Debug)]
struct Line {
    queue: Queue,
    /// Locked by the waiter who is next.
    front: Mutex<()>,
    overdraft: Arc<Semaphore>,
}

/// Bytes of the budget, given back when this is dropped.
#[derive(Debug)]
pub struct Hold {
    budget: Arc<Budget>,
    bytes: usize,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Memory {
    pub(super) fn new(limit: usize) -> Self {
        let line = |_| Line {
            queue: Queue::new(NAME, MOST_WAITING),
            front: Mutex::new(()),
            overdraft: Semaphore::new(1).into(),
        };
        Self {
            limit,
            held: 0.into(),
            modest: 0.into(),
            freed: Notify::new(),
            lines: std::array::from_fn(line),
        }
    }

    fn level(&self, eighths: usize) -> usize {
        (self.limit / 8).saturating_mul(eighths)
    }

    /// Small holds can use the reserve however far large ones have gone over the limit.
    fn has_reserve_for(&self, bytes: usize) -> bool {
        bytes <= MODEST_BYTES && self.modest.load(SeqCst) + bytes <= self.level(RESERVE)
    }

    fn take(&self, bytes: usize, eighths: usize) -> bool {
        let add = |held: usize| {
            held.checked_add(bytes)
                .filter(|sum| *sum <= self.level(eighths))
        };
        self.held.fetch_update(SeqCst, SeqCst, add).is_ok()
    }
}

impl Budget {
    pub(crate) fn held_bytes(&self) -> usize {
        self.memory.held.load(SeqCst)
    }

    /// A hold of no bytes, to grow with [`Hold::cover`].
    pub fn empty_hold(self: &Arc<Self>) -> Hold {
        Hold {
            budget: self.clone(),
            bytes: 0,
            overdraft: None,
        }
    }

    /// Counts bytes that are already allocated.
    pub(crate) fn hold(self: &Arc<Self>, bytes: usize) -> Hold {
        let mut hold = self.empty_hold();
        self.memory.held.fetch_add(bytes, SeqCst);
        hold.record(bytes);
        hold
    }

    /// Counts a reply until it is sent. It is already allocated, so waiting would not help. It is
    /// refused only if other replies that nobody reads have pushed memory use far past the limit.
    pub(crate) fn hold_reply(self: &Arc<Self>, bytes: usize) -> Result<Hold, Busy> {
        let most = if bytes <= MODEST_BYTES {
            NO_REPLIES
        } else {
            NO_LARGE_REPLIES
        };
        if self.held_bytes() > self.memory.level(most)
            && self.held_bytes() > bytes.saturating_mul(2)
            && !self.memory.has_reserve_for(bytes)
        {
            return Err(Busy(NAME));
        }
        Ok(self.hold(bytes))
    }
}

impl Hold {
    /// Grows the hold to a total of `bytes`, if that needs no waiting.
    pub(crate) fn try_cover(&mut self, bytes: usize, lane: Lane) -> bool {
        if bytes <= self.bytes.max(UNCOUNTED_BYTES) {
            return true;
        }
        let (memory, more) = (&self.budget.memory, bytes - self.bytes);
        let is_taken = if self.overdraft.is_some() || memory.has_reserve_for(bytes) {
            memory.held.fetch_add(more, SeqCst);
            true
        } else if bytes <= MODEST_BYTES {
            memory.take(more, RESERVE_FULL)
        } else {
            memory.lines[lane as usize].queue.is_empty() && memory.take(more, FULL)
        };
        if is_taken {
            self.record(bytes);
        }
        is_taken
    }

    /// Grows the hold to a total of `bytes`, waiting for memory until `deadline` at most.
    ///
    /// # Errors
    /// If the memory would not be free in time.
    pub async fn cover(&mut self, bytes: usize, lane: Lane, deadline: Instant) -> Result<(), Busy> {
        if self.try_cover(bytes, lane) {
            return Ok(());
        }
        let (memory, more) = (&self.budget.memory, bytes - self.bytes);
        let line = &memory.lines[lane as usize];
        // A request that has gone over the limit must still be able to do its work.
        let is_too_high = || {
            matches!(lane, Lane::Request) && memory.held.load(SeqCst) > memory.level(RESERVE_FULL)
        };
        let room = async {
            let _front = line.front.lock().await;
            loop {
                let freed = memory.freed.notified();
                if memory.take(more, FULL) {
                    return None;
                }
                if !is_too_high()
                    && let Ok(overdraft) = line.overdraft.clone().try_acquire_owned()
                {
                    memory.held.fetch_add(more, SeqCst);
                    return Some(overdraft);
                }
                freed.await;
            }
        };
        self.overdraft = Box::pin(line.queue.wait(room, deadline)).await?;
        self.record(bytes);
        Ok(())
    }

    fn record(&mut self, bytes: usize) {
        let modest_part = |bytes| if bytes <= MODEST_BYTES { bytes } else { 0 };
        let modest = &self.budget.memory.modest;
        modest.fetch_add(modest_part(bytes), SeqCst);
        modest.fetch_sub(modest_part(self.bytes), SeqCst);
        self.bytes = bytes;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.overdraft = None;
            self.budget.memory.held.fetch_sub(self.bytes, SeqCst);
            self.record(0);
            self.budget.memory.freed.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::future::join_all;

    use super::*;

    const MB: usize = 1 << 20;

    #[tokio::test]
    async fn bodies_that_grow_side_by_side_all_finish_within_one_overdraft() {
        let (budget, deadline) = (
            Budget::new(16 * MB),
            Instant::now() + Duration::from_secs(60),
        );
        let grow = async |size: usize| {
            let (mut hold, mut peak) = (budget.empty_hold(), 0);
            for step in 1..=size {
                hold.cover(step * MB + 1, Lane::Work, deadline)
                    .await
                    .unwrap();
                peak = peak.max(budget.held_bytes());
                tokio::task::yield_now().await;
            }
            peak
        };
        let peaks = join_all((0..50).map(|index| grow(1 + index % 20))).await;
        assert!((16 * MB..=37 * MB).contains(peaks.iter().max().unwrap()));
        assert_eq!(budget.held_bytes(), 0);
    }

    #[tokio::test]
    async fn a_full_budget_refuses_a_hopeless_wait_and_serves_a_modest_one() {
        let (budget, now) = (Budget::new(16 * MB), Instant::now());
        let (_full, mut over) = (budget.hold(14 * MB), budget.empty_hold());
        over.cover(3 * MB, Lane::Request, now).await.unwrap();
        assert!(
            budget
                .empty_hold()
                .cover(2 * MB, Lane::Request, now)
                .await
                .is_err()
        );
        assert!(budget.empty_hold().try_cover(MB, Lane::Request));
        let _unread = budget.hold(4 * MB);
        assert!(budget.hold_reply(2 * MB).is_err() && budget.hold_reply(MB).is_ok());
        let _far_over = budget.hold(40 * MB);
        let mut modest = [(); 3].map(|()| budget.empty_hold());
        assert!(budget.hold_reply(MB).is_ok());
        let is_served = modest
            .each_mut()
            .map(|hold| hold.try_cover(MB, Lane::Request));
        assert_eq!(is_served, [true, true, false]);
    }
}
