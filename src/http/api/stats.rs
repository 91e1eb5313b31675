//! `/stats`, for the workspace and for one link.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::domain::Result;
use crate::domain::caller::Caller;
use crate::domain::page::Page;
use crate::domain::stats::{Stats, StatsQuery, TopLink, TopLinksQuery, UnknownCode};
use crate::http::extract::{Path, Query};
use crate::service::Service;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(link_stats))
        .routes(routes!(workspace_stats))
        .routes(routes!(top_links))
        .routes(routes!(unknown_codes))
}

/// Get a link's statistics
#[utoipa::path(get, path = "/links/{id}/stats", tag = "Statistics", params(("id" = String, Path), StatsQuery),
    responses((status = 200, description = "The statistics", body = Stats)))]
async fn link_stats(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Query(query): Query<StatsQuery>,
) -> Result<Json<Stats>> {
    service.stats(&caller, Some(&id), &query).await.map(Json)
}

/// Get the statistics of the workspace, a tag or a domain
#[utoipa::path(get, path = "/stats", tag = "Statistics", params(StatsQuery),
    responses((status = 200, description = "The statistics", body = Stats)))]
async fn workspace_stats(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<StatsQuery>,
) -> Result<Json<Stats>> {
    service.stats(&caller, None, &query).await.map(Json)
}

/// List the most clicked links of a period
#[utoipa::path(get, path = "/stats/top-links", tag = "Statistics", params(TopLinksQuery),
    responses((status = 200, description = "One page, most clicked first", body = Page<TopLink>)))]
async fn top_links(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<TopLinksQuery>,
) -> Result<Json<Page<TopLink>>> {
    Ok(Json(Page { items: service.top_links(&caller, &query).await?, next_cursor: None }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Limit {
    /// The default is 50.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

/// List the most requested codes that no link had
///
/// Admins only.
#[utoipa::path(get, path = "/stats/unknown-codes", tag = "Statistics", params(Limit),
    responses((status = 200, description = "One page, most requested first", body = Page<UnknownCode>)))]
async fn unknown_codes(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(Limit { limit }): Query<Limit>,
) -> Result<Json<Page<UnknownCode>>> {
    Ok(Json(Page { items: service.unknown_codes(&caller, limit).await?, next_cursor: None }))
}
