//! OpenTelemetry traces, one span a request, set up by the standard `OTEL_*` variables.

use std::time::Duration;

use hyper::header::HeaderValue;
use hyper::{HeaderMap, Request, StatusCode};
use opentelemetry::KeyValue;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{Span as _, SpanKind, Status, Tracer, TracerProvider};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

#[derive(Clone)]
pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

pub struct Span {
    span: opentelemetry_sdk::trace::Span,
    method: &'static str,
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(hyper::header::HeaderName::as_str).collect()
    }
}

impl Traces {
    /// `None` unless an endpoint is set: nothing is sent anywhere by default. Call it outside the runtime.
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        let var = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let says = |name: &str, value: &str| var(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
        let endpoint =
            var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| var("OTEL_EXPORTER_OTLP_ENDPOINT"));
        if endpoint.is_none() || says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none") {
            return Ok(None);
        }
        let protocol =
            var("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL").or_else(|| var("OTEL_EXPORTER_OTLP_PROTOCOL"));
        let protocol = match protocol.as_deref() {
            None | Some("http/protobuf") => opentelemetry_otlp::Protocol::HttpBinary,
            Some("http/json") => opentelemetry_otlp::Protocol::HttpJson,
            Some(other) => {
                anyhow::bail!("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json, not {other:?}")
            }
        };
        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http();
        let exporter = opentelemetry_otlp::WithExportConfig::with_protocol(exporter, protocol).build();
        let exporter = exporter
            .map_err(|error| anyhow::anyhow!("OTEL_EXPORTER_OTLP_ENDPOINT must be a usable URL: {error}"))?;
        let named = var("OTEL_SERVICE_NAME").is_some()
            || var("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
        let resource =
            if named { Resource::builder() } else { Resource::builder().with_service_name("linklet") };
        let provider = SdkTracerProvider::builder()
            .with_resource(resource.build())
            .with_batch_exporter(exporter)
            .build();
        Ok(Some(Self { tracer: provider.tracer("linklet"), provider }))
    }

    /// Sends the spans that are still queued.
    pub fn shut_down(&self) {
        if let Err(error) = self.provider.shutdown_with_timeout(Duration::from_millis(500)) {
            tracing::warn!(%error, "the last traces were not sent");
        }
    }

    pub(super) fn start<B>(&self, request: &Request<B>) -> Span {
        const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        let method = METHODS.into_iter().find(|&known| request.method() == known).unwrap_or("_OTHER");
        let parent = TraceContextPropagator::new().extract(&Headers(request.headers()));
        let span = self
            .tracer
            .span_builder(method)
            .with_kind(SpanKind::Server)
            .start_with_context(&self.tracer, &parent);
        Span { span, method }
    }
}

impl Span {
    /// Like the log, a span has the route's pattern but no path, query or address.
    pub(super) fn end(mut self, route: &str, status: StatusCode, request_id: &HeaderValue) {
        self.span.update_name(format!("{} {route}", self.method));
        self.span.set_attributes([
            KeyValue::new("http.request.method", self.method),
            KeyValue::new("http.route", route.to_owned()),
            KeyValue::new("http.response.status_code", i64::from(status.as_u16())),
            KeyValue::new("linklet.request_id", request_id.to_str().unwrap_or_default().to_owned()),
        ]);
        if status.is_server_error() {
            self.span.set_status(Status::error(""));
        }
        self.span.end();
    }
}
