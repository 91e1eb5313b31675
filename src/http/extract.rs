//! Decoding requests. Every failure is a problem document that names its cause.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Bytes};
use hyper::header::AUTHORIZATION;
use hyper::http::request::Parts;
use serde::de::DeserializeOwned;

use crate::domain::account::parse_id;
use crate::domain::caller::Caller;
use crate::domain::{Error, Kind, Result, WorkspaceId};
use crate::http::{Client, cookie};
use crate::service::{Credential, Service};

pub const MAX_BODY_BYTES: usize = 1 << 20;
/// Names the workspace to work in, for someone who may enter several.
const WORKSPACE: &str = "x-workspace";

/// However it trickles in, a body that is held in memory must be there within this long.
const BODY_WAIT: std::time::Duration = std::time::Duration::from_secs(120);

/// A JSON object in the body, whatever the `Content-Type` says. Small by default, as a stranger may send it.
pub struct Body<T, const MOST_BYTES: usize = { 64 << 10 }>(pub T);
pub struct Query<T>(pub T);
pub struct Path<T>(pub T);
/// The client of a request that sets or clears the cookie, which no other origin may bring about.
pub struct SameOrigin(pub IpAddr);

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self> {
        let credential = match (bearer(parts)?, cookie::credential(&parts.headers)) {
            (Some(key), _) => Credential::Key(key),
            (None, Some(signed_in)) => {
                cookie::guard(parts, &service.config.base_url()).map(|()| signed_in)?
            }
            (None, None) => Credential::None,
        };
        let wanted =
            parts.headers.get(WORKSPACE).map(|id| parse_id(id.to_str().unwrap_or_default(), "workspace"));
        service
            .authenticate_in(wanted.transpose()?.map(WorkspaceId), credential, client(parts)?.address)
            .await
    }
}

impl FromRequestParts<Arc<Service>> for SameOrigin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self> {
        cookie::guard(parts, &service.config.base_url())?;
        Ok(Self(client(parts)?.address))
    }
}

pub fn client(parts: &Parts) -> Result<Client> {
    parts.extensions.get().copied().ok_or_else(|| Error::internal("a request has no client"))
}

pub fn bearer(parts: &Parts) -> Result<Option<&str>> {
    let Some(header) = parts.headers.get(AUTHORIZATION) else { return Ok(None) };
    match header.to_str().ok().and_then(|header| header.split_once(' ')) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => Ok(Some(key.trim())),
        // A proxy that guards the site with a password passes its own header on.
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("basic") => Ok(None),
        _ => Err(Error::unauthenticated("The Authorization header must be `Bearer KEY`")),
    }
}

impl<S: Send + Sync, T: DeserializeOwned, const MOST_BYTES: usize> FromRequest<S> for Body<T, MOST_BYTES> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        json(&read_body(request.into_body(), MOST_BYTES).await?).map(Self)
    }
}

pub fn too_large(what: &str, most: usize) -> Error {
    Error::new(Kind::TooLarge, "body_too_large", format!("{what} must be at most {} KiB", most >> 10))
}

pub async fn read_body(body: axum::body::Body, most: usize) -> Result<Bytes> {
    if body.size_hint().lower() > most as u64 {
        return Err(too_large("The body", most));
    }
    match tokio::time::timeout(BODY_WAIT, Limited::new(body, most).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large("The body", most)),
        _ => Err(Error::new(Kind::Timeout, "body_incomplete", "The body stopped before its end")),
    }
}

pub fn json<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // Serde would also read a struct from an array.
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("invalid_json", "The body must be a JSON object"));
    }
    serde_json::from_slice(bytes).map_err(|error| {
        // Tracking the path is slow, so it is done only to explain a failure.
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(bytes)) {
            Err(traced) if error.is_data() => at_field(traced.path().to_string(), &error),
            _ => Error::invalid("invalid_json", format!("The body is not valid JSON: {error}")),
        }
    })
}

fn at_field(field: String, cause: &dyn std::fmt::Display) -> Error {
    const MOST_ECHOED: usize = 600;
    let cause = cause.to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    let in_words =
        [("u16", "a whole number from 0"), ("u32", "a whole number from 0"), ("a sequence", "a list")];
    let cause = in_words.iter().fold(
        cause.replace("invalid digit found in string", "expected a whole number"),
        |cause, (rust, words)| cause.replace(&format!("expected {rust}"), &format!("expected {words}")),
    );
    let cause = cause.as_str();
    let code = if cause.starts_with("unknown field") { "unknown_field" } else { "invalid_field" };
    let cut = |text: &str| text[..text.floor_char_boundary(MOST_ECHOED)].to_owned();
    match field.as_str() {
        "." => Error::invalid(code, cut(cause)),
        field => Error::invalid(code, format!("{}: {}", cut(field), cut(cause))).on(cut(field)),
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        if pairs.clone().any(|(_, value)| value.contains('\0')) {
            return Err(Error::invalid("invalid_text", "The query must not contain the NUL character"));
        }
        let parsed = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        parsed.map(Self).map_err(|error| at_field(error.path().to_string(), error.inner()))
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|_| Error::not_found("thing at this path"))
    }
}
