//! The one budget of memory and CPU that all callers share.
//!
//! Bytes that are held for a caller are counted from when they arrive until they are sent, and
//! CPU-heavy work waits for a free core. A call that finds no memory or core waits, unless it
//! clearly would not get one before its deadline.

mod memory;
mod queue;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::memory::Memory;
pub(crate) use self::memory::UNCOUNTED_BYTES;
pub use self::memory::{Hold, Lane};
use self::queue::Queue;

pub(crate) const DEFAULT_BYTES: usize = 128 << 20;

/// A refusal, with the name of what has run out.
#[derive(Debug)]
pub struct Busy(pub &'static str);

/// The memory and the cores that all callers of one server share.
#[derive(Debug)]
pub struct Budget {
    memory: Memory,
    /// One permit for each core. Counting the cores reads files, so it waits for the first use.
    turns: OnceLock<Arc<Semaphore>>,
    turn_queue: Queue,
    /// Calls that have ended while their blocking work goes on.
    lingering: AtomicUsize,
}

/// Counts as a call in flight until it is dropped.
#[derive(Debug)]
pub(crate) struct Lingering(Arc<Budget>);

impl Budget {
    /// A budget of the default size, for work that is not part of a client's request.
    pub fn standalone() -> Arc<Self> {
        Self::new(DEFAULT_BYTES)
    }

    pub(crate) fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            memory: Memory::new(bytes),
            turns: OnceLock::new(),
            // The limit on calls in flight bounds this queue.
            turn_queue: Queue::new("CPU", usize::MAX),
            lingering: 0.into(),
        })
    }

    fn turns(&self) -> &Arc<Semaphore> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        self.turns.get_or_init(|| Semaphore::new(cores()).into())
    }

    /// Waits for a core.
    ///
    /// # Errors
    /// If none would be free before `deadline`.
    pub async fn turn(&self, deadline: Instant) -> Result<OwnedSemaphorePermit, Busy> {
        self.turn_queue.wait(self.place_in_line(), deadline).await
    }

    /// Waits for a core however long that takes.
    pub(crate) async fn place_in_line(&self) -> OwnedSemaphorePermit {
        let turn = self.turns().clone().acquire_owned().await;
        turn.expect("the semaphore is never closed")
    }

    pub(crate) fn idle_cores(&self) -> usize {
        self.turns().available_permits()
    }

    pub(crate) fn linger(self: &Arc<Self>) -> Lingering {
        self.lingering.fetch_add(1, Relaxed);
        Lingering(self.clone())
    }

    pub(crate) fn lingering(&self) -> usize {
        self.lingering.load(Relaxed)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        self.0.lingering.fetch_sub(1, Relaxed);
    }
}
