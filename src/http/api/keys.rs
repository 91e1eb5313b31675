//! `/keys`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use hyper::StatusCode;
use utoipa_axum::routes;

use super::Routes;
use super::schemas::Paging;
use crate::domain::Result;
use crate::domain::account::Key;
use crate::domain::caller::Caller;
use crate::domain::page::Page;
use crate::http::extract::{Body, Path, Query};
use crate::service::Service;
use crate::service::accounts::{CreatedKey, KeyFields};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_keys, create_key)).routes(routes!(revoke_key))
}

/// List API keys
///
/// The caller's keys for the workspace; for an owner, everyone's.
#[utoipa::path(get, path = "/keys", tag = "Keys", params(Paging),
    responses((status = 200, description = "A page of keys, oldest first", body = Page<Key>)))]
async fn list_keys(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Key>>> {
    service.keys(&caller, paging.window()).await.map(Json)
}

/// Create an API key
///
/// It needs a sign-in or the admin key, and never has more rights than its holder.
#[utoipa::path(post, path = "/keys", tag = "Keys", request_body = KeyFields,
    responses((status = 201, description = "The key, shown once", body = CreatedKey)))]
async fn create_key(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(fields): Body<KeyFields>,
) -> Result<(StatusCode, Json<CreatedKey>)> {
    Ok((StatusCode::CREATED, Json(service.create_key(&caller, fields).await?)))
}

/// Revoke an API key
#[utoipa::path(delete, path = "/keys/{id}", tag = "Keys", params(("id" = String, Path)),
    responses((status = 204, description = "Revoked")))]
async fn revoke_key(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    service.revoke_key(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}
