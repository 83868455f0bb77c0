//! Logs, traces, metrics and health. The standard `OTEL_*` variables turn export on.

mod health;
pub mod logs;
pub mod metrics;
mod trace;

pub use health::Health;
pub use trace::Trace;

use anyhow::bail;
use opentelemetry::KeyValue;
use opentelemetry_otlp::{MetricExporter, Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::{BatchConfigBuilder, BatchSpanProcessor, SdkTracerProvider};

/// Sends what is still buffered when it is dropped. Make and drop it outside the async runtime.
pub struct Exporters {
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(format!("OTEL_{name}")).ok().filter(|value| !value.is_empty())
}

/// How a signal (`TRACES` or `METRICS`) is to be exported, if at all.
fn protocol(signal: &str) -> anyhow::Result<Option<Protocol>> {
    let setting = |name| {
        variable(&format!("EXPORTER_OTLP_{signal}_{name}")).or_else(|| variable(&format!("EXPORTER_OTLP_{name}")))
    };
    let is_off = variable("SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
        || variable(&format!("{signal}_EXPORTER")).is_some_and(|it| it == "none");
    match setting("PROTOCOL").as_deref() {
        _ if is_off || setting("ENDPOINT").is_none() => Ok(None),
        None | Some("http/protobuf") => Ok(Some(Protocol::HttpBinary)),
        Some("http/json") => Ok(Some(Protocol::HttpJson)),
        Some(other) => {
            bail!("OTEL_EXPORTER_OTLP_PROTOCOL: {other} is not spoken; use http/protobuf, usually on port 4318")
        }
    }
}

impl Exporters {
    pub fn start() -> anyhow::Result<Self> {
        let mut resource =
            Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        if variable("SERVICE_NAME").is_none()
            && variable("RESOURCE_ATTRIBUTES").is_none_or(|it| !it.contains("service.name="))
        {
            resource = resource.with_service_name("umpired");
        }
        let resource = resource.build();
        let mut exporters = Self { traces: None, metrics: None };
        if let Some(protocol) = protocol("TRACES")? {
            let exporter = SpanExporter::builder().with_http().with_protocol(protocol).build()?;
            // The usual 2,048 is less than one prefetch of the dispatch lane.
            let queue = variable("BSP_MAX_QUEUE_SIZE").and_then(|it| it.parse().ok()).unwrap_or(16_384);
            let batches = BatchSpanProcessor::builder(exporter)
                .with_batch_config(BatchConfigBuilder::default().with_max_queue_size(queue).build());
            let provider = SdkTracerProvider::builder().with_resource(resource.clone());
            trace::start(exporters.traces.insert(provider.with_span_processor(batches.build()).build()));
        }
        let registry = prometheus::Registry::new();
        let scraped = opentelemetry_prometheus::exporter().with_registry(registry.clone()).build()?;
        let mut provider = SdkMeterProvider::builder().with_resource(resource).with_reader(scraped);
        if let Some(protocol) = protocol("METRICS")? {
            provider =
                provider.with_periodic_exporter(MetricExporter::builder().with_http().with_protocol(protocol).build()?);
        }
        metrics::start(exporters.metrics.insert(provider.build()), registry);
        Ok(exporters)
    }
}

impl Drop for Exporters {
    fn drop(&mut self) {
        let results = [self.traces.take().map(|it| it.shutdown()), self.metrics.take().map(|it| it.shutdown())];
        for error in results.into_iter().flatten().filter_map(Result::err) {
            tracing::warn!(%error, "the last telemetry was not exported");
        }
    }
}
