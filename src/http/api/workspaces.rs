//! `/workspaces`, `/members` and `/invitations`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use hyper::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::schemas::{Named, Paging};
use crate::domain::Result;
use crate::domain::account::{Invitation, Member, Role, Workspace};
use crate::domain::caller::Caller;
use crate::domain::page::Page;
use crate::http::extract::{Body, Path, Query};
use crate::service::Service;
use crate::service::accounts::{InvitationFields, OneTimeLink};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_workspaces, create_workspace))
        .routes(routes!(rename_workspace))
        .routes(routes!(list_members))
        .routes(routes!(change_role, remove_member))
        .routes(routes!(list_invitations, invite))
        .routes(routes!(withdraw_invitation))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRole {
    role: Role,
}

/// List workspaces
///
/// The caller's; for an admin, all. Send an id as `X-Workspace` with any request to work in that one.
#[utoipa::path(get, path = "/workspaces", tag = "Workspaces", params(Paging),
    responses((status = 200, description = "A page of workspaces, oldest first", body = Page<Workspace>)))]
async fn list_workspaces(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Workspace>>> {
    service.workspaces(&caller, paging.window()).await.map(Json)
}

/// Create a workspace
#[utoipa::path(post, path = "/workspaces", tag = "Workspaces", request_body = Named,
    responses((status = 201, description = "The workspace", body = Workspace)))]
async fn create_workspace(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(body): Body<Named>,
) -> Result<(StatusCode, Json<Workspace>)> {
    Ok((StatusCode::CREATED, Json(service.create_workspace(&caller, &body.name).await?)))
}

/// Rename the workspace
#[utoipa::path(patch, path = "/workspace", tag = "Workspaces", request_body = Named,
    responses((status = 204, description = "Renamed")))]
async fn rename_workspace(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(body): Body<Named>,
) -> Result<StatusCode> {
    service.rename_workspace(&caller, &body.name).await.map(|()| StatusCode::NO_CONTENT)
}

/// List the workspace's members
#[utoipa::path(get, path = "/members", tag = "Workspaces", params(Paging),
    responses((status = 200, description = "A page of members", body = Page<Member>)))]
async fn list_members(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Member>>> {
    service.members(&caller, paging.window()).await.map(Json)
}

/// Change a member's role
#[utoipa::path(patch, path = "/members/{id}", tag = "Workspaces", params(("id" = String, Path)), request_body = NewRole,
    responses((status = 200, description = "The member", body = Member)))]
async fn change_role(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Body(body): Body<NewRole>,
) -> Result<Json<Member>> {
    service.change_role(&caller, &id, body.role).await.map(Json)
}

/// Remove a member, or leave
///
/// Their keys for the workspace are revoked. Their links keep working.
#[utoipa::path(delete, path = "/members/{id}", tag = "Workspaces", params(("id" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_member(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    service.remove_member(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// List open invitations
#[utoipa::path(get, path = "/invitations", tag = "Workspaces", params(Paging),
    responses((status = 200, description = "A page of invitations", body = Page<Invitation>)))]
async fn list_invitations(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Invitation>>> {
    service.invitations(&caller, paging.window()).await.map(Json)
}

/// Make an invitation link
#[utoipa::path(post, path = "/invitations", tag = "Workspaces", request_body = InvitationFields,
    responses((status = 201, description = "It works once, within a week", body = OneTimeLink)))]
async fn invite(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(fields): Body<InvitationFields>,
) -> Result<(StatusCode, Json<OneTimeLink>)> {
    Ok((StatusCode::CREATED, Json(service.invite(&caller, fields).await?)))
}

/// Withdraw an invitation
#[utoipa::path(delete, path = "/invitations/{id}", tag = "Workspaces", params(("id" = String, Path)),
    responses((status = 204, description = "Withdrawn")))]
async fn withdraw_invitation(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    service.withdraw_invitation(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}
