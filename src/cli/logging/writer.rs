//! Hands log lines to stderr from a thread of their own, so that a call never waits for a write
//! and a busy server makes one system call for many lines.

use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

/// If nobody reads stderr, lines past this are dropped and counted.
const MAX_WAITING_BYTES: usize = 4 << 20;
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(10);
const MAX_WAIT_AT_EXIT: Duration = Duration::from_millis(500);

struct Waiting {
    lines: Vec<u8>,
    dropped: usize,
    is_writing: bool,
}

static WAITING: Mutex<Waiting> = Mutex::new(Waiting {
    lines: Vec::new(),
    dropped: 0,
    is_writing: false,
});
static WRITER: LazyLock<Thread> = LazyLock::new(|| thread::spawn(write_forever).thread().clone());

fn waiting() -> MutexGuard<'static, Waiting> {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn write(line: &[u8]) {
    let mut waiting = waiting();
    if waiting.lines.len() > MAX_WAITING_BYTES {
        waiting.dropped += 1;
        return;
    }
    if waiting.lines.is_empty() {
        WRITER.unpark();
    }
    waiting.lines.extend_from_slice(line);
}

fn write_forever() {
    let mut lines = Vec::new();
    loop {
        let dropped = {
            let mut waiting = waiting();
            std::mem::swap(&mut waiting.lines, &mut lines);
            waiting.is_writing = true;
            std::mem::take(&mut waiting.dropped)
        };
        // There is nowhere left to report a failure to write the log.
        let _ = std::io::stderr().write_all(&lines);
        lines.clear();
        waiting().is_writing = false;
        if dropped > 0 {
            tracing::warn!(
                dropped,
                "stderr was not read fast enough, so log lines were dropped"
            );
        }
        thread::sleep(PAUSE_BETWEEN_WRITES);
        thread::park();
    }
}

/// Waits until the lines so far are out, but not for ever: stderr may be a pipe that nobody reads.
pub(crate) fn flush() {
    let is_pending =
        |waiting: MutexGuard<'_, Waiting>| waiting.is_writing || !waiting.lines.is_empty();
    let started = std::time::Instant::now();
    while is_pending(waiting()) && started.elapsed() < MAX_WAIT_AT_EXIT {
        thread::sleep(Duration::from_micros(200));
    }
}
