//! Calls a running server's API for the client commands.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use percent_encoding::percent_decode_str;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde_json::Value;

use super::exit::{Exit, Failure};
use crate::config::Config;

pub struct Client {
    http: reqwest::Client,
    base: String,
    key: Option<String>,
}

/// Redirects are not followed, so that a key goes only where it was meant to.
pub fn http_client(server: &Url) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("linklet/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10));
    let builder = if is_loopback(server) { builder.no_proxy() } else { builder };
    // Plain HTTP must work on a machine that has no certificates.
    Ok(if server.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()?)
}

/// Only the usual spellings: another loopback address can be another server, which must not get the admin key.
fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// The innermost cause, which unlike the outer ones never repeats a URL that may hold a key.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}

impl Client {
    pub fn new(config: &Config) -> Result<Self> {
        let address = match config.bind_address {
            address if !address.is_unspecified() => address,
            address if address.is_ipv4() => Ipv4Addr::LOCALHOST.into(),
            _ => Ipv6Addr::LOCALHOST.into(),
        };
        let local = format!("http://{}{}", SocketAddr::new(address, config.port), config.base_url().path());
        let base = config.client_url.as_ref().map_or(local.clone(), |url| url.as_str().to_owned());
        let url = Url::parse(&base)?;
        let is_local = base == local || is_loopback(&url) && url.port_or_known_default() == Some(config.port);
        let from_file = || Some(std::fs::read_to_string(config.admin_key_file()).ok()?.trim().to_owned());
        let admin_key = || config.admin_api_key.clone().or_else(from_file);
        let key = config.client_key.clone().or_else(|| is_local.then(admin_key).flatten());
        Ok(Self { http: http_client(&url)?, base, key })
    }

    /// `path` is below `/api/v1`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/api/v1{path}", self.base));
        self.key.iter().fold(request, |request, key| request.bearer_auth(key))
    }

    pub async fn check_ready(&self) -> Result<()> {
        self.send(self.http.get(format!("{}/ready", self.base)).timeout(Duration::from_secs(2)))
            .await
            .map(drop)
    }

    /// Any reply but a success is an error that says what the server said.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let reply = request.send().await.map_err(|error| self.unreachable(error))?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let problem: Value = reply.json().await.unwrap_or_default();
        let Some(detail) = problem["detail"].as_str() else {
            let message =
                format!("{} answered {status}, and not as Linklet does: check LINKLET_URL", self.base);
            bail!(Failure(Exit::Unreachable, message));
        };
        bail!(match status.as_u16() {
            401 if self.key.is_none() => Failure(
                Exit::Denied,
                format!("{} needs a key: set LINKLET_API_KEY, or on its own machine DATA_DIR", self.base),
            ),
            401 =>
                Failure(Exit::Denied, format!("{detail} (check LINKLET_API_KEY, or DATA_DIR for admin.key)")),
            403 => Failure(Exit::Denied, detail.into()),
            404 => Failure(Exit::NotFound, detail.into()),
            429 | 500.. => Failure(Exit::Unreachable, detail.into()),
            _ => Failure(Exit::Refused, detail.into()),
        })
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value> {
        let reply = self.send(request).await?.json().await;
        reply.with_context(|| format!("{} did not answer as Linklet does: check LINKLET_URL", self.base))
    }

    /// The items of every page of a list.
    pub async fn all(&self, path: &str) -> Result<Vec<Value>> {
        let (mut all, mut cursor) = (Vec::new(), None);
        loop {
            let page = self.json(self.request(Method::GET, path).query(&[("cursor", &cursor)])).await?;
            all.extend_from_slice(items(&page, "items"));
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                return Ok(all);
            }
        }
    }

    pub fn unreachable(&self, error: reqwest::Error) -> Failure {
        let message = if error.is_connect() {
            format!(
                "No server answers at {} ({}). Start one with `linklet serve`, or set LINKLET_URL",
                self.base,
                cause(error)
            )
        } else {
            format!("The request to {} failed: {}", self.base, cause(error))
        };
        Failure(Exit::Unreachable, message)
    }

    /// The link that a person means by a code, a short URL or an id.
    pub async fn find(&self, name: &str, within: &OnDomain) -> Result<Value> {
        let url = Url::parse(name).ok().filter(Url::has_host);
        let path = percent_decode_str(url.as_ref().map_or(name, Url::path)).decode_utf8_lossy();
        let domain = within.domain.as_deref();
        let mut code = Some(path.trim_matches('/')).filter(|code| !code.is_empty());
        while let Some(wanted) = code {
            let query = [("code", Some(wanted)), ("domain", domain)];
            let mut page = self.json(self.request(Method::GET, "/links").query(&query)).await?;
            let mut links = page["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
            if let Some(url) = &url {
                links.retain(|link| is_under(url, link, path.trim_matches('/').len() - wanted.len()));
            }
            if links.len() > 1 {
                bail!("{name} is a code on several domains: give its short URL, or --domain");
            }
            if let Some(link) = links.pop() {
                return Ok(link);
            }
            // A short URL's path may start with the server's base path.
            code = url.as_ref().and_then(|_| Some(wanted.split_once('/')?.1));
        }
        if name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return self.json(self.request(Method::GET, &format!("/links/{name}"))).await;
        }
        bail!(Failure(Exit::NotFound, format!("No link is called {name}")))
    }
}

/// Whether a link is on the URL's host, below the first `skipped` bytes of its path.
fn is_under(url: &Url, link: &Value, skipped: usize) -> bool {
    let Ok(own) = Url::parse(text(link, "shortUrl")) else { return false };
    let base_length = percent_decode_str(own.path()).count().saturating_sub(text(link, "code").len() + 1);
    (own.host() == url.host() || is_loopback(&own) && is_loopback(url)) && base_length == skipped
}

#[derive(Args)]
pub struct OnDomain {
    /// The domain that the code is on
    #[arg(long)]
    pub domain: Option<String>,
}

/// A field of a reply; empty if it is null.
pub fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

/// A list in a reply; empty if it is null.
pub fn items<'a>(object: &'a Value, field: &str) -> &'a [Value] {
    object[field].as_array().map_or(&[], Vec::as_slice)
}

pub fn link_path(link: &Value) -> String {
    format!("/links/{}", text(link, "id"))
}
