//! linkZapURL's one call.

use std::sync::Arc;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::caller::Caller;
use crate::domain::link::LinkFields;
use crate::domain::{Result, Time};
use crate::http::extract::Body;
use crate::service::Service;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Shorten {
    url: String,
    expire_at: Option<Time>,
}

pub fn routes() -> Router<Arc<Service>> {
    Router::new().route("/api/v1/shorten", post(shorten))
}

async fn shorten(
    State(service): State<Arc<Service>>,
    caller: Caller,
    Body(Shorten { url, expire_at }): Body<Shorten>,
) -> Result<(StatusCode, Json<Value>)> {
    let fields = LinkFields { expires_at: Some(expire_at), ..LinkFields::to(url) };
    let link = service.create_link(&caller, fields, None).await?.link;
    Ok((StatusCode::CREATED, Json(json!({ "id": link.code, "shortUrl": link.short_url }))))
}
