//! The pages for someone who is not signed in: the public form, signing in, registering, one-time links.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::routing::get;
use hyper::http::request::Parts;

use super::{Head, redirect, show, signed_in};
use crate::domain::account::{Offer, Role};
use crate::domain::{Error, Result};
use crate::http::Response;
use crate::http::extract::Path;
use crate::http::problem::{self, Problem};
use crate::service::Service;

#[derive(Template)]
#[template(path = "app/door.html")]
struct DoorPage {
    head: Head,
    door: Door,
    registration_open: bool,
}

enum Door {
    Shorten,
    SignIn { has_admin: bool },
    Register,
    FirstAdmin,
    Join { workspace: String, role: Role, email: Option<String>, taker: Option<String>, opens_accounts: bool },
    Reset { email: String },
    Failure { detail: String },
}

impl Door {
    fn title(&self) -> &'static str {
        match self {
            Self::Shorten => "Shorten a link",
            Self::SignIn { .. } => "Sign in",
            Self::Register => "Create your account",
            Self::FirstAdmin => "Welcome to Linklet",
            Self::Join { .. } => "You are invited",
            Self::Reset { .. } => "Choose a new password",
            Self::Failure { .. } => "This page is not available",
        }
    }
}

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
        .route("/app/login", get(sign_in))
        .route("/app/register", get(register))
        .route("/app/setup/{token}", get(ticket))
        .route("/app/invite/{token}", get(ticket))
        .route("/app/reset/{token}", get(ticket))
}

fn draw(service: &Service, request: &Parts, door: Door) -> Result<Response> {
    let registration_open = service.config.allow_registration;
    show(&DoorPage { head: Head::new(service, request), door, registration_open })
}

/// Turns a page that could not be made into one that says why.
pub fn or_failure(service: &Service, request: &Parts, page: Result<Response>) -> Response {
    page.unwrap_or_else(|error| {
        problem::with_status(
            &error,
            draw(service, request, Door::Failure { detail: Problem::from(&error).detail }),
        )
    })
}

pub async fn home(State(service): State<Arc<Service>>, request: Parts) -> Response {
    let page = match signed_in(&service, &request).await {
        Ok(None) if service.config.allow_anonymous => draw(&service, &request, Door::Shorten),
        _ => Ok(redirect(&service, "/app")),
    };
    or_failure(&service, &request, page)
}

async fn sign_in(State(service): State<Arc<Service>>, request: Parts) -> Response {
    let door = service.has_admin().await.map(|has_admin| Door::SignIn { has_admin });
    or_failure(&service, &request, door.and_then(|door| draw(&service, &request, door)))
}

async fn register(State(service): State<Arc<Service>>, request: Parts) -> Response {
    let page = service.check_registration_open().and_then(|()| draw(&service, &request, Door::Register));
    or_failure(&service, &request, page)
}

async fn ticket(State(service): State<Arc<Service>>, Path(token): Path<String>, request: Parts) -> Response {
    let door = async {
        let view = service.view_ticket(&token).await?;
        Ok::<_, Error>(match view.offer {
            Offer::FirstAdmin => Door::FirstAdmin,
            Offer::Reset(_) => Door::Reset { email: view.subject },
            Offer::Join { role, email, .. } => {
                let taker = signed_in(&service, &request).await?.map(|caller| caller.name);
                Door::Join {
                    workspace: view.subject,
                    role,
                    email,
                    taker,
                    opens_accounts: view.opens_accounts,
                }
            }
        })
    };
    or_failure(&service, &request, door.await.and_then(|door| draw(&service, &request, door)))
}
