//! `/links` and `/tags`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use hyper::{HeaderMap, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::schemas::{BatchEntry, LinkEdit, NewLink, Paging};
use crate::domain::caller::{Caller, Right};
use crate::domain::link::{LinkFields, LinkView, Revision};
use crate::domain::page::Page;
use crate::domain::{Error, Result};
use crate::http::extract::{self, Body, MAX_BODY_BYTES, Path, Query};
use crate::http::problem::Problem;
use crate::service::Service;
use crate::service::links::{Idempotency, ListQuery, MAX_BATCH};
use crate::service::trial::{Trial, TrialVisitor};

const MAX_BATCH_BYTES: usize = 16 << 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_link, list_links, delete_links))
        .routes(routes!(create_links))
        .routes(routes!(check_code))
        .routes(routes!(get_link, edit_link, delete_link))
        .routes(routes!(link_history))
        .routes(routes!(try_link))
        .routes(routes!(list_tags))
}

/// The request's idempotency key, with its links in a form that spacing and key order don't change.
fn repeatable(headers: &HeaderMap, kind: &str, links: &[&[u8]]) -> Option<(String, Vec<u8>)> {
    let key = String::from_utf8_lossy(headers.get("idempotency-key")?.as_bytes()).into_owned();
    let mut request = kind.as_bytes().to_vec();
    for &link in links {
        let sorted = read_link(link).map(|mut value: serde_json::Value| {
            value.sort_all_objects();
            value.to_string()
        });
        request.push(b'\n');
        request.extend(sorted.as_ref().map_or(link, String::as_bytes));
    }
    Some((key, request))
}

/// Parsed JSON takes many times the memory of its text, so a link in a batch is no larger than one alone.
fn read_link<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    if json.len() > MAX_BODY_BYTES {
        Err(extract::too_large("A link", MAX_BODY_BYTES))
    } else {
        extract::json(json)
    }
}

fn idempotency(repeat: &Option<(String, Vec<u8>)>) -> Option<Idempotency<'_>> {
    repeat.as_ref().map(|(key, request)| Idempotency { key, request })
}

/// Create a link
#[utoipa::path(post, path = "/links", tag = "Links", request_body = NewLink,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat within 24 hours gets the first reply.")),
    responses((status = 201, description = "A new link", body = LinkView), (status = 200, description = "An existing link, by `reuse` or `hash`", body = LinkView)))]
pub async fn create_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    request: axum::extract::Request,
) -> Result<(StatusCode, Json<LinkView>)> {
    let (parts, body) = request.into_parts();
    let body = extract::read_body(body, MAX_BODY_BYTES).await?;
    let repeat = repeatable(&parts.headers, "one", &[&body]);
    let created = service.create_link(&caller, extract::json(&body)?, idempotency(&repeat)).await?;
    Ok((if created.is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(created.link)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch<'a> {
    #[serde(borrow)]
    #[schema(value_type = Vec<BatchEntry>, max_items = 1000)]
    links: Vec<&'a RawValue>,
}

/// Counts the links without keeping any.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BatchLength {
    links: Vec<IgnoredAny>,
}

#[derive(Serialize, ToSchema)]
struct BatchResults {
    /// One for each link, in order.
    results: Vec<BatchResult>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum BatchResult {
    Link(Box<LinkView>),
    Error(Problem),
}

/// Create up to 1,000 links
///
/// Each succeeds or fails alone.
#[utoipa::path(post, path = "/links/batch", tag = "Links", request_body = Batch,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A repeat within 24 hours gets the first reply.")),
    responses((status = 200, description = "The results", body = BatchResults)))]
async fn create_links(
    State(service): State<Arc<Service>>,
    caller: Caller,
    request: axum::extract::Request,
) -> Result<Json<BatchResults>> {
    let (parts, body) = request.into_parts();
    caller.require(Right::Create)?;
    let is_stranger = caller.is_anonymous() || caller.rate_limited;
    let body = extract::read_body(body, if is_stranger { MAX_BODY_BYTES } else { MAX_BATCH_BYTES }).await?;
    if extract::json::<BatchLength>(&body)?.links.len() > MAX_BATCH {
        return Err(Error::invalid("batch_too_large", format!("A batch may have at most {MAX_BATCH} links"))
            .on("links"));
    }
    let links: Vec<&[u8]> =
        extract::json::<Batch>(&body)?.links.iter().map(|link| link.get().as_bytes()).collect();
    let repeat = repeatable(&parts.headers, "batch", &links);
    let entries = links.into_iter().map(read_link).collect();
    let results =
        service.create_links(&caller, entries, idempotency(&repeat)).await?.into_iter().map(|result| {
            match result {
                Ok(created) => BatchResult::Link(created.link.into()),
                Err(error) => BatchResult::Error(Problem::from(&error)),
            }
        });
    Ok(Json(BatchResults { results: results.collect() }))
}

