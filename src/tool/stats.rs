//! Counts of an entry's calls, kept without a lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The upper bounds of the latency buckets, in seconds.
pub(crate) const LATENCY_BOUNDS: [f64; 12] = [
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
    f64::MAX,
];

#[derive(Default)]
pub(crate) struct Stats {
    /// Each outcome claims the next free slot. There are more slots than outcomes.
    outcomes: [(OnceLock<&'static str>, AtomicU64); 16],
    latencies: [AtomicU64; LATENCY_BOUNDS.len()],
    nanoseconds: AtomicU64,
}

impl Stats {
    pub(crate) fn record(&self, outcome: &'static str, elapsed: Duration) {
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

    pub(crate) fn outcomes(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.outcomes
            .iter()
            .map_while(|(name, count)| Some((*name.get()?, count.load(Relaxed))))
    }

    /// The calls in each of [`LATENCY_BOUNDS`], and their total time in seconds.
    pub(crate) fn latencies(&self) -> ([u64; LATENCY_BOUNDS.len()], f64) {
        let counts = self.latencies.each_ref().map(|count| count.load(Relaxed));
        (
            counts,
            Duration::from_nanos(self.nanoseconds.load(Relaxed)).as_secs_f64(),
        )
    }
}
