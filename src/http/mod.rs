//! HTTP. Visits are answered here, ahead of the router that serves everything else.

pub mod api;
mod app;
mod client;
pub mod compat;
mod connection;
mod cookie;
mod extract;
mod paced;
mod problem;
mod router;
mod starting;
mod trace;
mod visit;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::future::{BoxFuture, Either, FutureExt, Ready, ready};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HOST, HeaderName, HeaderValue};
use hyper::{Method, Request};
use tower::ServiceExt;

pub use self::client::Client;
pub use self::connection::serve;
pub use self::starting::serve_while_starting;
use self::trace::Span;
pub use self::trace::Traces;
use crate::config::Role;
use crate::domain::site::Site;
use crate::domain::{DomainId, code};
use crate::metrics::RouteStats;
use crate::service::Service;

pub type Response = hyper::Response<Body>;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Everything that one listening port serves.
pub struct Front {
    service: Arc<Service>,
    router: axum::Router,
    traces: Option<Traces>,
    /// False on the metrics port, where the router answers everything.
    public: bool,
}

enum Destination {
    /// `from` is where the code starts in the path.
    Visit {
        domain: DomainId,
        from: usize,
    },
    /// A visit on the main domain, by way of Shortenkai's API.
    Shortenkai {
        from: usize,
    },
    Router,
}

/// What is needed, once the response is there, to label, count and log it.
struct Exchange {
    id: HeaderValue,
    /// Reading the clock is spared when there are no metrics to show it in.
    began: Option<Instant>,
    span: Option<Box<Span>>,
}

impl Front {
    pub fn new(service: Arc<Service>, traces: Option<Traces>) -> Arc<Self> {
        Arc::new(Self { router: router::public(&service), service, traces, public: true })
    }

    pub fn for_metrics(service: Arc<Service>) -> Arc<Self> {
        Arc::new(Self { router: router::metrics(&service), service, traces: None, public: false })
    }

