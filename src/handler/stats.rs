//! Counts and times of calls, kept without a lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The upper bounds of the latency buckets, in seconds.
const LATENCY_BOUNDS: [f64; 12] = [
    0.0001,
    0.001,
    0.005,
    0.025,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    10.0,
    30.0,
    f64::INFINITY,
];

/// How many calls ended in each way, and how long they took.
#[derive(Default)]
pub struct Stats {
    /// Each outcome claims the next free slot. There are more slots than outcomes.
    outcomes: [(OnceLock<&'static str>, AtomicU64); 16],
    latencies: [AtomicU64; LATENCY_BOUNDS.len()],
    nanoseconds: AtomicU64,
}

impl Stats {
    /// Counts a call. Up to 16 different outcomes are told apart.
    pub fn record(&self, outcome: &'static str, elapsed: Duration) {
        let slot = self
            .outcomes
            .iter()
            .find(|(name, _)| *name.get_or_init(|| outcome) == outcome);
        if let Some((_, count)) = slot {
            count.fetch_add(1, Relaxed);
        }
        let seconds = elapsed.as_secs_f64();
        let bucket = LATENCY_BOUNDS
            .iter()
            .take_while(|bound| **bound < seconds)
            .count();
        self.latencies[bucket].fetch_add(1, Relaxed);
        self.nanoseconds
            .fetch_add(elapsed.as_nanos() as u64, Relaxed);
    }

    /// The number of calls for each outcome.
    pub fn outcomes(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.outcomes
            .iter()
            .map_while(|(name, count)| Some((*name.get()?, count.load(Relaxed))))
    }

    /// The upper bound of each bucket in seconds, and the number of calls in that bucket alone.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        let counts = self.latencies.iter().map(|count| count.load(Relaxed));
        LATENCY_BOUNDS.into_iter().zip(counts)
    }

    /// The time that all calls took together.
    pub fn total_time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }
}
