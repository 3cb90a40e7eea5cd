//! What `/metrics` shows. Every label comes from the catalog or a fixed set, never from a caller.

use std::fmt;
use std::time::Duration;

use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::Core;
use crate::tool::{Caller, Entry, LATENCY_BOUNDS, Stats};

pub(super) struct Metrics {
    upstream_calls: Family<[(&'static str, String); 2], Counter>,
    upstream_seconds: Family<[(&'static str, String); 1], Histogram>,
}

fn finite_bounds() -> impl Iterator<Item = f64> {
    LATENCY_BOUNDS.into_iter().filter(|bound| *bound < f64::MAX)
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram = || Histogram::new(finite_bounds());
        Self {
            upstream_calls: Family::default(),
            upstream_seconds: Family::new_with_constructor(histogram),
        }
    }
}

impl Metrics {
    pub(super) fn record_upstream(&self, api: &str, status: Option<u16>, elapsed: Duration) {
        let api = (
            "api",
            api.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_"),
        );
        let status =
            status.map_or_else(|| "none".to_owned(), |status| format!("{}xx", status / 100));
        self.upstream_calls
            .get_or_create(&[api.clone(), ("status", status)])
            .inc();
        self.upstream_seconds
            .get_or_create(&[api])
            .observe(elapsed.as_secs_f64());
    }
}

impl Core {
    /// OpenMetrics text, leaving out what `caller` may not see.
    pub(crate) fn metrics_text(&self, caller: &Caller) -> String {
        let gauge = |level: usize| ConstGauge::new(level as i64);
        let Metrics {
            upstream_calls,
            upstream_seconds,
        } = &self.metrics;
        let snapshot = self.catalog.snapshot();
        let visible: Vec<_> = (snapshot.entries())
            .filter(|entry| caller.has_scopes(&entry.scopes))
            .cloned()
            .collect();

        let mut registry = Registry::with_prefix("toolrack");
        registry.register(
            "calls_in_flight",
            "Calls that are running",
            gauge(self.limits.calls.level() + self.budget().lingering()),
        );
        registry.register(
            "held_bytes",
            "Memory that is held for callers",
            gauge(self.budget().held_bytes()),
        );
        registry.register(
            "streams_open",
            "Lasting streams that are open",
            gauge(self.limits.streams.level()),
        );
        // These name APIs, and an API may be one whose tools the caller is not shown.
        if visible.len() == snapshot.entries().count() {
            let (calls, seconds) = (upstream_calls.clone(), upstream_seconds.clone());
            registry.register("upstream_calls", "Requests to wrapped APIs", calls);
            registry.register("upstream_duration_seconds", "Their time", seconds);
        }
        registry.register_collector(Box::new(Calls(visible)));
        let mut page = String::new();
        text::encode(&mut page, &registry).expect("writing to a string cannot fail");
        page
    }
}

/// Calls are counted in their entries, since a shared registry would put a lock on the call path.
struct Calls(Vec<std::sync::Arc<Entry>>);

impl Calls {
    fn called(&self) -> impl Iterator<Item = ((&str, &str), &Stats)> {
        self.0
            .iter()
            .filter_map(|it| Some(((it.kind.name(), it.name.as_str()), &**it.stats.get()?)))
    }
}

impl prometheus_client::collector::Collector for Calls {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let mut calls = encoder.encode_descriptor(
            "calls",
            "Calls that have ended.",
            None,
            MetricType::Counter,
        )?;
        for (name, stats) in self.called() {
            for (outcome, count) in stats.outcomes() {
                let labels = [name, ("outcome", outcome)];
                calls
                    .encode_family(&labels)?
                    .encode_counter::<NoLabelSet, _, u64>(&count, None)?;
            }
        }
        let mut times = encoder.encode_descriptor(
            "call_duration_seconds",
            "Their time.",
            None,
            MetricType::Histogram,
        )?;
        for (name, stats) in self.called() {
            let (counts, seconds) = stats.latencies();
            // Prometheus computes no quantile unless the last bucket is `+Inf`.
            let buckets: Vec<_> = finite_bounds().chain([f64::INFINITY]).zip(counts).collect();
            (times.encode_family(&[name])?).encode_histogram::<NoLabelSet>(
                seconds,
                counts.iter().sum(),
                &buckets,
                None,
            )?;
        }
        Ok(())
    }
}

impl fmt::Debug for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Calls").finish_non_exhaustive()
    }
}
