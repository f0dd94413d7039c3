//! What Prometheus sees. Labels are routes and codes, never ids.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus::{
    GaugeVec, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry, TextEncoder,
    core::Collector, process_collector::ProcessCollector,
};
use standin_core::model::Task;
use standin_engine::Shop;
use standin_store::ModelInfo;

use crate::progress::Progress;

const LATENCY_BUCKETS: [f64; 14] =
    [25e-6, 1e-4, 25e-5, 5e-4, 1e-3, 25e-4, 5e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 20.0];
const SCORE_BUCKETS: [f64; 10] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0];

pub struct Metrics {
    registry: Registry,
    requests: IntCounterVec,
    latency: HistogramVec,
    errors: IntCounterVec,
    full_answers: IntCounter,
    short_answers: IntCounter,
    empty_answers: IntCounter,
    cache_hits: IntCounter,
    cache_misses: IntCounter,
    top_scores: Histogram,
    /// Rejected and accepted.
    feedback: [IntCounter; 2],
    refused_models: IntCounter,
}

/// How well a substitute query was answered.
#[derive(Clone, Copy)]
pub struct AnswerStats {
    pub is_short: bool,
    /// `None` for an empty list.
    pub top_score: Option<f32>,
    pub was_cached: bool,
}

/// One route's series, looked up once.
pub struct RouteMetrics {
    route: String,
    successes: IntCounter,
    requests: IntCounterVec,
    latency: Histogram,
}

fn register<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    metric
        .and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric))
        .expect("a well-formed metric")
}

fn counters(registry: &Registry, name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    register(registry, IntCounterVec::new(Opts::new(name, help).namespace("standin"), labels))
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new();
        registry.register(Box::new(ProcessCollector::for_self())).expect("an empty registry");
        let histogram =
            |name, help, buckets: &[f64]| HistogramOpts::new(name, help).namespace("standin").buckets(buckets.into());
        let latency = histogram("request_duration_seconds", "Time to answer a request", &LATENCY_BUCKETS);
        let top_scores = histogram("top_score", "The score of each answer's first substitute", &SCORE_BUCKETS);
        let answers = counters(&registry, "answers_total", "Substitute lists, by their length against k", &["length"]);
        let lookups =
            counters(&registry, "cache_lookups_total", "Answers, by whether their list was cached", &["result"]);
        let feedback = counters(&registry, "feedback_total", "Feedback posted to this replica", &["accepted"]);
        let refused_models = counters(&registry, "refused_models_total", "Active models that failed to load", &[]);
        let errors = counters(&registry, "errors_total", "Failed requests and batch queries", &["code"]);
        // A series that exists from the start has a rate from the start.
        ["unknown_product", "unknown_store"].into_iter().for_each(|code| errors.with_label_values(&[code]).reset());
        Self {
            requests: counters(&registry, "requests_total", "Requests answered", &["route", "status"]),
            latency: register(&registry, HistogramVec::new(latency, &["route"])),
            errors,
            full_answers: answers.with_label_values(&["full"]),
            short_answers: answers.with_label_values(&["short"]),
            empty_answers: answers.with_label_values(&["empty"]),
            cache_hits: lookups.with_label_values(&["hit"]),
            cache_misses: lookups.with_label_values(&["miss"]),
            top_scores: register(&registry, Histogram::with_opts(top_scores)),
            feedback: ["false", "true"].map(|accepted| feedback.with_label_values(&[accepted])),
            refused_models: refused_models.with_label_values::<&str>(&[]),
            registry,
        }
    }

    pub fn route(&self, route: &str) -> RouteMetrics {
        ["500", "503"].into_iter().for_each(|status| self.requests.with_label_values(&[route, status]).reset());
        let (successes, latency) =
            (self.requests.with_label_values(&[route, "200"]), self.latency.with_label_values(&[route]));
        RouteMetrics { route: route.into(), successes, requests: self.requests.clone(), latency }
    }

    pub fn count_error(&self, code: &str) {
        self.errors.with_label_values(&[code]).inc();
    }

    pub fn count_answer(&self, AnswerStats { is_short, top_score, was_cached }: AnswerStats) {
        if was_cached { &self.cache_hits } else { &self.cache_misses }.inc();
        if let Some(score) = top_score {
            self.top_scores.observe(score.into());
            if is_short { &self.short_answers } else { &self.full_answers }.inc();
        } else {
            self.empty_answers.inc();
        }
    }

    pub fn count_feedback(&self, accepted: bool) {
        self.feedback[usize::from(accepted)].inc();
    }

    pub fn count_refused_model(&self) {
        self.refused_models.inc();
    }

    pub fn render(&self, shop: &Shop, progress: &Progress) -> String {
        let state = Gauges(Registry::new());
        state.describe(shop, progress);
        let families = [self.registry.gather(), state.0.gather()].concat();
        TextEncoder::new().encode_to_string(&families).unwrap_or_default()
    }
}

