//! The limits on calls, streams and their rate, and on what one message may hold.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::budget::Budget;
use crate::config::Settings;
use crate::protocol::string_end;
use crate::tool::Origin;
use crate::tool::error::{Cause, Error, Result};

/// The rate limiter forgets idle callers once in this many calls.
const CALLS_BETWEEN_SWEEPS: usize = 4096;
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
    rate: Option<(DefaultKeyedRateLimiter<RateKey>, AtomicUsize)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum RateKey {
    Subject(String),
    Address(Option<IpAddr>),
}

impl Limits {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            budget: Budget::new(settings.memory_budget()),
            calls: Gauge::new(settings.max_calls.get(), "MCP_MAX_CALLS"),
            streams: Gauge::new(settings.max_streams.get(), "MCP_MAX_STREAMS"),
            rate: (settings.rate_limit)
                .map(|rate| (RateLimiter::keyed(Quota::per_minute(rate)), 0.into())),
        }
    }

    pub(super) fn admit_call(&self, origin: &Origin) -> Result<Share<'_>> {
        if let Some((limiter, calls)) = &self.rate {
            if calls.fetch_add(1, Relaxed) % CALLS_BETWEEN_SWEEPS == 0 {
                limiter.retain_recent();
                limiter.shrink_to_fit();
            }
            let subject = origin
                .caller
                .subject()
                .map(|subject| RateKey::Subject(subject.into()));
            if let Err(wait) =
                limiter.check_key(&subject.unwrap_or(RateKey::Address(origin.address)))
            {
                let seconds = wait.wait_time_from(limiter.clock().now()).as_secs() + 1;
                return Err(Error(Cause::RateLimited(seconds)));
            }
        }
        self.calls.take_beside(self.budget.lingering())
    }
}

/// The memory that serving `message` may take. The error says that it holds too many values.
pub(crate) fn weigh(message: &[u8], settings: &Settings) -> Result<usize, String> {
    if message.len() <= SHORT_MESSAGE_BYTES {
        return Ok(0);
    }
    let limit = VALUES_ALWAYS_ALLOWED.max(settings.max_request_bytes.get() / BYTES_FOR_EACH_VALUE);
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
