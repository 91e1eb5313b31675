//! The figures that `/metrics` shows. Every label comes from a fixed set, never from a request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::RwLock;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// The upper bounds of the latency buckets, in microseconds.
const BUCKETS: [u64; 12] =
    [25, 100, 250, 1_000, 2_500, 5_000, 10_000, 25_000, 100_000, 250_000, 1_000_000, 5_000_000];

pub struct Metrics {
    registry: Registry,
    routes: Arc<Routes>,
    pub visits: Arc<RouteStats>,
    pub memory_hits: Counter,
    pub redis_hits: Counter,
    pub standby_hits: Counter,
    pub database_hits: Counter,
    pub filter_refusals: Counter,
    pub log_polls: Counter,
    pub log_resets: Counter,
    pub log_lag: Gauge<f64, AtomicU64>,
    pub redis_failures: Counter,
    pub links_created: Counter,
    pub clicks_recorded: Counter,
    pub clicks_dropped: Counter,
    /// Bytes of packed clicks that wait for the database.
    pub clicks_queued: Gauge,
}

/// Requests to one route. Plain atomics, because the library's histogram takes a lock on each visit.
#[derive(Debug, Default)]
pub struct RouteStats {
    by_class: [AtomicU64; 5],
    by_bucket: [AtomicU64; BUCKETS.len() + 1],
    nanoseconds: AtomicU64,
}

#[derive(Debug, Default)]
struct Routes(RwLock<indexmap::IndexMap<String, Arc<RouteStats>>>);

impl RouteStats {
    pub fn observe(&self, status: u16, took: Duration) {
        let nanoseconds = took.as_nanos() as u64;
        let bucket = BUCKETS.iter().take_while(|&&bound| nanoseconds > bound * 1000).count();
        self.by_class[usize::from(status / 100).clamp(1, 5) - 1].fetch_add(1, Relaxed);
        self.by_bucket[bucket].fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(nanoseconds, Relaxed);
    }
}

impl Routes {
    fn named(&self, name: &str) -> Arc<RouteStats> {
        let known = self.0.read().get(name).cloned();
        known.unwrap_or_else(|| self.0.write().entry(name.to_owned()).or_default().clone())
    }
}

impl Collector for Routes {
    fn encode(&self, mut encoder: DescriptorEncoder) -> std::fmt::Result {
        let routes = self.0.read();
        let help = "Requests answered, by route and class of status";
        let mut requests = encoder.encode_descriptor("http_requests", help, None, MetricType::Counter)?;
        for (route, stats) in routes.iter() {
            for (class, count) in ["1xx", "2xx", "3xx", "4xx", "5xx"].into_iter().zip(&stats.by_class).skip(1)
            {
                requests
                    .encode_family(&[("route", route.as_str()), ("status", class)])?
                    .encode_counter::<NoLabelSet, _, u64>(&count.load(Relaxed), None)?;
            }
        }
        let (name, help) = ("http_request_duration_seconds", "Time to the response's head, by route");
        let mut durations = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for (route, stats) in routes.iter() {
            let bounds = BUCKETS.iter().map(|&bound| bound as f64 / 1e6).chain([f64::INFINITY]);
            let buckets: Vec<(f64, u64)> =
                bounds.zip(stats.by_bucket.iter().map(|n| n.load(Relaxed))).collect();
            let (sum, count) =
                (stats.nanoseconds.load(Relaxed) as f64 / 1e9, buckets.iter().map(|b| b.1).sum());
            durations
                .encode_family(&[("route", route.as_str())])?
                .encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
        }
        Ok(())
    }
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: prometheus_client::registry::Metric + Default + Clone>(
            to: &mut Registry,
            name: &str,
            help: &str,
        ) -> M {
            let metric = M::default();
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("linklet");
        let routes = Arc::<Routes>::default();
        registry.register_collector(Box::new(routes.clone()));
        let to = &mut registry;
        let lookups: Family<[(&str, &str); 1], Counter> =
            add(to, "lookups", "Look-ups, by the tier that answered");
        let tier = |name| lookups.get_or_create_owned(&[("tier", name)]);
        Self {
            visits: routes.named("visit"),
            routes,
            memory_hits: tier("memory"),
            redis_hits: tier("redis"),
            standby_hits: tier("standby"),
            database_hits: tier("database"),
            filter_refusals: add(to, "filter_refusals", "Look-ups that the Bloom filter answered"),
            log_polls: add(to, "log_polls", "Reads of the change log"),
            log_resets: add(to, "log_resets", "Times this node dropped all it knew and reloaded"),
            log_lag: add(to, "log_lag_seconds", "Time since this node last read the change log to its end"),
            redis_failures: add(to, "redis_failures", "Calls to Redis that failed or timed out"),
            links_created: add(to, "links_created", "Links created"),
            clicks_recorded: add(to, "clicks_recorded", "Visits written to the database"),
            clicks_dropped: add(to, "clicks_dropped", "Visits dropped because the queue was full"),
            clicks_queued: add(to, "clicks_queued_bytes", "Packed visits that wait for the database"),
            registry,
        }
    }
}

impl Metrics {
    /// `pattern` is a route as registered, such as `/api/v1/links/{id}`.
    pub fn route(&self, pattern: &str) -> Arc<RouteStats> {
        self.routes.named(pattern)
    }

    /// The OpenMetrics text.
    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a string takes any text");
        text
    }
}