impl RouteMetrics {
    pub fn observe(&self, status: StatusCode, took: Duration) {
        match status {
            StatusCode::OK => self.successes.inc(),
            _ => self.requests.with_label_values(&[self.route.as_str(), status.as_str()]).inc(),
        }
        self.latency.observe(took.as_secs_f64());
    }
}

/// The series that are read off the replica at each scrape, so that none outlives what it describes.
struct Gauges(Registry);

impl Gauges {
    fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> GaugeVec {
        register(&self.0, GaugeVec::new(Opts::new(name, help).namespace("standin"), labels))
    }

    fn gauge(&self, name: &str, help: &str, value: f64) {
        self.gauges(name, help, &[]).with_label_values::<&str>(&[]).set(value);
    }

    fn describe(&self, shop: &Shop, progress: &Progress) {
        self.gauge("database_up", "Whether the last poll reached the database", f64::from(progress.database_up));
        self.gauge("revision", "The last revision applied", progress.revision as f64);
        self.gauge("shoppers", "Shoppers with purchases", shop.shopper_count() as f64);
        if let Some(time) = progress.stock_updated_at {
            self.gauge("stock_updated_timestamp_seconds", "When the newest change of stock was true", time as f64);
        }
        if let Some(count) = shop.cold_start_count() {
            self.gauge("new_products", "Products that are newer than the substitute model", count as f64);
        }
        let serving = |model: &&ModelInfo| Task::ALL.iter().any(|&task| shop.version(task).ok() == Some(model.version));
        self.describe_serving(progress.models.iter().filter(serving));
        self.describe_last_trainings(&progress.models);
    }

    fn describe_serving<'a>(&self, models: impl Iterator<Item = &'a ModelInfo>) {
        let versions = self.gauges("model_version", "The version that is serving", &["task"]);
        let created = self.gauges("model_created_timestamp_seconds", "When it was published", &["task"]);
        let recalls =
            self.gauges("index_recall", "The share of true nearest neighbours that its index finds", &["task"]);
        let figures =
            self.gauges("model_figure", "Its held-out figures, and its baselines'", &["task", "method", "figure"]);
        for ModelInfo { task, version, created_at, report, .. } in models {
            versions.with_label_values(&[task]).set((*version).into());
            created.with_label_values(&[task]).set(created_at.timestamp() as f64);
            if let Some(recall) = report["index_recall"].as_f64() {
                recalls.with_label_values(&[task]).set(recall);
            }
            for (method, row) in report["figures"].as_object().into_iter().flatten() {
                for (figure, value) in row.as_object().into_iter().flatten() {
                    figures.with_label_values(&[task, method, figure]).set(value.as_f64().unwrap_or(f64::NAN));
                }
            }
        }
    }

    fn describe_last_trainings(&self, newest_first: &[ModelInfo]) {
        let times = self.gauges("last_training_timestamp_seconds", "When the newest version was published", &["task"]);
        let passes = self.gauges("last_training_passed", "Whether it passed its checks", &["task"]);
        for model in newest_first.iter().rev() {
            times.with_label_values(&[&model.task]).set(model.created_at.timestamp() as f64);
            passes.with_label_values(&[&model.task]).set(f64::from(model.passed_checks()));
        }
    }
}
