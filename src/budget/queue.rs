//! A wait queue that gives up as soon as it is clear that the wait would pass the deadline.

use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::Busy;

const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) struct Queue {
    name: &'static str,
    most_waiting: usize,
    waiting: AtomicUsize,
    served: AtomicUsize,
}

struct Place<'a>(&'a Queue);

impl Queue {
    pub(super) fn new(name: &'static str, most_waiting: usize) -> Self {
        Self {
            name,
            most_waiting,
            waiting: 0.into(),
            served: 0.into(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.load(Relaxed) == 0
    }

    /// Waits for `turn`, which must serve its waiters in order.
    pub(super) async fn wait<T>(
        &self,
        turn: impl Future<Output = T>,
        deadline: Instant,
    ) -> Result<T, Busy> {
        let mut turn = pin!(turn);
        if let Some(granted) = turn.as_mut().now_or_never() {
            return Ok(granted);
        }
        let (ahead, _place) = (self.waiting.fetch_add(1, Relaxed), Place(self));
        if ahead >= self.most_waiting {
            return Err(Busy(self.name));
        }
        let (since, served_before) = (Instant::now(), self.served.load(Relaxed));
        loop {
            if let Ok(granted) = tokio::time::timeout(LOOK_EVERY, turn.as_mut()).await {
                self.served.fetch_add(1, Relaxed);
                return Ok(granted);
            }
            // Running work may be about to finish, so the estimate assumes some progress even if
            // the queue has not moved yet.
            let served = self.served.load(Relaxed).wrapping_sub(served_before);
            let still_to_go = (ahead.saturating_sub(served) + 1) as f64 / (served + 2) as f64;
            if since.elapsed().mul_f64(still_to_go)
                > deadline.saturating_duration_since(Instant::now())
            {
                return Err(Busy(self.name));
            }
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.waiting.fetch_sub(1, Relaxed);
    }
}
