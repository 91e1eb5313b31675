//! Visits: from a request to an arrival, and from the reply to a response.

mod pages;

use std::time::Duration;

use axum::body::Body;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{ACCEPT_LANGUAGE, ALLOW, CACHE_CONTROL, HeaderValue, LOCATION, REFERER, USER_AGENT};
use hyper::{HeaderMap, Method, StatusCode};

pub use self::pages::refuse;
use super::{Client, Response};
use crate::config::Role;
use crate::domain::routing::Intent;
use crate::domain::site::Site;
use crate::domain::{DomainId, Error, Kind, Result};
use crate::service::Service;
use crate::service::visit::{Arrival, Reply};

const MAX_FORM_BYTES: usize = 16 * 1024;
const FORM_WAIT: Duration = Duration::from_secs(15);

pub type Answer = Result<Reply>;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Form {
    password: String,
    /// The site that led to the form, which the browser does not send again.
    referrer: Option<String>,
}

pub struct Request {
    pub request: hyper::Request<Incoming>,
    pub client: Client,
    pub domain: DomainId,
    /// Where the code starts in the path.
    pub from: usize,
}

impl Request {
    /// Answers if that needs no waiting.
    pub fn answer_from_memory(&self, service: &Service, site: &Site) -> Option<Answer> {
        if service.config.role == Role::Write {
            let detail = "A custom domain serves only links, and this node serves none (SERVER_ROLE=write)";
            return Some(Err(Error::new(Kind::Misdirected, "misdirected", detail)));
        }
        if let Err(refusal) = service.admit_visitor(self.client.address) {
            return Some(Err(refusal));
        }
        if site.domain(self.domain).is_some_and(|domain| domain.removed) {
            return Some(Ok(Reply::NotFound));
        }
        match *self.request.method() {
            Method::GET | Method::HEAD => service.visit_from_memory(&self.arrival(service), site).map(Ok),
            Method::POST => None,
            _ => Some(Err(Error::new(
                Kind::MethodNotAllowed,
                "method_not_allowed",
                "A short URL takes GET, HEAD and POST",
            ))),
        }
    }

    pub async fn answer(&mut self, service: &Service) -> Answer {
        let form = if self.request.method() == Method::POST { Box::pin(self.form()).await } else { None };
        let (Form { password, referrer }, mut arrival) = (form.unwrap_or_default(), self.arrival(service));
        arrival.referer = referrer.as_deref().map_or(arrival.referer, str::as_bytes);
        let reply = service.visit(arrival, &password).await?;
        if !matches!(reply, Reply::NotFound) {
            return Ok(reply);
        }
        // The miss waited for the change log, which may have told of this host.
        let site = service.resolver.site();
        let Some(domain) = site.domain_at(super::host(&self.request)).filter(|domain| !domain.removed) else {
            let is_docs = matches!(arrival.path.trim_end_matches('/'), "docs" | "swagger/index.html");
            let to_docs = is_docs
                && self.domain == DomainId::MAIN
                && (service.config.role != Role::Read || service.config.public_base_url.is_some());
            return Ok(if to_docs { Reply::found(format!("{}/api/docs", site.base.path())) } else { reply });
        };
        if domain.id != self.domain {
            (self.domain, self.from) = (domain.id, 1);
            return Box::pin(self.answer(service)).await;
        }
        Ok(site.redirect_for_miss(domain, arrival.path).map_or(reply, |target| Reply::found(target.as_str())))
    }

    /// A body that is not our form may be meant for the target of a 307.
    async fn form(&mut self) -> Option<Form> {
        let body = Limited::new(self.request.body_mut(), MAX_FORM_BYTES).collect();
        serde_urlencoded::from_bytes(&tokio::time::timeout(FORM_WAIT, body).await.ok()?.ok()?.to_bytes()).ok()
    }

    fn arrival<'a>(&'a self, service: &Service) -> Arrival<'a> {
        let (uri, headers) = (self.request.uri(), self.request.headers());
        let mut arrival = Arrival {
            domain: self.domain,
            path: &uri.path()[self.from..],
            query: uri.query().unwrap_or_default(),
            intent: match *self.request.method() {
                Method::POST => Intent::Submit { password_checked: false },
                Method::HEAD => Intent::Peek,
                _ => Intent::Follow,
            },
            address: self.client.address,
            user_agent: b"",
            referer: b"",
            accept_language: b"",
            country: None,
        };
        let country_header =
            service.config.country_header.as_deref().filter(|_| self.client.via_trusted_proxy);
        // One pass is quicker than a look-up for each.
        for (name, value) in headers {
            match name.as_str() {
                _ if name == USER_AGENT => arrival.user_agent = value.as_bytes(),
                _ if name == REFERER => arrival.referer = value.as_bytes(),
                _ if name == ACCEPT_LANGUAGE => arrival.accept_language = value.as_bytes(),
                "sec-purpose" | "purpose" | "x-purpose" | "x-moz"
                    if arrival.intent == Intent::Follow && is_ahead_of_user(value) =>
                {
                    arrival.intent = Intent::Peek;
                }
                name if Some(name) == country_header => arrival.country = Some(value.as_bytes()),
                _ => {}
            }
        }
        arrival
    }

    pub fn respond(self, answer: Answer) -> Response {
        let mut headers = self.request.into_parts().0.headers;
        match answer {
            Ok(Reply::Redirect { location, status, cache_seconds }) => {
                // The request's table is reused, which spares two allocations.
                headers.clear();
                redirect(headers, location, status, cache_seconds)
            }
            Ok(other) => pages::show(&other, &headers),
            Err(error) => {
                let mut response = refuse(&error, &headers);
                if error.kind == Kind::MethodNotAllowed {
                    response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD, POST"));
                }
                response
            }
        }
    }
}

fn is_ahead_of_user(purpose: &HeaderValue) -> bool {
    ["prefetch", "prerender", "preview"].iter().any(|word| purpose.as_bytes().starts_with(word.as_bytes()))
}

fn redirect(mut headers: HeaderMap, location: String, status: u16, cache_seconds: Option<u32>) -> Response {
    let (Ok(location), Ok(status)) =
        (HeaderValue::from_maybe_shared(Bytes::from(location)), StatusCode::from_u16(status))
    else {
        return refuse(&Error::internal("a stored link does not fit a redirect"), &headers);
    };
    let keep = cache_seconds.and_then(|seconds| format!("private, max-age={seconds}").try_into().ok());
    headers.insert(LOCATION, location);
    headers.insert(CACHE_CONTROL, keep.unwrap_or(HeaderValue::from_static("no-store")));
    let mut response = Response::new(Body::empty());
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}
