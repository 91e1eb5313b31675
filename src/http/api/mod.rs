//! The JSON API. One registration gives each operation its route and its OpenAPI entry.

mod admin;
mod auth;
mod clicks;
mod docs;
mod domains;
mod keys;
mod links;
mod qr;
mod schemas;
mod stats;
mod transfer;
mod workspaces;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::post;
use hyper::header::{self, HeaderName};
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::domain::site::BaseUrl;
use crate::service::Service;

type Routes = OpenApiRouter<Arc<Service>>;

fn version_1() -> (Router<Arc<Service>>, OpenApi) {
    let operations = Routes::new()
        .merge(links::routes())
        .merge(qr::routes())
        .merge(stats::routes())
        .merge(clicks::routes())
        .merge(domains::routes())
        .merge(transfer::routes())
        .merge(auth::routes())
        .merge(workspaces::routes())
        .merge(keys::routes())
        .merge(admin::routes());
    Routes::new().nest("/api/v1", operations).split_for_parts()
}

/// The OpenAPI document, for a server whose paths start at `base_path`.
pub fn document(base_path: &str) -> OpenApi {
    docs::complete(version_1().1, base_path)
}

/// Any origin may call, but never with credentials: a key works from anywhere and a cookie from nowhere else.
pub fn cors() -> CorsLayer {
    let exposed: [HeaderName; 4] =
        [super::REQUEST_ID, header::RETRY_AFTER, header::LOCATION, header::CONTENT_DISPOSITION];
    CorsLayer::new()
        .allow_origin(Any)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(exposed)
        .max_age(Duration::from_secs(7200))
}

pub fn routes(base: &BaseUrl) -> Router<Arc<Service>> {
    version_1().0.route("/links", post(links::create_link)).merge(docs::routes(base)).layer(cors())
}
