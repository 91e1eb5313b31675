//! `/auth` and `/me`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use hyper::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::schemas::Named;
use crate::domain::Result;
use crate::domain::account::User;
use crate::domain::caller::Caller;
use crate::http::cookie;
use crate::http::extract::{Body, SameOrigin};
use crate::service::Service;
use crate::service::accounts::{Me, NewAccount, PasswordChange, Redemption, SignedIn};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(register))
        .routes(routes!(sign_in))
        .routes(routes!(sign_out))
        .routes(routes!(redeem))
        .routes(routes!(me, rename_self))
        .routes(routes!(change_password))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Login {
    email: String,
    password: String,
}

type WithCookie = (HeaderMap, Json<User>);

fn with_cookie(service: &Service, signed_in: SignedIn) -> WithCookie {
    (cookie::start(&service.config.base_url(), &signed_in), Json(signed_in.user))
}

/// Open an account
///
/// Only with `ALLOW_REGISTRATION`. Sets the sign-in cookie.
#[utoipa::path(post, path = "/auth/register", tag = "Account", request_body = NewAccount, security(()),
    responses((status = 201, description = "The user", body = User)))]
async fn register(
    State(service): State<Arc<Service>>,
    SameOrigin(address): SameOrigin,
    Body(account): Body<NewAccount>,
) -> Result<(StatusCode, WithCookie)> {
    Ok((StatusCode::CREATED, with_cookie(&service, service.register(account, address).await?)))
}

/// Sign in
///
/// Sets the sign-in cookie. Ten failures in a window, by one client or on one account, bring 429.
#[utoipa::path(post, path = "/auth/login", tag = "Account", request_body = Login, security(()),
    responses((status = 200, description = "The user", body = User)))]
async fn sign_in(
    State(service): State<Arc<Service>>,
    SameOrigin(address): SameOrigin,
    Body(login): Body<Login>,
) -> Result<WithCookie> {
    Ok(with_cookie(&service, service.sign_in(&login.email, &login.password, address).await?))
}

/// Sign out
#[utoipa::path(post, path = "/auth/logout", tag = "Account", security(()),
    responses((status = 204, description = "Signed out")))]
async fn sign_out(
    State(service): State<Arc<Service>>,
    _: SameOrigin,
    headers: HeaderMap,
) -> Result<(StatusCode, HeaderMap)> {
    if let Some(secret) = cookie::secret(&headers) {
        service.sign_out(secret).await?;
    }
    Ok((StatusCode::NO_CONTENT, cookie::end(&service.config.base_url())))
}

/// Take up a one-time link
///
/// The first admin's link, an invitation or a password reset. Sets the sign-in cookie.
#[utoipa::path(post, path = "/auth/redeem", tag = "Account", request_body = Redemption, security(()),
    responses((status = 200, description = "The user", body = User)))]
async fn redeem(
    State(service): State<Arc<Service>>,
    _: SameOrigin,
    caller: Result<Caller>,
    Body(redemption): Body<Redemption>,
) -> Result<WithCookie> {
    let taker = caller.and_then(|caller| caller.person()).ok();
    Ok(with_cookie(&service, service.redeem(taker, redemption).await?))
}

/// Ask who is calling
#[utoipa::path(get, path = "/me", tag = "Account",
    responses((status = 200, description = "The caller", body = Me)))]
async fn me(State(service): State<Arc<Service>>, caller: Caller) -> Result<Json<Me>> {
    service.me(&caller).await.map(Json)
}

/// Change your name
#[utoipa::path(patch, path = "/me", tag = "Account", request_body = Named,
    responses((status = 200, description = "The user", body = User)))]
async fn rename_self(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(body): Body<Named>,
) -> Result<Json<User>> {
    service.rename_self(&caller, &body.name).await.map(Json)
}

/// Change your password
///
/// Every sign-in ends, and the reply has a new cookie.
#[utoipa::path(post, path = "/me/password", tag = "Account", request_body = PasswordChange,
    responses((status = 200, description = "The user", body = User)))]
async fn change_password(
    State(service): State<Arc<Service>>,
    caller: Caller,
    SameOrigin(address): SameOrigin,
    Body(change): Body<PasswordChange>,
) -> Result<WithCookie> {
    Ok(with_cookie(&service, service.change_password(&caller, change, address).await?))
}
