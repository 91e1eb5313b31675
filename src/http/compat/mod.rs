//! Other shorteners' APIs, so that their clients keep working. Each is a thin translation to our operations.

mod linkzap;
pub mod shlink;
pub mod shortenkai;
mod yourls;

use std::sync::Arc;

use axum::Router;

use crate::service::Service;

pub fn routes() -> Router<Arc<Service>> {
    let adapters = [shlink::routes(), yourls::routes(), linkzap::routes(), shortenkai::routes()];
    adapters.into_iter().fold(Router::new(), Router::merge).layer(super::api::cors())
}
