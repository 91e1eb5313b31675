//! QR codes.

use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use hyper::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::domain::Result;
use crate::domain::caller::Caller;
use crate::domain::qr::Look;
use crate::http::Response;
use crate::http::extract::{Body, Path, Query};
use crate::service::Service;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(qr_code)).routes(routes!(qr_archive))
}

/// Get a link's QR code
///
/// It holds the short URL plus `?qr`, which marks a visit as a scan.
#[utoipa::path(get, path = "/links/{id}/qr", tag = "Links", params(("id" = String, Path), Look),
    responses((status = 200, description = "The image", content(("image/svg+xml"), ("image/png")))))]
async fn qr_code(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Path(id): Path<String>,
    Query(look): Query<Look>,
) -> Result<Response> {
    let kind = look.format.unwrap_or_default().media_type();
    let (name, image) = service.qr_code(&caller, &id, look).await?;
    let disposition = format!("inline; filename=\"{name}\"");
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &disposition)], image).into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ChosenLinks {
    #[schema(min_items = 1, max_items = 200)]
    ids: Vec<String>,
}

/// Get the QR codes of up to 200 links
#[utoipa::path(post, path = "/links/qr", tag = "Links", params(Look), request_body = ChosenLinks,
    responses((status = 200, description = "A ZIP file with an image for each", content_type = "application/zip")))]
async fn qr_archive(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Query(look): Query<Look>,
    Body(chosen): Body<ChosenLinks>,
) -> Result<Response> {
    let headers =
        [(CONTENT_TYPE, "application/zip"), (CONTENT_DISPOSITION, "attachment; filename=\"qr-codes.zip\"")];
    Ok((headers, service.qr_archive(&caller, &chosen.ids, look).await?).into_response())
}
