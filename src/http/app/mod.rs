//! The dashboard. Templates draw each page's frame and forms; its script fills them through the API.

mod assets;
mod doors;
mod notices;
mod pages;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::{MethodRouter, get, post};
use hyper::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_FRAME_OPTIONS};
use hyper::http::request::Parts;
use hyper::{HeaderMap, StatusCode};
use serde::Deserialize;
use tower_http::compression::CompressionLayer;

use super::extract::{Query, SameOrigin, client};
use super::{Response, cookie};
use crate::domain::caller::Caller;
use crate::domain::{Error, Kind, Result, WorkspaceId};
use crate::service::Service;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn routes() -> Router<Arc<Service>> {
    let to_links = async |State(service): State<Arc<Service>>| redirect(&service, "/app");
    Router::new()
        .route("/", home())
        .route("/app/", get(to_links))
        .route("/app/links", get(to_links))
        .route("/app/assets/{version}/{file}", get(assets::serve))
        .route("/app/preferences", post(prefer))
        .merge(doors::routes())
        .merge(pages::routes())
        .layer(CompressionLayer::new())
}

pub fn home() -> MethodRouter<Arc<Service>> {
    get(doors::home)
}

#[derive(Deserialize)]
struct Preferences {
    workspace: Option<WorkspaceId>,
    theme: Option<String>,
}

async fn prefer(
    State(service): State<Arc<Service>>,
    _: SameOrigin,
    Query(wanted): Query<Preferences>,
) -> (StatusCode, HeaderMap) {
    (
        StatusCode::NO_CONTENT,
        cookie::prefer(&service.config.base_url(), wanted.workspace, wanted.theme.as_deref()),
    )
}

/// What every page's head needs.
struct Head {
    /// The base path.
    base: String,
    assets: String,
    theme: &'static str,
}

impl Head {
    fn new(service: &Service, request: &Parts) -> Self {
        let base = service.config.base_url().path().to_owned();
        let theme = cookie::theme(&request.headers);
        Self { assets: format!("{base}/app/assets/{}", *assets::VERSION), base, theme }
    }
}

/// Who is signed in. Keys are for the API and open no page.
async fn signed_in(service: &Service, request: &Parts) -> Result<Option<Caller>> {
    let Some(credential) = cookie::credential(&request.headers) else { return Ok(None) };
    match service.authenticate(credential, client(request)?.address).await {
        Err(error) if error.kind == Kind::Unauthenticated => Ok(None),
        caller => caller.map(Some),
    }
}

/// By path alone, so that the browser stays with the host name that holds its cookie.
fn redirect(service: &Service, path: &str) -> Response {
    Redirect::to(&format!("{}{path}", service.config.base_url().path())).into_response()
}

fn show(page: &impl Template) -> Result<Response> {
    let headers =
        [(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "same-origin"), (X_FRAME_OPTIONS, "DENY")];
    Ok((headers, Html(page.render().map_err(Error::internal)?)).into_response())
}
