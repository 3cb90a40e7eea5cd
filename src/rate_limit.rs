//! A limit on each caller's calls a minute.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use governor::clock::Clock;
use governor::{Quota, RateLimiter};

use crate::{Context, Error, Result, StartError};

/// The limiter forgets idle callers once in this many calls.
const CALLS_BETWEEN_SWEEPS: usize = 4096;

/// How often one caller may call.
#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "rate-limit-settings")]
#[command(next_help_heading = "Server", about = None, long_about = None)]
#[non_exhaustive]
pub struct Settings {
    /// Calls a minute for each OAuth subject, or else for each address [default: no limit]
    #[arg(long = "rate-limit", env = "MCP_RATE_LIMIT", value_name = "COUNT")]
    pub calls_a_minute: Option<u32>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Subject(String),
    Address(Option<IpAddr>),
}

/// Runs before a call's arguments are read, so that bad calls count too.
pub(crate) fn gate(
    calls_a_minute: u32,
) -> Result<impl Fn(&Context) -> Result<()> + Send + Sync, StartError> {
    let rate = NonZeroU32::new(calls_a_minute).ok_or_else(|| {
        StartError::new("MCP_RATE_LIMIT must be at least 1; unset it for no limit")
    })?;
    let (limiter, calls) = (
        RateLimiter::keyed(Quota::per_minute(rate)),
        AtomicUsize::new(0),
    );
    Ok(move |context: &Context| {
        if calls
            .fetch_add(1, Relaxed)
            .is_multiple_of(CALLS_BETWEEN_SWEEPS)
        {
            limiter.retain_recent();
            limiter.shrink_to_fit();
        }
        let key = match context.caller().subject() {
            Some(subject) => Key::Subject(subject.into()),
            None => Key::Address(context.address()),
        };
        if let Err(wait) = limiter.check_key(&key) {
            let seconds = wait.wait_time_from(limiter.clock().now()).as_secs() + 1;
            return Err(Error::rate_limited(seconds));
        }
        Ok(())
    })
}
