use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use rustix::process::Signal;

use crate::support::*;

/// An OTLP endpoint that keeps each body that it is sent.
async fn collector() -> (String, Arc<Mutex<Vec<Vec<u8>>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, bodies) =
        (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
    let kept = bodies.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let kept = kept.clone();
            let service =
                hyper::service::service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
                    let kept = kept.clone();
                    async move {
                        assert_eq!(request.uri().path(), "/v1/traces");
                        let body = request.collect().await?.to_bytes();
                        kept.lock().unwrap().push(body.to_vec());
                        Ok::<_, hyper::Error>(hyper::Response::new(String::new()))
                    }
                });
            tokio::spawn(
                hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service),
            );
        }
    });
    (url, bodies)
}

#[tokio::test]
async fn each_request_is_a_span_that_joins_the_callers_trace() {
    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    for (protocol, trace) in [("", hex::decode(TRACE).unwrap()), ("http/json", TRACE.into())] {
        let (url, bodies) = collector().await;
        let settings = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", url.as_str()),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_BSP_SCHEDULE_DELAY", "50"),
        ];
        let mut app = App::with(&settings).await;
        app.link_to("private", "https://example.com/").await;
        app.visit("private")
            .header("traceparent", format!("00-{TRACE}-00f067aa0ba902b7-01"))
            .await
            .location();
        let was_sent =
            |wanted: &[u8]| bodies.lock().unwrap().concat().windows(wanted.len()).any(|part| part == wanted);
        eventually("the spans arrive", async || was_sent(b"POST /api/v1/links") && was_sent(b"GET visit"))
            .await;
        assert!(was_sent(&trace) && was_sent(b"linklet") && !was_sent(b"private"));
        assert!(app.end(Signal::TERM).await.success());
    }
}
