//! Showing actix one request at a time.
//!
//! Given several at once, it answers one with the method of another, forgets those past its queue,
//! and spins while its buffer is full. So a pipelined request waits here until the one before it has
//! been answered.

use std::cell::RefCell;
use std::io;
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, BytesMut};
use tokio::io::ReadBuf;

use super::framing::Framing;

/// Reading continues while a request waits, to notice a client that disconnects. It pauses once
/// this many bytes are buffered.
const MAX_WAITING_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Gate(RefCell<State>);

#[derive(Default)]
struct State {
    framing: Framing,
    /// The number of complete requests given to actix, minus those that it has answered. This goes
    /// below zero if a request is refused while its body is still arriving.
    unanswered: isize,
    waiting: BytesMut,
    reader: Option<Waker>,
    /// Whether EOF has already been delayed once so that the current request can be answered.
    has_put_off_end: bool,
}

impl Gate {
    /// Lets the next request through. Call it when a response is ready.
    pub fn answered(&self) {
        let mut state = self.0.borrow_mut();
        (state.unanswered, state.has_put_off_end) = (state.unanswered - 1, false);
        if let Some(reader) = state.reader.take() {
            reader.wake();
        }
    }

    pub fn poll_read(
        &self,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
        mut read: impl FnMut(&mut Context<'_>, &mut ReadBuf<'_>) -> Poll<io::Result<()>>,
    ) -> Poll<io::Result<()>> {
        let (state, start) = (&mut *self.0.borrow_mut(), buffer.filled().len());
        if state.unanswered <= 0 && state.waiting.is_empty() {
            ready!(read(task, buffer))?;
            let end = start + state.admit(&buffer.filled()[start..]);
            state.waiting.extend_from_slice(&buffer.filled()[end..]);
            buffer.set_filled(end);
            return Poll::Ready(Ok(()));
        }
        if state.unanswered <= 0 {
            let mut waiting = std::mem::take(&mut state.waiting);
            let length = state.admit(&waiting[..waiting.len().min(buffer.remaining())]);
            buffer.put_slice(&waiting[..length]);
            waiting.advance(length);
            state.waiting = waiting;
            return Poll::Ready(Ok(()));
        }
        while state.waiting.len() < MAX_WAITING_BYTES && read(task, buffer)?.is_ready() {
            if buffer.filled().len() == start {
                if state.waiting.is_empty() || std::mem::replace(&mut state.has_put_off_end, true) {
                    return Poll::Ready(Ok(()));
                }
                task.waker().wake_by_ref();
                break;
            }
            state.waiting.extend_from_slice(&buffer.filled()[start..]);
            buffer.set_filled(start);
        }
        if !state.waiting.is_empty() {
            state.reader = Some(task.waker().clone());
        }
        Poll::Pending
    }
}

impl State {
    /// How many of `bytes` actix may have now.
    fn admit(&mut self, bytes: &[u8]) -> usize {
        let end = self.framing.end_of_request(bytes);
        self.unanswered += isize::from(end.is_some());
        end.unwrap_or(bytes.len())
    }
}
