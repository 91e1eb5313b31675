//! Pages through a running Shlink, YOURLS or Kutt, and writes its links out as JSON Lines for the importer.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use indicatif::ProgressBar;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{RequestBuilder, Url};
use serde_json::{Value, json};

use crate::cli::client::{cause, http_client, text};
use crate::cli::exit::{Exit, Failure};
use crate::domain::target::with_scheme;
use crate::http::compat::shlink::rules;

const ATTEMPTS: u32 = 5;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Shortener {
    Shlink,
    Yourls,
    Kutt,
}

struct Remote<'a> {
    shortener: Shortener,
    http: reqwest::Client,
    base: String,
    key: &'a str,
    /// 2 for an older Shlink that does not know version 3.
    shlink_version: u8,
}

pub async fn fetch(shortener: Shortener, url: &str, key: &str, bar: &ProgressBar) -> Result<File> {
    let url = Url::parse(&with_scheme(url)).ok().filter(|url| url.scheme().starts_with("http"));
    let url = url.context("With --from, give the shortener's URL, such as https://s.example.com")?;
    let base = url[..url::Position::AfterPath].trim_end_matches('/');
    let endings = ["/yourls-api.php", "/admin", "/api/v2", "/rest/v3", "/rest/v2", "/rest"];
    let base = endings.iter().find_map(|ending| base.strip_suffix(ending)).unwrap_or(base).to_owned();
    let mut remote = Remote { shortener, http: http_client(&url)?, base, key, shlink_version: 3 };

    let mut out = BufWriter::new(tempfile::tempfile()?);
    let (mut fetched, mut previous) = (0, Vec::new());
    for page in 1.. {
        let (links, total) = remote.page(page, fetched).await?;
        if links.is_empty() && fetched < total || !links.is_empty() && links == previous {
            bail!("{shortener:?} has {total} links but listed only {fetched}; nothing was imported");
        }
        for link in &links {
            writeln!(out, "{}", remote.complete(link.clone()).await?)?;
        }
        fetched += links.len() as u64;
        bar.set_length(total);
        bar.set_position(fetched);
        if fetched >= total {
            break;
        }
        previous = links;
    }
    if fetched == 0 {
        bail!("{shortener:?} lists no links for that key");
    }
    let mut file = out.into_inner()?;
    file.rewind()?;
    Ok(file)
}

impl Remote<'_> {
    /// A page of links, and how many there are in all.
    async fn page(&mut self, page: u64, fetched: u64) -> Result<(Vec<Value>, u64)> {
        let (links, total) = match self.shortener {
            Shortener::Shlink => {
                let path = format!("/short-urls?page={page}&itemsPerPage=500&orderBy=dateCreated-ASC");
                let mut reply = self.call(self.shlink(&path)).await;
                let is_missing =
                    |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Failure(Exit::NotFound, _)));
                if page == 1 && reply.as_ref().is_err_and(is_missing) {
                    self.shlink_version = 2;
                    reply = self.call(self.shlink(&path)).await;
                }
                let reply = reply?;
                let list = &reply["shortUrls"];
                (list["data"].as_array().cloned(), count(&list["pagination"]["totalItems"]))
            }
            Shortener::Yourls => {
                let start = fetched.to_string();
                let form = [("action", "stats"), ("filter", "last"), ("limit", "500"), ("start", &start)];
                // In the body, the signature stays out of the other server's logs.
                let form = [&form[..], &[("format", "json"), ("signature", self.key)]].concat();
                let request = self.http.post(format!("{}/yourls-api.php", self.base));
                let request = request.header("content-type", "application/x-www-form-urlencoded");
                let reply = self.call(request.body(serde_urlencoded::to_string(form)?)).await?;
                let links = reply["links"].as_object().into_iter().flatten();
                let mut links: Vec<_> = links.collect();
                links.sort_by_key(|(key, _)| (key.len(), key.as_str()));
                (
                    Some(links.into_iter().map(|(_, link)| link.clone()).collect()),
                    count(&reply["stats"]["total_links"]),
                )
            }
            Shortener::Kutt => {
                let request = self.http.get(format!("{}/api/v2/links?limit=50&skip={fetched}", self.base));
                let reply = self.call(request.header("x-api-key", self.key)).await?;
                (reply["data"].as_array().cloned(), count(&reply["total"]))
            }
        };
        links.zip(total).with_context(|| format!("{} did not answer as {:?} does", self.base, self.shortener))
    }

    /// Adds a Shlink link's rules, which its list leaves out. If ours can't express them all, the importer says so.
    async fn complete(&self, mut link: Value) -> Result<Value> {
        if link["hasRedirectRules"] == true {
            let code = utf8_percent_encode(text(&link, "shortCode"), NON_ALPHANUMERIC);
            let request = self.shlink(&format!("/short-urls/{code}/redirect-rules"));
            let mut reply = self.call(request.query(&[("domain", link["domain"].as_str())])).await?;
            if let Ok(theirs) = serde_json::from_value(reply["redirectRules"].take())
                && let Ok(ours) = rules::ours(theirs)
            {
                link["rules"] = json!(ours);
            }
        }
        Ok(link)
    }

    fn shlink(&self, path: &str) -> RequestBuilder {
        self.http
            .get(format!("{}/rest/v{}{path}", self.base, self.shlink_version))
            .header("x-api-key", self.key)
    }

    /// Waits and tries again while the other server is busy or limits us.
    async fn call(&self, request: RequestBuilder) -> Result<Value> {
        let (name, mut attempt) = (format!("{:?} at {}", self.shortener, self.base), 0);
        let request = request.header("accept", "application/json").timeout(Duration::from_secs(120));
        let reply = loop {
            attempt += 1;
            let request = request.try_clone().context("--key has characters that a header can't hold")?;
            let unreachable =
                |error| Failure(Exit::Unreachable, format!("Can't reach {name}: {}", cause(error)));
            let reply = request.send().await.map_err(unreachable)?;
            if !matches!(reply.status().as_u16(), 429 | 502..=504) || attempt == ATTEMPTS {
                break reply;
            }
            let asked = reply.headers().get("retry-after").and_then(|wait| wait.to_str().ok()?.parse().ok());
            tokio::time::sleep(Duration::from_secs(asked.unwrap_or(1 << attempt).min(60))).await;
        };
        let status = reply.status();
        let body: Value = reply.json().await.unwrap_or_default();
        // Older versions of YOURLS refuse with a 200.
        let code = count(&body["errorCode"]).unwrap_or(status.as_u16().into());
        let said = ["detail", "message", "error"].into_iter().find_map(|field| body[field].as_str());
        let said = said.map_or_else(|| status.to_string(), str::to_owned);
        bail!(match code {
            200..=299 => return Ok(body),
            300..=399 => Failure(
                Exit::Refused,
                format!("{name} redirects: give the URL it leads to, perhaps with https")
            ),
            401 | 403 => Failure(Exit::Denied, format!("{name} refused the key: {said}")),
            404 => Failure(Exit::NotFound, format!("There is no API of {name}: {said}")),
            _ => Failure(Exit::Unreachable, format!("{name} failed: {said}")),
        })
    }
}

/// YOURLS, and Kutt on some databases, write numbers as strings.
fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
