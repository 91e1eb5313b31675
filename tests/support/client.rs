//! An HTTP client that follows no redirects and keeps no cookies.

use std::pin::Pin;

use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder};

use super::{PATIENCE, Value, text};

pub const BROWSER: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36";

#[derive(Clone)]
pub struct Caller {
    http: reqwest::Client,
    base: String,
    headers: HeaderMap,
}

/// A request, sent when it is awaited.
pub struct Call(pub RequestBuilder);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Caller {
    pub fn new(base: String) -> Self {
        let _ = linklet::store::tls::provider().install_default();
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(PATIENCE);
        Self { http: http.no_proxy().tls_certs_only([]).build().unwrap(), base, headers: HeaderMap::new() }
    }

    /// The same caller with a header on every request.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.insert(name.parse::<HeaderName>().unwrap(), value.parse().unwrap());
        caller
    }

    pub fn call(&self, method: &str, path: &str) -> Call {
        let method: Method = method.parse().unwrap();
        Call(self.http.request(method, format!("{}{path}", self.base)).headers(self.headers.clone()))
    }

    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path)
    }

    pub fn post(&self, path: &str, body: Value) -> Call {
        self.call("POST", path).json(&body)
    }

    pub fn patch(&self, path: &str, body: Value) -> Call {
        self.call("PATCH", path).json(&body)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.call("DELETE", path)
    }

    /// Creates a link.
    pub async fn link(&self, fields: Value) -> Value {
        self.post("/links", fields).await.expect(201)
    }

    /// Creates links in batches, all of which must succeed.
    pub async fn links(&self, all: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let mut links = Vec::new();
        for batch in all.into_iter().collect::<Vec<_>>().chunks(1000) {
            let mut reply = self.post("/links/batch", serde_json::json!({"links": batch})).await.expect(200);
            for result in reply["results"].as_array_mut().unwrap() {
                assert!(result["link"].is_object(), "{result}");
                links.push(result["link"].take());
            }
        }
        links
    }

    pub fn edit(&self, link: &Value, fields: Value) -> Call {
        self.patch(&format!("/links/{}", text(link, "id")), fields)
    }

    pub fn remove(&self, link: &Value) -> Call {
        self.delete(&format!("/links/{}", text(link, "id")))
    }

    /// Every item of a list, through all its pages. `path` has a query already.
    pub async fn all(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("{path}{cursor}")).await.expect(200);
            items.append(page["items"].as_array_mut().unwrap());
            let Some(next) = page["nextCursor"].as_str() else { return items };
            cursor = format!("&cursor={next}");
        }
    }
}

impl Call {
    /// Replaces a header of the same name.
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let value = reqwest::header::HeaderValue::from_bytes(value.as_ref()).unwrap();
        Self(self.0.headers([(name.parse().unwrap(), value)].into_iter().collect()))
    }

    pub fn json(self, body: &Value) -> Self {
        Self(self.0.json(body))
    }

    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self(self.0.body(body))
    }

    pub fn form(self, pairs: &[(&str, &str)]) -> Self {
        self.header("content-type", "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(pairs).unwrap())
    }

    /// For a request that may take an hour.
    pub fn patiently(self) -> Self {
        Self(self.0.timeout(60 * PATIENCE))
    }

    /// For a server that may be gone.
    pub async fn attempt(self) -> reqwest::Result<Reply> {
        let response = self.0.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Reply { status, headers, body: response.bytes().await?.into() })
    }
}

impl IntoFuture for Call {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.attempt().await.unwrap() })
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Empty if the header is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Checks the status, and gives the body as JSON, or null if it is not.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Checks that it is a problem document with this status and code, and gives its detail.
    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> String {
        let problem = self.expect(status);
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(
            (problem["status"].as_u64(), text(&problem, "code")),
            (Some(status.into()), code),
            "{problem}"
        );
        text(&problem, "detail").to_owned()
    }

    /// Checks that it is a 302, and gives where to.
    #[track_caller]
    pub fn location(&self) -> &str {
        self.expect(302);
        self.header("location")
    }
}
