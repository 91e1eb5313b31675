//! `/domains`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use hyper::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::schemas::Paging;
use crate::domain::caller::Caller;
use crate::domain::page::{self, Page};
use crate::domain::{Error, Result};
use crate::http::extract::{Body, Path, Query};
use crate::service::Service;
use crate::service::domains::{DomainFields, DomainView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_domains, add_domain))
        .routes(routes!(edit_domain, remove_domain))
        .routes(routes!(choose_default_domain))
        .routes(routes!(allow_certificate))
}

/// List custom domains
///
/// Those that the workspace may use; for an admin, all.
#[utoipa::path(get, path = "/domains", tag = "Domains", params(Paging),
    responses((status = 200, description = "A page of domains, by name", body = Page<DomainView>)))]
async fn list_domains(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DomainView>>> {
    let mut domains = service.domains(&caller)?;
    domains.retain(|domain| Some(&domain.name) > paging.cursor.as_ref());
    Ok(Json(Page::cut(domains, page::limit(paging.limit)?, |last| last.name.clone())))
}

/// Register a domain
///
/// For admins. Every node knows the domain by the time of the reply.
#[utoipa::path(post, path = "/domains", tag = "Domains", request_body = DomainFields,
    responses((status = 201, description = "The domain", body = DomainView)))]
async fn add_domain(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(fields): Body<DomainFields>,
) -> Result<(StatusCode, Json<DomainView>)> {
    Ok((StatusCode::CREATED, Json(service.add_domain(&caller, fields).await?)))
}

/// Set a domain's redirects and workspaces
///
/// For admins.
#[utoipa::path(patch, path = "/domains/{name}", tag = "Domains", params(("name" = String, Path)), request_body = DomainFields,
    responses((status = 200, description = "The domain as it is now", body = DomainView)))]
async fn edit_domain(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(name): Path<String>,
    Body(fields): Body<DomainFields>,
) -> Result<Json<DomainView>> {
    service.edit_domain(&caller, &name, fields).await.map(Json)
}

/// Remove a domain
///
/// For admins. Its host answers 404. Its links are kept, and work again if it is registered again.
#[utoipa::path(delete, path = "/domains/{name}", tag = "Domains", params(("name" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_domain(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    service.remove_domain(&caller, &name).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DefaultDomain {
    /// Null is the main domain.
    name: Option<String>,
}

/// Choose the domain of the workspace's new links
#[utoipa::path(put, path = "/default-domain", tag = "Domains", request_body = DefaultDomain,
    responses((status = 204, description = "Chosen")))]
async fn choose_default_domain(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(choice): Body<DefaultDomain>,
) -> Result<StatusCode> {
    service.choose_default_domain(&caller, choice.name.as_deref()).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Host {
    domain: String,
}

/// Ask whether a host is served here
///
/// For Caddy's on-demand TLS, which asks before it gets a certificate. It needs no key.
#[utoipa::path(get, path = "/tls-check", tag = "Domains", params(Host), security(()),
    responses((status = 200, description = "It is the main domain or a registered one")))]
async fn allow_certificate(State(service): State<Arc<Service>>, Query(host): Query<Host>) -> Result<()> {
    if service.serves_host(&host.domain).await? { Ok(()) } else { Err(Error::not_found("domain")) }
}
