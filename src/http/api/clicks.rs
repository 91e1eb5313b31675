//! `/clicks`: single clicks as JSON or CSV, and erasing them.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::TryStreamExt;
use hyper::StatusCode;
use hyper::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use utoipa_axum::routes;

use super::Routes;
use crate::domain::Result;
use crate::domain::caller::Caller;
use crate::domain::page::Page;
use crate::domain::stats::{ClicksFormat, ClicksQuery, SingleClick};
use crate::http::extract::{Path, Query};
use crate::service::Service;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(link_clicks, erase_clicks)).routes(routes!(workspace_clicks))
}

/// List a link's single clicks
#[utoipa::path(get, path = "/links/{id}/clicks", tag = "Statistics", params(("id" = String, Path), ClicksQuery),
    responses((status = 200, description = "Newest first", content((Page<SingleClick> = "application/json"), (String = "text/csv")))))]
async fn link_clicks(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Query(query): Query<ClicksQuery>,
) -> Result<Response> {
    list(&service, &caller, Some(&id), &query).await
}

/// List the workspace's single clicks
#[utoipa::path(get, path = "/clicks", tag = "Statistics", params(ClicksQuery),
    responses((status = 200, description = "Newest first", content((Page<SingleClick> = "application/json"), (String = "text/csv")))))]
async fn workspace_clicks(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<ClicksQuery>,
) -> Result<Response> {
    list(&service, &caller, None, &query).await
}

async fn list(
    service: &Arc<Service>,
    caller: &Caller,
    link: Option<&str>,
    query: &ClicksQuery,
) -> Result<Response> {
    if query.format != Some(ClicksFormat::Csv) {
        return Ok(Json(service.single_clicks(caller, link, query).await?).into_response());
    }
    // A failure part of the way breaks the connection, so that a short file is not taken for the whole.
    let pieces = service.single_clicks_csv(caller, link, query).await?;
    let pieces = pieces.inspect_err(|error| tracing::warn!(%error, "an export of clicks was cut short"));
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, "attachment; filename=\"clicks.csv\""),
    ];
    Ok((headers, Body::from_stream(pieces)).into_response())
}

/// Erase a link's clicks
///
/// They leave every figure at once. Later clicks count as usual.
#[utoipa::path(delete, path = "/links/{id}/clicks", tag = "Statistics", params(("id" = String, Path)),
    responses((status = 204, description = "Erased")))]
async fn erase_clicks(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    service.erase_clicks(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}
