//! The `/metrics` page. Every label comes from the catalog or a fixed set, never from a caller.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::extend::Stats;
use crate::{Caller, Entry, Server};

/// The requests to other services, by the service's name. It is in the server's shared state.
#[derive(Default, Clone)]
pub struct Upstreams(Arc<RwLock<BTreeMap<String, Arc<Stats>>>>);

impl Upstreams {
    /// Where to count the requests to one service.
    pub fn stats(&self, name: &str) -> Arc<Stats> {
        let known = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(name)
            .cloned();
        known.unwrap_or_else(|| {
            let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
            all.entry(name.to_owned()).or_default().clone()
        })
    }
}

/// OpenMetrics text, leaving out what `caller` may not see.
pub(crate) fn page(server: &Server, caller: &Caller) -> String {
    let (load, mut registry) = (server.load(), Registry::with_prefix("toolrack"));
    for (name, help, level) in [
        ("calls_in_flight", "Calls that are running", load.calls),
        (
            "held_bytes",
            "Memory that is held for callers",
            load.held_bytes,
        ),
        (
            "streams_open",
            "Lasting streams that are open",
            load.streams,
        ),
    ] {
        registry.register(name, help, ConstGauge::new(level as i64));
    }
    let (visible, hidden): (Vec<_>, Vec<_>) = (server.catalog().entries().into_iter())
        .partition(|entry| caller.has_scopes(entry.scopes()));
    // These name APIs, and an API may be one whose tools the caller is not shown.
    let upstreams = match server.state().get::<Upstreams>() {
        Ok(upstreams) if hidden.is_empty() => upstreams.clone(),
        _ => Upstreams::default(),
    };
    registry.register_collector(Box::new(Calls { visible, upstreams }));
    let mut page = String::new();
    text::encode(&mut page, &registry).expect("writing to a string cannot fail");
    page
}

/// Calls are counted in their entries, since a shared registry would put a lock on the call path.
struct Calls {
    visible: Vec<Arc<Entry>>,
    upstreams: Upstreams,
}

impl Collector for Calls {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let upstreams = self
            .upstreams
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        let breaks_label = |c: char| c.is_control() || matches!(c, '"' | '\\');
        let upstreams: Vec<_> = (upstreams.iter())
            .map(|(name, stats)| (("api", name.replace(breaks_label, "_")), &**stats))
            .collect();
        let names = ["upstream_calls", "upstream_duration_seconds", "status"];
        encode_stats(&mut encoder, names, "Requests to wrapped APIs.", &upstreams)?;
        let called: Vec<_> = (self.visible.iter())
            .filter_map(|it| Some(((it.kind().name(), it.name().to_owned()), it.stats()?)))
            .collect();
        let names = ["calls", "call_duration_seconds", "outcome"];
        encode_stats(&mut encoder, names, "Calls that have ended.", &called)
    }
}

fn encode_stats(
    encoder: &mut DescriptorEncoder<'_>,
    [counter, histogram, outcome_label]: [&str; 3],
    help: &str,
    series: &[((&str, String), &Stats)],
) -> fmt::Result {
    let mut counts = encoder.encode_descriptor(counter, help, None, MetricType::Counter)?;
    for ((label, name), stats) in series {
        for (outcome, count) in stats.outcomes() {
            let labels = [(*label, name.as_str()), (outcome_label, outcome)];
            (counts.encode_family(&labels)?).encode_counter::<NoLabelSet, _, u64>(&count, None)?;
        }
    }
    let mut times =
        encoder.encode_descriptor(histogram, "Their time.", None, MetricType::Histogram)?;
    for ((label, name), stats) in series {
        let buckets: Vec<_> = stats.buckets().collect();
        let (seconds, count) = (
            stats.total_time().as_secs_f64(),
            buckets.iter().map(|it| it.1).sum(),
        );
        (times.encode_family(&[(*label, name.as_str())])?)
            .encode_histogram::<NoLabelSet>(seconds, count, &buckets, None)?;
    }
    Ok(())
}

impl fmt::Debug for Calls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Calls").finish_non_exhaustive()
    }
}
