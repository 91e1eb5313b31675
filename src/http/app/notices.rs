//! Mistakes in the set-up that show in an admin's own request.

use std::net::IpAddr;

use hyper::HeaderMap;

use crate::domain::site::{BaseUrl, host_of, is_local};
use crate::http::Client;

pub enum Notice {
    /// Short URLs name this machine, though the site was reached at this other address.
    LocalBase(String),
    /// A proxy at this address forwards requests, and is not believed.
    UntrustedProxy(IpAddr),
}

pub fn find(base: &BaseUrl, headers: &HeaderMap, client: Client) -> Vec<Notice> {
    let text = |name| headers.get(name)?.to_str().ok();
    let reached = text("x-forwarded-host").or(text("host")).filter(|reached| !is_local(host_of(reached)));
    let scheme = if text("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    let local_base = reached
        .filter(|_| is_local(base.host()))
        .map(|reached| Notice::LocalBase(format!("{scheme}://{reached}{}", base.path())));
    let proxied =
        ["x-forwarded-for", "forwarded", "x-real-ip"].into_iter().any(|name| headers.contains_key(name));
    let proxy = (proxied && !client.via_trusted_proxy).then_some(Notice::UntrustedProxy(client.address));
    local_base.into_iter().chain(proxy).collect()
}
