//! Shlink's REST API. Its three versions are answered alike.

mod domains;
mod links;
pub mod rules;
mod tags;
mod visits;
mod wire;

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::{any, get, patch};
use axum::{Json, Router};
use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use serde_json::{Value, json};

use self::wire::{Key, Refusal};
use crate::domain::{Error, Time};
use crate::http::Response;
use crate::service::Service;

/// The release whose API this follows. Clients look at it to choose features.
const SHLINK_VERSION: &str = "4.5.0";

type Shared = State<Arc<Service>>;
type Reply<T = Json<Value>> = Result<T, Refusal>;

pub fn routes() -> Router<Arc<Service>> {
    let no_mercure =
        async |_: Key| Refusal::not_implemented("mercure-not-configured", "Linklet has no Mercure hub");
    let no_orphans = async |_: Key| {
        Refusal::not_implemented("not-implemented", "Linklet does not record orphan visits one by one")
    };
    let api = Router::new()
        .route("/health", get(health))
        .route("/short-urls", get(links::list).post(links::create))
        .route("/short-urls/{*rest}", any(links::under_code))
        .route("/visits", get(visits::overview))
        .route("/visits/non-orphan", get(visits::of_workspace))
        .route("/visits/orphan", get(no_orphans).delete(no_orphans))
        .route("/tags", get(tags::list).put(tags::rename).delete(tags::remove))
        .route("/tags/stats", get(tags::stats))
        .route("/tags/{tag}/visits", get(visits::of_tag))
        .route("/domains", get(domains::list))
        .route("/domains/redirects", patch(domains::set_redirects))
        .route("/domains/{domain}/visits", get(visits::of_domain))
        .route("/mercure-info", get(no_mercure))
        .route("/{*unknown}", any(async || Refusal::from(Error::not_found("route in Shlink's API"))));
    let root = Router::new().route("/rest/health", get(health));
    ["/rest/v1", "/rest/v2", "/rest/v3"]
        .into_iter()
        .fold(root, |root, version| root.nest(version, api.clone()))
}

async fn health(State(service): Shared) -> Response {
    let (status, word) = match service.readiness() {
        Ok(()) => (StatusCode::OK, "pass"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "fail"),
    };
    let docs = format!("{}/api/docs", service.config.base_url().as_str());
    let body =
        json!({ "status": word, "version": SHLINK_VERSION, "links": { "about": docs, "project": docs } });
    (status, [(CONTENT_TYPE, "application/health+json")], Json(body)).into_response()
}

/// Some clients parse nothing but whole seconds with a numeric offset.
fn date(time: Time) -> String {
    time.timestamp().strftime("%FT%T+00:00").to_string()
}

fn visits_summary(people: u64, bots: u64) -> Value {
    json!({ "total": people + bots, "nonBots": people, "bots": bots })
}
