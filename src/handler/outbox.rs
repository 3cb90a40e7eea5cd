//! Messages that a request sends before its response.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

/// Past this, the oldest progress and log messages give way to newer ones.
const MAX_QUEUED_BYTES: usize = 1 << 20;

/// Filled while the request's future is polled, and emptied by whoever polls it, so it needs
/// neither a channel nor a waker.
#[derive(Default)]
pub(crate) struct Outbox {
    queue: RefCell<VecDeque<Vec<u8>>>,
    bytes: Cell<usize>,
    /// In the handshake revisions a lost connection does not cancel a running handler.
    pub outlives_connection: Cell<bool>,
    pub was_cancelled: Cell<bool>,
}

impl Outbox {
    pub(crate) fn push(&self, message: Vec<u8>) {
        self.bytes.set(self.bytes.get() + message.len());
        self.queue.borrow_mut().push_back(message);
    }

    /// Queues a message that nothing waits on, making room if the reader has fallen behind.
    pub(crate) fn push_news(&self, message: Vec<u8>) {
        while self.bytes.get() > MAX_QUEUED_BYTES {
            self.pop();
        }
        self.push(message);
    }

    pub(crate) fn pop(&self) -> Option<Vec<u8>> {
        let message = self.queue.borrow_mut().pop_front()?;
        self.bytes.set(self.bytes.get() - message.len());
        Some(message)
    }
}
