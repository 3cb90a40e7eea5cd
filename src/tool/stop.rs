//! Telling blocking work that nobody is waiting for it any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::{Cause, Error, Result};

/// Set when the call is cancelled or times out. A thread cannot be stopped from outside, so
/// blocking work looks at this between its steps.
#[derive(Debug, Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Whether the work should end.
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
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
        self.0.0.store(true, Ordering::Relaxed);
    }
}
