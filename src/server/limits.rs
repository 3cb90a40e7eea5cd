//! The limits on calls and streams, and on what one message may hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::budget::Budget;
use crate::error::{Cause, Error, Result};
use crate::protocol::string_end;
use crate::settings::ServerSettings;

/// A message is held as it came, as arguments, and often again as a result and its reply.
pub(crate) const COPIES_OF_A_MESSAGE: usize = 4;
/// About what one JSON value takes once it is parsed, however short its text.
const BYTES_OF_A_VALUE: usize = 256;
/// So a message may hold one value for this many bytes of the size limit.
const BYTES_FOR_EACH_VALUE: usize = 64;
const VALUES_ALWAYS_ALLOWED: usize = 1 << 17;
/// The values of a message this short are not worth counting.
const SHORT_MESSAGE_BYTES: usize = 2 << 10;

pub(super) struct Limits {
    pub budget: Arc<Budget>,
    pub calls: Gauge,
    pub streams: Gauge,
}

impl Limits {
    pub(super) fn new(settings: &ServerSettings, budget: Arc<Budget>) -> Self {
        Self {
            budget,
            calls: Gauge::new(settings.max_calls, "MCP_MAX_CALLS"),
            streams: Gauge::new(settings.max_streams, "MCP_MAX_STREAMS"),
        }
    }

    pub(super) fn admit_call(&self) -> Result<Share<'_>> {
        self.calls.take_beside(self.budget.lingering())
    }
}

/// The memory that serving `message` may take. The error says that it holds too many values.
pub(crate) fn weigh(message: &[u8], settings: &ServerSettings) -> Result<usize, String> {
    if message.len() <= SHORT_MESSAGE_BYTES {
        return Ok(0);
    }
    let limit = VALUES_ALWAYS_ALLOWED.max(settings.max_request_bytes / BYTES_FOR_EACH_VALUE);
    match count_values(message) {
        values if values <= limit => {
            Ok(message.len() * COPIES_OF_A_MESSAGE + values * BYTES_OF_A_VALUE)
        }
        _ => Err(format!(
            "may hold {limit} JSON values, and more with a higher MCP_MAX_REQUEST_BYTES"
        )),
    }
}

fn starts_value(byte: u8) -> bool {
    matches!(byte, b',' | b'[' | b'{')
}

/// At least the number of values inside the outermost one.
fn count_values(json: &[u8]) -> usize {
    // The quick count looks inside strings too, and is near enough for nearly every message.
    let in_block = |block: &[u8]| {
        block
            .iter()
            .map(|byte| u8::from(starts_value(*byte)))
            .sum::<u8>()
    };
    let marks: usize = json
        .chunks(128)
        .map(|block| usize::from(in_block(block)))
        .sum();
    if marks <= VALUES_ALWAYS_ALLOWED / 8 {
        return marks;
    }
    let (mut count, mut at) = (0, 0);
    while let Some(&byte) = json.get(at) {
        count += usize::from(starts_value(byte));
        at = if byte == b'"' {
            string_end(json, at)
        } else {
            at + 1
        };
    }
    count
}

/// How much of something is in use, up to a limit.
pub(crate) struct Gauge {
    level: AtomicUsize,
    limit: usize,
    /// What a refusal calls the limit.
    name: &'static str,
}

/// One unit of a [`Gauge`], given back when dropped.
pub(crate) struct Share<'a>(&'a Gauge);

impl Gauge {
    pub(crate) fn new(limit: usize, name: &'static str) -> Self {
        Self {
            level: 0.into(),
            limit,
            name,
        }
    }

    pub(crate) fn level(&self) -> usize {
        self.level.load(Relaxed)
    }

    pub(crate) fn take(&self) -> Result<Share<'_>> {
        self.take_beside(0)
    }

    /// `others` are units that are in use but counted elsewhere.
    fn take_beside(&self, others: usize) -> Result<Share<'_>> {
        let share = Share(self);
        if self.level.fetch_add(1, Relaxed) + others >= self.limit {
            return Err(Error(Cause::Overloaded(self.name)));
        }
        Ok(share)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.0.level.fetch_sub(1, Relaxed);
    }
}
