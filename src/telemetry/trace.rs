//! Spans. With no exporter they cost nothing, and the producer's trace context passes through unchanged.

use crate::event::Record;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub(super) fn start(provider: &SdkTracerProvider) {
    let _ = TRACER.set(provider.tracer("umpired"));
}

/// A span, which ends when its last clone is dropped.
#[derive(Clone, Default)]
pub struct Trace(Option<Context>);

struct Carrier<'a>(&'a BTreeMap<String, String>);

impl Extractor for Carrier<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }
}

impl Trace {
    /// Continues the producer's trace, for an event from this queue.
    pub fn consuming(queue: &str, attributes: &BTreeMap<String, String>) -> Self {
        Self::continuing(attributes, SpanKind::Consumer, || {
            let facts = vec![
                KeyValue::new("messaging.system", "rabbitmq"),
                KeyValue::new("messaging.operation.type", "process"),
                KeyValue::new("messaging.destination.name", queue.to_owned()),
                KeyValue::new("messaging.message.id", attributes.get("id").cloned().unwrap_or_default()),
            ];
            (format!("process {queue}").into(), facts)
        })
    }

    /// Continues the caller's trace, for an event sent over HTTP.
    pub fn serving(route: &'static str, attributes: &BTreeMap<String, String>) -> Self {
        Self::continuing(attributes, SpanKind::Server, || (route.into(), vec![]))
    }

    fn continuing(
        attributes: &BTreeMap<String, String>,
        kind: SpanKind,
        describe: impl FnOnce() -> (Cow<'static, str>, Vec<KeyValue>),
    ) -> Self {
        Self(TRACER.get().map(|tracer| {
            let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &Carrier(attributes));
            let (name, facts) = describe();
            parent.with_span(
                tracer.span_builder(name).with_kind(kind).with_attributes(facts).start_with_context(tracer, &parent),
            )
        }))
    }

    pub fn child(&self, name: &'static str) -> Self {
        self.child_of_kind(name, SpanKind::Internal)
    }

    /// A child that sends the verdict event.
    pub fn publishing(&self) -> Self {
        self.child_of_kind("publish verdict", SpanKind::Producer)
    }

    fn child_of_kind(&self, name: &'static str, kind: SpanKind) -> Self {
        let start = |(tracer, parent): (&SdkTracer, &Context)| {
            parent.with_span(tracer.span_builder(name).with_kind(kind).start_with_context(tracer, parent))
        };
        Self(TRACER.get().zip(self.0.as_ref()).map(start))
    }

    /// Traces leave the system, so give it our own words, never an agent's.
    pub fn with(self, key: &'static str, value: impl Into<opentelemetry::Value>) -> Self {
        if let Some(context) = &self.0 {
            context.span().set_attribute(KeyValue::new(key, value));
        }
        self
    }

    pub fn verdict(&self, record: &Record) {
        let Some(span) = self.0.as_ref().map(Context::span).filter(|span| span.is_recording()) else { return };
        let (signature, passes) = (&record.signature, record.signature.outcome() == crate::event::Outcome::Pass);
        span.set_attribute(KeyValue::new("umpired.record.id", record.id.clone()));
        let result = vec![
            KeyValue::new("gen_ai.evaluation.name", signature.verifier().to_owned()),
            KeyValue::new("gen_ai.evaluation.score.label", signature.outcome().name()),
            KeyValue::new("gen_ai.evaluation.score.value", f64::from(u8::from(passes))),
            KeyValue::new("gen_ai.evaluation.explanation", signature.rules().collect::<Vec<_>>().join(" ")),
        ];
        span.add_event("gen_ai.evaluation.result", result);
    }

    pub fn failed(&self, cause: &'static str) {
        self.0.iter().for_each(|context| context.span().set_status(Status::error(cause)));
    }

    pub fn traceparent(&self) -> Option<String> {
        let span = self.0.as_ref()?.span();
        let ids = span.span_context();
        Some(format!("00-{}-{}-{:02x}", ids.trace_id(), ids.span_id(), ids.trace_flags()))
    }
}
