//! The routes that are not visits, and what wraps them all.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use hyper::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{HeaderMap, StatusCode};
use serde_json::json;
use tower_http::catch_panic::CatchPanicLayer;

use super::{Response, api, app, compat, visit};
use crate::config::Role;
use crate::domain::{Error, Kind, Result};
use crate::service::Service;

const ICON: &str = include_str!("../../assets/icon.svg");

pub fn public(service: &Arc<Service>) -> Router {
    let base = service.config.base_url();
    let robots = format!("User-agent: *\nDisallow: {0}/api/\nDisallow: {0}/app/\n", base.path());
    let mut site = probes().route("/robots.txt", get(async || robots)).route(
        "/favicon.ico",
        get(async || ([(CONTENT_TYPE, "image/svg+xml"), (CACHE_CONTROL, "max-age=86400")], ICON)),
    );
    let mut outside = probes().without_v07_checks();
    if service.config.role != Role::Read {
        site = site.merge(api::routes(&base)).merge(compat::routes()).merge(app::routes());
        // Nested, the route `/` takes the base path only without its trailing slash.
        outside = outside.route(&format!("{}/", base.path()), app::home());
    }
    let site = if base.path().is_empty() { site } else { outside.nest(base.path(), site) };
    finish(site, service)
}

pub fn metrics(service: &Arc<Service>) -> Router {
    let render = async |State(service): State<Arc<Service>>| {
        (
            [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
            service.metrics.render(),
        )
    };
    finish(probes().route("/metrics", get(render)), service)
}

pub async fn health() -> impl IntoResponse {
    Json(json!({"status": "ok"}))
}

fn probes() -> Router<Arc<Service>> {
    let ready = async |State(service): State<Arc<Service>>| -> Result<_> {
        service.readiness().map(|()| Json(json!({"status": "ready"})))
    };
    Router::new().route("/health", get(health)).route("/ready", get(ready))
}

fn finish(routes: Router<Arc<Service>>, service: &Arc<Service>) -> Router {
    let wrappers = tower::ServiceBuilder::new()
        .layer(middleware::from_fn(label))
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()));
    routes.fallback(not_found).layer(wrappers).with_state(service.clone())
}

async fn not_found(State(service): State<Arc<Service>>, headers: HeaderMap) -> Response {
    let detail = match service.config.role {
        Role::All => "Nothing is served at this path",
        Role::Read => "Nothing is served at this path. This node serves only visitors (SERVER_ROLE=read)",
        Role::Write => {
            "Nothing is served at this path. This node serves only the API and dashboard (SERVER_ROLE=write)"
        }
    };
    visit::refuse(&Error::new(Kind::NotFound, "not_found", detail), &headers)
}

/// Passes the route's pattern out to the log and metrics, and sets the headers that every response needs.
async fn label(request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;
    // The router's own 405 has no body. Replacing its fallback instead would bypass CORS.
    if response.status() == StatusCode::METHOD_NOT_ALLOWED && !response.headers().contains_key(CONTENT_TYPE) {
        let problem =
            Error::new(Kind::MethodNotAllowed, "method_not_allowed", "This path does not take that method");
        let (head, body) = problem.into_response().into_parts();
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().extend(head.headers);
        *response.body_mut() = body;
    }
    if let Some(matched) = matched {
        response.extensions_mut().insert(matched);
    }
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
