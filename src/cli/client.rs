//! Calling a running server's API.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, anyhow};
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;

use crate::config::Config;

pub struct Client {
    http: reqwest::Client,
    base: String,
    key: Option<String>,
}

impl Client {
    pub fn new(config: &Config) -> Result<Self> {
        let host = if config.bind_address.is_unspecified() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            config.bind_address
        };
        let local = format!("http://{}{}", SocketAddr::new(host, config.port), config.base_url().path());
        let base = config.client_url.as_ref().map_or(local.clone(), |url| url.as_str().to_owned());
        // This machine's admin key goes to this machine's server, and nowhere else.
        let is_local = base.replace("://localhost:", "://127.0.0.1:") == local;
        let on_disk =
            || std::fs::read_to_string(config.admin_key_file()).ok().map(|key| key.trim().to_owned());
        let key = config
            .client_key
            .clone()
            .or_else(|| is_local.then(|| config.admin_api_key.clone().or_else(on_disk))?);
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let http = if is_local { http.no_proxy().tls_certs_only([]) } else { http };
        Ok(Self { http: http.build()?, base, key })
    }

    /// `path` is below `/api/v1`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}/api/v1{path}", self.base));
        self.key.iter().fold(request, RequestBuilder::bearer_auth)
    }

    /// Sends a request, and turns a problem document into an error.
    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let base = &self.base;
        let response = request.send().await.map_err(|_| {
            anyhow!("no server answers at {base}: start one with `linklet serve`, or set LINKLET_URL to its address")
        })?;
        let status = response.status();
        if status.is_success() {
            return response
                .json()
                .await
                .with_context(|| format!("{base} does not answer like a Linklet server"));
        }
        let problem: serde_json::Value = response.json().await.unwrap_or_default();
        Err(anyhow!(
            problem["detail"].as_str().map_or_else(|| format!("{base} answered {status}"), str::to_owned)
        ))
    }
}
