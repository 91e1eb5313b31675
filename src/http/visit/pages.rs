//! What a visitor sees when they are not redirected: a page for a browser, a problem document for the rest.

use std::sync::LazyLock;

use askama::Template;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use sha2::{Digest, Sha256};

use crate::domain::link::Status;
use crate::domain::target::Parts;
use crate::domain::{Error, Kind};
use crate::http::Response;
use crate::http::problem::{self, Problem};
use crate::service::visit::Reply;

/// Inline, because a custom domain serves nothing but links.
const STYLE: &str = include_str!("../../../assets/visitor.css");

/// No `form-action`: Chrome would apply it to the redirect that follows the POST.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    )
});

/// Drawn once, since a flood of made-up codes asks for nothing else.
static UNKNOWN: LazyLock<(Error, Bytes)> = LazyLock::new(|| {
    let error = Error::not_found("link");
    let page = Page::about(&error).draw();
    (error, page)
});

#[derive(Template, Default)]
#[template(path = "visitor.html")]
struct Page<'a> {
    heading: &'a str,
    text: String,
    form: Option<Form>,
    referrer: Option<&'a str>,
    /// A target, and its host.
    destination: Option<(&'a str, &'a str)>,
}

enum Form {
    Password { was_wrong: bool },
    Confirmation,
}

impl<'a> Page<'a> {
    fn new(heading: &'a str, text: &str) -> Self {
        Self { heading, text: text.to_owned(), ..Self::default() }
    }

    fn about(error: &'a Error) -> Self {
        match error.kind {
            Kind::NotFound => Self::new(
                "Link not found",
                "Check the address for a typo, or ask whoever gave it to you for a new one.",
            ),
            Kind::Gone => Self::new(&error.detail, "Ask whoever gave it to you for a new one."),
            Kind::Unavailable => Self::new(
                "Back in a moment",
                "This link can’t be looked up right now. Please try again shortly.",
            ),
            _ => Self::new("That didn’t work", &format!("{}.", Problem::from(error).detail)),
        }
    }

    fn draw(&self) -> Bytes {
        self.render().expect("a string takes any text").into()
    }
}

fn html(page: Bytes) -> impl IntoResponse {
    let fixed = HeaderValue::from_static;
    let headers = [
        (header::CONTENT_TYPE, fixed("text/html; charset=utf-8")),
        (header::CACHE_CONTROL, fixed("no-store")),
        (header::CONTENT_SECURITY_POLICY, fixed(&POLICY)),
        (header::REFERRER_POLICY, fixed("no-referrer")),
        (HeaderName::from_static("x-robots-tag"), fixed("noindex")),
    ];
    (headers, axum::body::Body::from(page))
}

fn wants_page(request: &HeaderMap) -> bool {
    request
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains("text/html"))
}

pub fn refuse(error: &Error, request: &HeaderMap) -> Response {
    if error.kind == Kind::Internal {
        tracing::error!(cause = error.detail, "a visit failed");
    }
    if !wants_page(request) {
        return error.clone().into_response();
    }
    problem::with_status(
        error,
        html(if error.kind == Kind::NotFound { UNKNOWN.1.clone() } else { Page::about(error).draw() }),
    )
}

pub fn show(reply: &Reply, request: &HeaderMap) -> Response {
    let gone = |code, detail| refuse(&Error::new(Kind::Gone, code, detail), request);
    let page = match reply {
        Reply::NotFound | Reply::Redirect { .. } => return refuse(&UNKNOWN.0, request),
        Reply::Gone(Status::Expired) => return gone("link_expired", "This link has expired"),
        Reply::Gone(Status::Exhausted) => return gone("link_used_up", "This link has been used up"),
        Reply::Gone(_) => return gone("link_disabled", "This link has been disabled"),
        Reply::Barred => return gone("link_blocked", "This link has been blocked"),
        Reply::AskPassword { was_wrong } => Page {
            form: Some(Form::Password { was_wrong: *was_wrong }),
            ..Page::new("Password needed", "Enter the password that came with this link.")
        },
        Reply::AskConfirmation => Page {
            form: Some(Form::Confirmation),
            ..Page::new(
                "Open this link?",
                "It may work only a limited number of times, so it opens only when you say so.",
            )
        },
        Reply::Preview(None) => {
            Page::new("This link is protected", "Its owner does not show where it leads before it is opened.")
        }
        Reply::Preview(Some(target)) => Page {
            destination: Some((target, Parts::of(target).host())),
            ..Page::new("Where this link leads", "")
        },
    };
    let referrer =
        request.get(header::REFERER).and_then(|url| url.to_str().ok()).map(|url| Parts::of(url).origin);
    let page = Page { referrer: referrer.filter(|origin| origin.len() < 300), ..page };
    let wrong = matches!(reply, Reply::AskPassword { was_wrong: true });
    (if wrong { StatusCode::UNAUTHORIZED } else { StatusCode::OK }, html(page.draw())).into_response()
}
