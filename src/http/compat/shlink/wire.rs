//! Shlink's keys, query parameters, numbered pages and error types.

use std::ops::Range;
use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::response::IntoResponse;
use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use serde_json::{Value, json};

use super::Reply;
use crate::domain::caller::Caller;
use crate::domain::{Error, Kind, Result, Time};
use crate::http::Response;
use crate::http::extract::{Query, bearer, client};
use crate::http::problem::{Problem, status_of, with_status};
use crate::service::{Credential, Service};

/// What Shlink's web client asks for at most.
const MAX_PER_PAGE: usize = 5000;

pub struct Refusal(Box<(Error, StatusCode, &'static str, Value)>);

impl Refusal {
    /// `name` ends the error's type, and `extra` is an object of the fields that go with it.
    pub fn new(error: Error, name: &'static str, extra: Value) -> Self {
        let status = if name == "non-unique-slug" { StatusCode::BAD_REQUEST } else { status_of(error.kind) };
        Self(Box::new((error, status, name, extra)))
    }

    pub fn not_implemented(name: &'static str, detail: &str) -> Self {
        Self(Box::new((Error::invalid("unsupported", detail), StatusCode::NOT_IMPLEMENTED, name, json!({}))))
    }

    /// Gives errors of one kind a more exact type.
    pub fn when(kind: Kind, name: &'static str, extra: Value) -> impl FnOnce(Error) -> Self {
        move |error| if error.kind == kind { Self::new(error, name, extra) } else { error.into() }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let element =
            error.field.as_deref().map(|field| match field.split(['[', '.']).next().unwrap_or(field) {
                "url" => "longUrl",
                "code" => "customSlug",
                "startsAt" => "validSince",
                "expiresAt" => "validUntil",
                "maxClicks" => "maxVisits",
                "rules" => "redirectRules",
                "rootRedirect" => "baseUrlRedirect",
                "notFoundRedirect" => "invalidShortUrlRedirect",
                same => same,
            });
        let (name, extra) = match error.kind {
            Kind::Invalid => ("invalid-data", json!({ "invalidElements": Vec::from_iter(element) })),
            Kind::Unauthenticated => ("invalid-api-key", json!({})),
            Kind::Forbidden => ("forbidden", json!({})),
            Kind::NotFound => ("not-found", json!({})),
            Kind::Internal => ("internal-server-error", json!({})),
            _ => ("request-failed", json!({})),
        };
        Self::new(error, name, extra)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (error, status, name, mut body) = *self.0;
        let words = name.replace('-', " ");
        body["type"] = format!("https://shlink.io/api/error/{name}").into();
        body["title"] = (words[..1].to_uppercase() + &words[1..]).into();
        body["detail"] = Problem::from(&error).detail.into();
        body["status"] = status.as_u16().into();
        let mut response = with_status(&error, ([(CONTENT_TYPE, "application/problem+json")], Json(body)));
        *response.status_mut() = status;
        response
    }
}

pub fn unsupported(field: &str, why: &str) -> Error {
    Error::invalid("unsupported", format!("{field} {why}")).on(field)
}

/// The caller, by key alone.
pub struct Key(pub Caller);

impl Key {
    /// `in_query` is the key of the one call that takes it there.
    pub async fn of(parts: &Parts, service: &Service, in_query: Option<&str>) -> Reply<Self> {
        let header = parts.headers.get("x-api-key").and_then(|key| key.to_str().ok());
        let Some(key) = in_query.or(header).or(bearer(parts)?).filter(|key| !key.is_empty()) else {
            let error = Error::unauthenticated("Send an API key in the X-Api-Key header");
            return Err(Refusal::new(
                error,
                "missing-authentication",
                json!({ "expectedHeaders": ["X-Api-Key"] }),
            ));
        };
        Ok(Self(service.authenticate(Credential::Key(key), client(parts)?.address).await?))
    }
}

impl FromRequestParts<Arc<Service>> for Key {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Reply<Self> {
        Self::of(parts, service, None).await
    }
}

pub struct Parameters(Vec<(String, String)>);

impl<S: Send + Sync> FromRequestParts<S> for Parameters {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Reply<Self> {
        let Query::<Vec<(String, String)>>(mut pairs) = Query::from_request_parts(parts, state).await?;
        pairs.retain(|(_, value)| !value.is_empty());
        Ok(Self(pairs))
    }
}

impl Parameters {
    /// A filter that was passed over would give a wrong list that looks right.
    pub fn allow(&self, known: &[&str]) -> Result<()> {
        let is_known =
            |name: &str| ["page", "itemsPerPage"].iter().chain(known).any(|known| *known == bare(name));
        match self.0.iter().find(|(name, _)| !is_known(name)) {
            Some((name, _)) => {
                Err(unsupported(&format!("{name:.40}"), "is not a parameter that Linklet supports here"))
            }
            None => Ok(()),
        }
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(own, _)| bare(own) == name).map(|(_, value)| value.clone()).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn is(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| !matches!(value, "false" | "0"))
    }

    /// The plus of an offset arrives as a space unless the client escaped it.
    pub fn time(&self, name: &str) -> Result<Option<Time>> {
        let parse =
            |text: &str| text.replace(' ', "+").parse().or_else(|_| format!("{text}T00:00:00Z").parse());
        self.get(name).map(parse).transpose().map_err(|error: Error| error.on(name))
    }

    /// `DEFAULT` is the main domain.
    pub fn domain<'a>(&'a self, main: &'a str) -> Option<&'a str> {
        self.get("domain").map(|domain| if domain == "DEFAULT" { main } else { domain })
    }

    /// `None` for `usual` means every item.
    pub fn paging(&self, usual: Option<usize>) -> Result<Paging> {
        let number = |name| {
            let wrong =
                |_| Error::invalid("invalid_field", format!("{name} must be a whole number")).on(name);
            self.get(name).map(|text| text.parse::<i32>().map_err(wrong)).transpose()
        };
        let size = number("itemsPerPage")?.map_or(usual, |size| (size > 0).then_some(size as usize));
        Ok(Paging { page: number("page")?.unwrap_or(1).max(1) as usize, size })
    }
}

/// `tags[]` and `tags[0]` are both `tags`.
fn bare(name: &str) -> &str {
    name.split('[').next().unwrap_or(name)
}

pub struct Paging {
    page: usize,
    size: Option<usize>,
}

impl Paging {
    /// The positions to fetch. Only [`Paging::of`] knows whether they are all that was asked for.
    pub fn range(&self) -> Range<usize> {
        let size = self.size.unwrap_or(i32::MAX as usize);
        let start = (self.page - 1) * size;
        start..start + size.min(MAX_PER_PAGE)
    }

    pub fn of(&self, items: Vec<Value>, total: u64) -> Result<Value> {
        let size = self.size.map_or(total, |size| size as u64);
        if size.min(total) > MAX_PER_PAGE as u64 {
            return Err(unsupported(
                "itemsPerPage",
                &format!("must be from 1 to {MAX_PER_PAGE} for a list this long"),
            ));
        }
        let pagination = json!({
            "currentPage": self.page,
            "pagesCount": total.div_ceil(size.max(1)).max(1),
            "itemsPerPage": size,
            "itemsInCurrentPage": items.len(),
            "totalItems": total,
        });
        Ok(json!({ "data": items, "pagination": pagination }))
    }
}
