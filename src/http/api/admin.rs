//! `/users`, `/blocked-hosts` and `/admin/link`, which are for admins.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use hyper::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::schemas::Paging;
use crate::domain::Result;
use crate::domain::account::{BlockedHost, User};
use crate::domain::caller::Caller;
use crate::domain::page::{Page, Window};
use crate::http::extract::{Body, Path, Query};
use crate::service::Service;
use crate::service::accounts::{OneTimeLink, TracedLink, UserEdit, UserFields};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_users, create_user))
        .routes(routes!(edit_user))
        .routes(routes!(reset_link))
        .routes(routes!(list_blocked_hosts, block_host))
        .routes(routes!(unblock_host))
        .routes(routes!(trace_link))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct UserQuery {
    /// Part of a name or an email address.
    q: Option<String>,
    /// The default is 50.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HostToBlock {
    host: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct Reported {
    /// With its scheme. An alias, a query and a forwarded path are understood.
    short_url: String,
}

/// Trace a short URL
///
/// Finds its link in any workspace, and who made it.
#[utoipa::path(get, path = "/admin/link", tag = "Admin", params(Reported),
    responses((status = 200, description = "The link, its workspace and its creator", body = TracedLink)))]
async fn trace_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(reported): Query<Reported>,
) -> Result<Json<TracedLink>> {
    service.trace_link(&caller, &reported.short_url).await.map(Json)
}

/// List users
#[utoipa::path(get, path = "/users", tag = "Admin", params(UserQuery),
    responses((status = 200, description = "A page of users, oldest first", body = Page<User>)))]
async fn list_users(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(query): Query<UserQuery>,
) -> Result<Json<Page<User>>> {
    let window = Window { cursor: query.cursor.as_deref(), limit: query.limit };
    service.users(&caller, query.q.as_deref().unwrap_or_default(), window).await.map(Json)
}

/// Create a user
///
/// They get a workspace of their own.
#[utoipa::path(post, path = "/users", tag = "Admin", request_body = UserFields,
    responses((status = 201, description = "The user", body = User)))]
async fn create_user(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(fields): Body<UserFields>,
) -> Result<(StatusCode, Json<User>)> {
    Ok((StatusCode::CREATED, Json(service.create_user(&caller, fields).await?)))
}

/// Edit, deactivate or ban a user
#[utoipa::path(patch, path = "/users/{id}", tag = "Admin", params(("id" = String, Path)), request_body = UserEdit,
    responses((status = 200, description = "The user as they are now", body = User)))]
async fn edit_user(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Body(edit): Body<UserEdit>,
) -> Result<Json<User>> {
    service.edit_user(&caller, &id, edit).await.map(Json)
}

/// Make a link that sets a user's password
#[utoipa::path(post, path = "/users/{id}/reset-link", tag = "Admin", params(("id" = String, Path)),
    responses((status = 201, description = "It works once, within a day", body = OneTimeLink)))]
async fn reset_link(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<(StatusCode, Json<OneTimeLink>)> {
    Ok((StatusCode::CREATED, Json(service.reset_link(&caller, &id).await?)))
}

/// List blocked hosts
#[utoipa::path(get, path = "/blocked-hosts", tag = "Admin", params(Paging),
    responses((status = 200, description = "A page of hosts, by name", body = Page<BlockedHost>)))]
async fn list_blocked_hosts(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<BlockedHost>>> {
    service.blocked_hosts(&caller, paging.window()).await.map(Json)
}

/// Block a target host
///
/// Links to it and its subdomains answer 410, and no new one can be made.
#[utoipa::path(post, path = "/blocked-hosts", tag = "Admin", request_body = HostToBlock,
    responses((status = 201, description = "Blocked", body = BlockedHost)))]
async fn block_host(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(body): Body<HostToBlock>,
) -> Result<(StatusCode, Json<BlockedHost>)> {
    Ok((StatusCode::CREATED, Json(service.block_host(&caller, &body.host).await?)))
}

/// Unblock a host
#[utoipa::path(delete, path = "/blocked-hosts/{host}", tag = "Admin", params(("host" = String, Path)),
    responses((status = 204, description = "Unblocked")))]
async fn unblock_host(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(host): Path<String>,
) -> Result<StatusCode> {
    service.unblock_host(&caller, &host).await.map(|()| StatusCode::NO_CONTENT)
}
