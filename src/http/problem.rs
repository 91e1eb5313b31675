//! Errors as RFC 9457 problem documents. This is the one place that maps an error to a status.

use axum::response::IntoResponse;
use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use serde::Serialize;
use utoipa::ToSchema;

use super::Response;
use crate::domain::{Error, Kind};

#[derive(Serialize, ToSchema)]
pub struct Problem {
    pub status: u16,
    pub title: String,
    /// Stable, for programs to match on.
    pub code: String,
    /// The rule that was broken, for people.
    pub detail: String,
    /// The input that broke it, if it was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

/// The real cause of a 500. It rides on the response to the log, and is not sent.
#[derive(Clone)]
pub struct Cause(pub String);

pub fn status_of(kind: Kind) -> StatusCode {
    match kind {
        Kind::Invalid => StatusCode::BAD_REQUEST,
        Kind::Unauthenticated => StatusCode::UNAUTHORIZED,
        Kind::Forbidden => StatusCode::FORBIDDEN,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Kind::Timeout => StatusCode::REQUEST_TIMEOUT,
        Kind::Conflict => StatusCode::CONFLICT,
        Kind::Misdirected => StatusCode::MISDIRECTED_REQUEST,
        Kind::Gone => StatusCode::GONE,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
        Kind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let status = status_of(error.kind);
        Self {
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            code: error.code.to_string(),
            detail: match error.kind {
                Kind::Internal => {
                    "Something went wrong on our side. The log has the cause under this request's id".into()
                }
                _ => error.detail.clone(),
            },
            field: error.field.clone(),
        }
    }
}

/// Gives a body, in whatever form, the status and headers that go with its error.
pub fn with_status(error: &Error, body: impl IntoResponse) -> Response {
    let mut response = (status_of(error.kind), body).into_response();
    let header = match error.kind {
        Kind::RateLimited { retry_after_seconds } => Some((RETRY_AFTER, retry_after_seconds.into())),
        Kind::Unavailable => Some((RETRY_AFTER, 1.into())),
        Kind::Unauthenticated => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        _ => None,
    };
    response
        .headers_mut()
        .extend(header.into_iter().chain([(CACHE_CONTROL, HeaderValue::from_static("no-store"))]));
    if error.kind == Kind::Internal {
        response.extensions_mut().insert(Cause(error.detail.clone()));
    }
    response
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let kind = [(CONTENT_TYPE, HeaderValue::from_static("application/problem+json"))];
        with_status(&self, (kind, axum::Json(Problem::from(&self))))
    }
}