/// List and search links
#[utoipa::path(get, path = "/links", tag = "Links", params(ListQuery),
    responses((status = 200, description = "A page of links, newest first unless sorted by clicks", body = Page<LinkView>)))]
async fn list_links(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<ListQuery>,
) -> Result<Json<Page<LinkView>>> {
    service.list_links(&caller, &query).await.map(Json)
}

#[derive(Serialize, ToSchema)]
struct Deleted {
    deleted: u64,
}

/// Delete the links that match, or all
#[utoipa::path(delete, path = "/links", tag = "Links", params(ListQuery),
    responses((status = 200, description = "How many were deleted", body = Deleted)))]
async fn delete_links(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<ListQuery>,
) -> Result<Json<Deleted>> {
    Ok(Json(Deleted { deleted: service.delete_links(&caller, &query).await? }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CodeQuery {
    code: String,
    /// The default is the workspace's.
    domain: Option<String>,
    /// The id of the link that would get the code, if it exists already.
    link: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Availability {
    available: bool,
    /// Why not.
    reason: Option<String>,
}

/// Ask whether a custom code is available
#[utoipa::path(get, path = "/links/availability", tag = "Links", params(CodeQuery),
    responses((status = 200, description = "The answer as of now", body = Availability)))]
async fn check_code(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<CodeQuery>,
) -> Result<Json<Availability>> {
    let reason = match service
        .check_code(&caller, &query.code, query.domain.as_deref(), query.link.as_deref())
        .await
    {
        Err(error) if error.field.as_deref() == Some("code") => Some(error.detail),
        other => other.map(|()| None)?,
    };
    Ok(Json(Availability { available: reason.is_none(), reason }))
}

/// Get a link
#[utoipa::path(get, path = "/links/{id}", tag = "Links", params(("id" = String, Path)),
    responses((status = 200, description = "The link", body = LinkView)))]
async fn get_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<LinkView>> {
    service.link(&caller, &id).await.map(Json)
}

/// Edit a link
///
/// A field that is absent keeps its value, and `null` clears it.
#[utoipa::path(patch, path = "/links/{id}", tag = "Links", params(("id" = String, Path)), request_body = LinkEdit,
    responses((status = 200, description = "The link as it is now", body = LinkView)))]
async fn edit_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Body(fields): Body<LinkFields, MAX_BODY_BYTES>,
) -> Result<Json<LinkView>> {
    service.edit_link(&caller, &id, fields).await.map(Json)
}

/// Delete a link and its clicks
///
/// An anonymous link takes its `deleteKey` as the bearer token.
#[utoipa::path(delete, path = "/links/{id}", tag = "Links", params(("id" = String, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    service.delete_link(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List a link's edits
#[utoipa::path(get, path = "/links/{id}/history", tag = "Links", params(("id" = String, Path), Paging),
    responses((status = 200, description = "Who changed what and when, newest first", body = Page<Revision>)))]
async fn link_history(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Revision>>> {
    service.history(&caller, &id, paging.window()).await.map(Json)
}

/// Ask where a visitor would go
///
/// Nothing is counted or spent.
#[utoipa::path(get, path = "/links/{id}/trial", tag = "Links", params(("id" = String, Path), TrialVisitor),
    responses((status = 200, description = "What such a visitor would get", body = Trial)))]
async fn try_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Query(visitor): Query<TrialVisitor>,
) -> Result<Json<Trial>> {
    service.try_link(&caller, &id, &visitor).await.map(Json)
}

/// List the workspace's tags
#[utoipa::path(get, path = "/tags", tag = "Links", params(Paging),
    responses((status = 200, description = "A page of tags, in order", body = Page<String>)))]
async fn list_tags(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<String>>> {
    service.tags(&caller, paging.window()).await.map(Json)
}
