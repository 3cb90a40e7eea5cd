//! Overload is refused at once, never queued.

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::config::Settings;
use crate::tool::Origin;
use crate::tool::error::{Cause, Error, Result};

/// The rate limiter forgets idle callers once in this many calls.
const CALLS_BETWEEN_SWEEPS: usize = 4096;

pub(super) struct Limits {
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
            calls: Gauge::new(settings.max_calls.get(), "MCP_MAX_CALLS"),
            streams: Gauge::new(settings.max_streams.get(), "MCP_MAX_STREAMS"),
            rate: (settings.rate_limit)
                .map(|rate| (RateLimiter::keyed(Quota::per_minute(rate)), 0.into())),
        }
    }

    pub(super) fn admit_call(&self, origin: &Origin) -> Result<Share<&Gauge>> {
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
        self.calls.take(1)
    }
}

/// How much of something is in use, up to a limit.
pub(crate) struct Gauge {
    level: AtomicUsize,
    limit: usize,
    /// What a refusal calls the limit.
    name: &'static str,
}

/// A part of a [`Gauge`], given back when dropped.
pub(crate) struct Share<G: Deref<Target = Gauge>> {
    gauge: G,
    amount: usize,
}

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

    pub(crate) fn take(&self, amount: usize) -> Result<Share<&Self>> {
        let mut share = Share::empty(self);
        share.grow(amount).map(|()| share)
    }

    pub(crate) fn empty_share(self: &Arc<Self>) -> Share<Arc<Self>> {
        Share::empty(self.clone())
    }
}

impl<G: Deref<Target = Gauge>> Share<G> {
    fn empty(gauge: G) -> Self {
        Self { gauge, amount: 0 }
    }

    pub(crate) fn grow(&mut self, amount: usize) -> Result<()> {
        self.amount += amount;
        if self.gauge.level.fetch_add(amount, Relaxed) + amount > self.gauge.limit {
            return Err(Error(Cause::Overloaded(self.gauge.name)));
        }
        Ok(())
    }
}

impl<G: Deref<Target = Gauge>> Drop for Share<G> {
    fn drop(&mut self) {
        self.gauge.level.fetch_sub(self.amount, Relaxed);
    }
}
