//! Telling blocking work that nobody is waiting for it any more.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::error::{Cause, Error, Result};
use crate::budget::{Budget, Lingering};

/// Set when the call is cancelled or times out. A thread cannot be stopped from outside, so
/// blocking work looks at this between its steps.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<Signal>);

#[derive(Debug, Default)]
struct Signal {
    is_set: AtomicBool,
    budget: Option<Arc<Budget>>,
    /// Takes the place of the call, from when that ends until the work does.
    lingering: OnceLock<Lingering>,
}

impl Stop {
    pub(super) fn new(budget: Arc<Budget>) -> Self {
        Self(Arc::new(Signal {
            budget: Some(budget),
            ..Signal::default()
        }))
    }

    /// How many cores no other heavy work is using, and so may help with this work.
    pub(crate) fn idle_cores(&self) -> usize {
        self.0
            .budget
            .as_ref()
            .map_or(usize::MAX, |budget| budget.idle_cores())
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
