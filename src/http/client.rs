//! Whose request it is, believing `X-Forwarded-For` only as far as trusted proxies wrote it.

use std::net::{IpAddr, SocketAddr};

use hyper::HeaderMap;
use hyper::header::HeaderName;
use ipnet::IpNet;

static FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client {
    pub address: IpAddr,
    /// Whether the connection came from a trusted proxy, whose other headers may be believed too.
    pub via_trusted_proxy: bool,
}

impl Client {
    pub(super) fn of(peer: IpAddr, headers: &HeaderMap, trusted: &[IpNet]) -> Self {
        let is_trusted = |address: &IpAddr| trusted.iter().any(|range| range.contains(address));
        if !is_trusted(&peer) {
            return Self { address: peer, via_trusted_proxy: false };
        }
        let lines = headers.get_all(&FORWARDED_FOR).into_iter().rev();
        let mut address = peer;
        for hop in lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')).map_while(parse) {
            address = hop;
            if !is_trusted(&hop) {
                break;
            }
        }
        Self { address, via_trusted_proxy: true }
    }
}

/// Some proxies add the port, or brackets.
fn parse(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop.trim_ascii()).ok()?;
    let bare = hop.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    bare.or_else(|_| hop.parse::<SocketAddr>().map(|socket| socket.ip()))
        .ok()
        .map(|address| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_is_read_from_the_right_through_trusted_proxies_only() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        for (peer, lines, expected) in [
            ("192.0.2.1", &["198.51.100.7"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["203.0.113.9, 198.51.100.7, 10.0.0.2"], "198.51.100.7"),
            ("10.0.0.1", &["203.0.113.9", "198.51.100.7:4711"], "198.51.100.7"),
            ("10.0.0.1", &["[2001:db8::1]:80, ::ffff:10.0.0.3"], "2001:db8::1"),
            ("10.0.0.1", &["203.0.113.9, nonsense, 10.0.0.2"], "10.0.0.2"),
        ] {
            let headers = lines
                .iter()
                .map(|line| ("x-forwarded-for".parse().unwrap(), line.parse().unwrap()))
                .collect();
            assert_eq!(Client::of(peer.parse().unwrap(), &headers, &trusted).address.to_string(), expected);
        }
    }
}
