//! The dashboard's cookies, and the guard that keeps other origins from writing with them.

use std::time::Duration;

use hyper::header::{COOKIE, HOST, HeaderValue, ORIGIN, SET_COOKIE};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method};

use crate::domain::site::BaseUrl;
use crate::domain::{Error, Kind, Result, WorkspaceId};
use crate::service::Credential;
use crate::service::accounts::{SIGN_IN_LIFE, SignedIn};

const SIGN_IN: &str = "linklet_session";
/// A preference that grants nothing. Downloads need it, because a browser's link can't send a header.
const WORKSPACE: &str = "linklet_workspace";
const THEME: &str = "linklet_theme";
const PREFERENCE_LIFE: Duration = Duration::from_hours(365 * 24);

fn read<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Another site's cookie on this host need not be text.
    let pairs =
        headers.get_all(COOKIE).into_iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
        .find(|value| !value.is_empty())
}

pub fn secret(headers: &HeaderMap) -> Option<&str> {
    read(headers, SIGN_IN)
}

pub fn credential(headers: &HeaderMap) -> Option<Credential<'_>> {
    let last_workspace = read(headers, WORKSPACE).and_then(|id| id.parse().ok()).map(WorkspaceId);
    secret(headers).map(|secret| Credential::SignIn { secret, last_workspace })
}

/// `light`, `dark` or `system`.
pub fn theme(headers: &HeaderMap) -> &'static str {
    known_theme(read(headers, THEME).unwrap_or_default())
}

fn known_theme(name: &str) -> &'static str {
    ["light", "dark"].into_iter().find(|&theme| theme == name).unwrap_or("system")
}

pub fn start(base: &BaseUrl, signed_in: &SignedIn) -> HeaderMap {
    let workspace = signed_in.workspace.map(|id| (WORKSPACE, id.0.to_string()));
    set(base, SIGN_IN_LIFE, [Some((SIGN_IN, signed_in.secret.clone())), workspace])
}

pub fn end(base: &BaseUrl) -> HeaderMap {
    set(base, Duration::ZERO, [SIGN_IN, WORKSPACE].map(|name| Some((name, String::new()))))
}

pub fn prefer(base: &BaseUrl, workspace: Option<WorkspaceId>, theme: Option<&str>) -> HeaderMap {
    let theme = theme.map(|name| (THEME, known_theme(name).to_owned()));
    set(base, PREFERENCE_LIFE, [workspace.map(|id| (WORKSPACE, id.0.to_string())), theme])
}

fn set(base: &BaseUrl, life: Duration, cookies: [Option<(&str, String)>; 2]) -> HeaderMap {
    let path = if base.path().is_empty() { "/" } else { base.path() };
    let (life, secure) = (life.as_secs(), if base.is_https() { "; Secure" } else { "" });
    let line = |(name, value)| {
        let line = format!("{name}={value}; Max-Age={life}; Path={path}; HttpOnly; SameSite=Lax{secure}");
        HeaderValue::try_from(line).ok()
    };
    cookies.into_iter().flatten().filter_map(line).map(|line| (SET_COOKIE, line)).collect()
}

/// Refuses a write that a page of another origin made a browser send. A request with neither header is
/// not from a browser. Browsers omit `Sec-Fetch-Site` over plain http, and then `Origin` decides.
pub fn guard(parts: &Parts, base: &BaseUrl) -> Result<()> {
    let text = |name: &str| parts.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_own = |origin: &str| {
        let reached = |authority| {
            [HOST.as_str(), "x-forwarded-host"].into_iter().any(|name| text(name) == Some(authority))
        };
        origin == base.origin()
            || origin.strip_prefix("https://").is_some_and(reached)
            || !base.is_https() && origin.strip_prefix("http://").is_some_and(reached)
    };
    let allowed = match text("sec-fetch-site") {
        _ if matches!(parts.method, Method::GET | Method::HEAD | Method::OPTIONS) => true,
        Some(site) => matches!(site, "same-origin" | "none"),
        None => text(ORIGIN.as_str()).is_none_or(is_own),
    };
    let detail = "A page of another origin may not write with the sign-in cookie. If this is Linklet's own page, \
                  set PUBLIC_BASE_URL to the address in the browser";
    if allowed { Ok(()) } else { Err(Error::new(Kind::Forbidden, "cross_origin", detail)) }
}