    fn handle(
        self: &Arc<Self>,
        mut request: Request<Incoming>,
        peer: IpAddr,
    ) -> Either<Ready<Response>, BoxFuture<'static, Response>> {
        let span = self.traces.as_ref().map(|traces| Box::new(traces.start(&request)));
        let exchange = Exchange {
            id: request_id(&request),
            began: self.service.config.metrics_port.map(|_| Instant::now()),
            span,
        };
        let client = Client::of(peer, request.headers(), &self.service.config.trusted_proxies);
        let site = self.service.resolver.peek_site();
        let (domain, from) = match self.destination(&request, &site) {
            Destination::Visit { domain, from } => (domain, from),
            Destination::Shortenkai { from } => {
                let visit = visit::Request { request, client, domain: DomainId::MAIN, from };
                return Either::Right(self.clone().shortenkai_visit(visit, exchange).boxed());
            }
            Destination::Router => {
                request.extensions_mut().insert(client);
                return Either::Right(self.clone().route(request, exchange).boxed());
            }
        };
        let visit = visit::Request { request, client, domain, from };
        match visit.answer_from_memory(&self.service, &site) {
            Some(reply) => Either::Left(ready(self.finish_visit(visit, reply, exchange))),
            None => Either::Right(self.clone().wait_for_visit(visit, exchange).boxed()),
        }
    }

    fn destination(&self, request: &Request<Incoming>, site: &Site) -> Destination {
        let path = request.uri().path();
        if !self.public || !path.starts_with('/') {
            return Destination::Router;
        }
        if let Some(domain) = site.domain_at(host(request)) {
            return Destination::Visit { domain: domain.id, from: 1 };
        }
        if self.service.config.role == Role::Write {
            return Destination::Router;
        }
        let Some(code) = site.base.strip(path).and_then(|rest| rest.strip_prefix('/')) else {
            return Destination::Router;
        };
        // A visitor's form posts to a link named `links` too, but never as JSON.
        let is_json = || {
            request
                .headers()
                .get(CONTENT_TYPE)
                .is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(b"application/json"))
        };
        let creates = code == "links"
            && (request.method() == Method::OPTIONS || request.method() == Method::POST && is_json());
        if code.is_empty() || creates || code::is_reserved(DomainId::MAIN, code) {
            let visited = compat::shortenkai::visited(code, request.method());
            return visited.map_or(Destination::Router, |code| Destination::Shortenkai {
                from: path.len() - code.len(),
            });
        }
        Destination::Visit { domain: DomainId::MAIN, from: path.len() - code.len() }
    }

    async fn wait_for_visit(self: Arc<Self>, mut visit: visit::Request, exchange: Exchange) -> Response {
        let reply = visit.answer(&self.service).await;
        self.finish_visit(visit, reply, exchange)
    }

    async fn shortenkai_visit(self: Arc<Self>, visit: visit::Request, exchange: Exchange) -> Response {
        let response = compat::shortenkai::visit(&self.service, visit).await;
        exchange.finish(response, "visit", &self.service.metrics.visits)
    }

    fn finish_visit(&self, visit: visit::Request, reply: visit::Answer, exchange: Exchange) -> Response {
        let path = tracing::enabled!(tracing::Level::DEBUG).then(|| visit.request.uri().path().to_owned());
        let response = visit.respond(reply);
        if let Some(path) = path {
            tracing::debug!(
                path,
                status = response.status().as_u16(),
                request_id = exchange.id.to_str().ok(),
                "visit"
            );
        }
        exchange.finish(response, "visit", &self.service.metrics.visits)
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>, exchange: Exchange) -> Response {
        let (method, uri, began) = (request.method().clone(), request.uri().clone(), Instant::now());
        let mut response = tokio::select! {
            biased;
            Ok(response) = self.router.clone().oneshot(request.map(paced::Paced::from)) => response,
            error = self.service.resolver.until_silent() => error.into_response(),
        };
        let matched = response.extensions_mut().remove::<axum::extract::MatchedPath>();
        let route = matched.as_ref().map_or("other", |matched| matched.as_str());
        // The route's pattern is logged, never the path or query: either may hold a token.
        let (status, request_id) = (response.status().as_u16(), exchange.id.to_str().ok());
        let (method, micros) = (method.as_str(), began.elapsed().as_micros() as u64);
        if let Some(cause) = response.extensions().get::<problem::Cause>() {
            tracing::error!(method, route, status, request_id, cause = cause.0, "request failed");
        } else if self.public && !uri.path().ends_with("/health") && !uri.path().ends_with("/ready") {
            tracing::info!(method, route, status, micros, request_id, "request");
        }
        exchange.finish(response, route, &self.service.metrics.route(route))
    }
}

impl Exchange {
    fn finish(self, mut response: Response, route: &str, stats: &RouteStats) -> Response {
        if let Some(began) = self.began {
            stats.observe(response.status().as_u16(), began.elapsed());
        }
        if let Some(span) = self.span {
            span.end(route, response.status(), &self.id);
        }
        response.headers_mut().insert(REQUEST_ID, self.id);
        response
    }
}

fn host<B>(request: &Request<B>) -> &str {
    request.uri().host().or_else(|| request.headers().get(HOST)?.to_str().ok()).unwrap_or_default()
}

/// The caller's id if it is safe to echo and log, else a new one.
fn request_id<B>(request: &Request<B>) -> HeaderValue {
    let sane = |id: &&HeaderValue| {
        matches!(id.len(), 1..=128)
            && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+=@".contains(byte))
    };
    request.headers().get(REQUEST_ID).filter(sane).cloned().unwrap_or_else(|| {
        let mut digits = [0; 20];
        hex::encode_to_slice(rand::random::<[u8; 10]>(), &mut digits).expect("two digits a byte");
        HeaderValue::from_bytes(&digits).expect("hex digits fit a header")
    })
}
