//! One set of metrics, for OTLP and for Prometheus. Every label is one of our own few words.

use crate::event::Record;
use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Histogram, MeterProvider};
use opentelemetry_sdk::metrics::SdkMeterProvider;
use std::sync::OnceLock;
use std::time::Duration;

const SECONDS: [f64; 15] =
    [0.0005, 0.002, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0, 1200.0, 3600.0];

static METRICS: OnceLock<Metrics> = OnceLock::new();

struct Metrics {
    registry: prometheus::Registry,
    verdicts: Counter<u64>,
    findings: Counter<u64>,
    retries: Counter<u64>,
    judge_tokens: Counter<u64>,
    verification: Histogram<f64>,
    processing: Histogram<f64>,
    queue_wait: Histogram<f64>,
}

pub(super) fn start(provider: &SdkMeterProvider, registry: prometheus::Registry) {
    let meter = provider.meter("umpired");
    let counter = |name, about| meter.u64_counter(name).with_description(about).build();
    let seconds = |name, about| {
        meter.f64_histogram(name).with_unit("s").with_description(about).with_boundaries(SECONDS.into()).build()
    };
    let _ = METRICS.set(Metrics {
        registry,
        verdicts: counter("umpired.verdicts", "Verdicts recorded; a repeat is not counted again"),
        findings: counter("umpired.findings", "Recorded verdicts with a finding of the rule"),
        retries: counter("umpired.retries", "Work done again, by cause"),
        judge_tokens: counter("umpired.judge.tokens", "Tokens that the judge was sent and gave"),
        verification: seconds("umpired.verification.duration", "From reading an event to its verdict"),
        processing: seconds("messaging.process.duration", "From delivery to the broker's confirmation of the verdict"),
        queue_wait: seconds("umpired.queue.wait", "From the time that an event states to its delivery"),
    });
}

fn with(record: impl FnOnce(&Metrics)) {
    METRICS.get().map(record);
}

pub fn recorded(record: &Record) {
    with(|metrics| {
        let signature = &record.signature;
        let verifier = KeyValue::new("verifier", signature.verifier().to_owned());
        metrics.verdicts.add(1, &[KeyValue::new("outcome", signature.outcome().name()), verifier]);
        signature.rules().for_each(|rule| metrics.findings.add(1, &[KeyValue::new("rule", rule.to_owned())]));
    });
}

pub fn verified(verifier: &'static str, duration: Duration, judge_tokens: Option<u64>) {
    with(|metrics| {
        let labels = [KeyValue::new("verifier", verifier)];
        metrics.verification.record(duration.as_secs_f64(), &labels);
        judge_tokens.into_iter().for_each(|tokens| metrics.judge_tokens.add(tokens, &labels));
    });
}

pub fn processed(lane: &'static str, duration: Duration) {
    with(|metrics| metrics.processing.record(duration.as_secs_f64(), &[KeyValue::new("lane", lane)]));
}

pub fn waited(lane: &'static str, duration: Duration) {
    with(|metrics| metrics.queue_wait.record(duration.as_secs_f64(), &[KeyValue::new("lane", lane)]));
}

/// `redelivery`, `delay`, `store`, `broker` or `dead`.
pub fn retried(cause: &'static str) {
    with(|metrics| metrics.retries.add(1, &[KeyValue::new("cause", cause)]));
}

pub fn for_prometheus() -> String {
    let families = METRICS.get().map(|metrics| metrics.registry.gather()).unwrap_or_default();
    prometheus::TextEncoder::new().encode_to_string(&families).unwrap_or_default()
}
