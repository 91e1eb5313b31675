//! What a node answers before it has ever reached its database.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::{REQUEST_ID, request_id, router, visit};
use crate::domain::Error;

/// Answers `/health` with 200 and everything else with 503, for as long as it is polled.
pub async fn serve_while_starting(listener: &TcpListener) -> Infallible {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let service = hyper::service::service_fn(async |request| {
            let mut response = match request.uri().path() {
                "/health" => router::health().await.into_response(),
                _ => visit::refuse(
                    &Error::unavailable("Not ready: waiting for the database"),
                    request.headers(),
                ),
            };
            response.headers_mut().insert(REQUEST_ID, request_id(&request));
            Ok::<_, Infallible>(response)
        });
        let mut builder = hyper::server::conn::http1::Builder::new();
        let connection = builder
            .keep_alive(false)
            .header_read_timeout(None)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(tokio::time::timeout(Duration::from_secs(5), connection));
    }
}
