//! Telling blocking work that nobody is waiting for it any more.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, broadcast};

use super::page;
use crate::budget::{Budget, Lingering};
use crate::error::{Cause, Error, Result};

type Reporter = broadcast::Sender<(f64, Option<f64>, String)>;

/// Set when the call is cancelled or times out. A thread cannot be stopped from outside, so
/// blocking work looks at this between its steps.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<Signal>);

#[derive(Debug, Default)]
struct Signal {
    is_set: AtomicBool,
    budget: Option<Arc<Budget>>,
    has_turn: bool,
    reporter: Option<Reporter>,
    page_size: page::Size,
    /// Takes the place of the call, from when that ends until the work does.
    lingering: OnceLock<Lingering>,
}

impl Stop {
    pub(super) fn new(
        budget: Arc<Budget>,
        has_turn: bool,
        reporter: Option<Reporter>,
        page_size: page::Size,
    ) -> Self {
        Self(Arc::new(Signal {
            budget: Some(budget),
            has_turn,
            reporter,
            page_size,
            ..Signal::default()
        }))
    }

    /// How many cores no other heavy work is using, and so may help with this work.
    pub fn idle_cores(&self) -> usize {
        self.0
            .budget
            .as_ref()
            .map_or(usize::MAX, |budget| budget.idle_cores())
    }

    /// Waits for a core, for work that has turned out to be heavy. `None` if it needs no turn.
    ///
    /// # Errors
    /// If the call ends first.
    pub fn turn(&self) -> Result<Option<OwnedSemaphorePermit>> {
        let Some(budget) = self.0.budget.as_ref().filter(|_| !self.0.has_turn) else {
            return Ok(None);
        };
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut turn = pin!(budget.place_in_line());
        loop {
            if let Poll::Ready(turn) = turn.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(Some(turn));
            }
            self.check()?;
            thread::park_timeout(Duration::from_millis(100));
        }
    }

    /// As [`Context::progress`](crate::Context::progress), from inside the work.
    pub fn progress(&self, done: f64, total: Option<f64>, message: &str) {
        if let Some(reporter) = &self.0.reporter {
            // An error means that the call has ended.
            let _ = reporter.send((done, total, message.to_owned()));
        }
    }

    /// As [`Context::page_size`](crate::Context::page_size).
    pub fn page_size(&self) -> page::Size {
        self.0.page_size
    }

    /// Whether the work should end.
    pub fn is_set(&self) -> bool {
        self.0.is_set.load(Ordering::Relaxed)
    }

    /// For use with `?`.
    ///
    /// # Errors
    /// If the work should end.
    pub fn check(&self) -> Result<()> {
        if self.is_set() {
            Err(Error(Cause::Cancelled))
        } else {
            Ok(())
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Sets its [`Stop`] when dropped, which is how a call ends early.
pub(super) struct StopOnDrop(pub Stop);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let signal = &self.0.0;
        signal.is_set.store(true, Ordering::Relaxed);
        // The work holds the other reference until it has really stopped.
        if let Some(budget) = signal
            .budget
            .as_ref()
            .filter(|_| Arc::strong_count(signal) > 1)
        {
            signal.lingering.get_or_init(|| budget.linger());
        }
    }
}
