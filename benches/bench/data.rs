//! Made-up links and visitors, the same in every run.

use std::hash::BuildHasher;

use crate::support::{App, Value, json, text};

/// A well-mixed number for each pair.
pub fn mix(number: usize, salt: u8) -> usize {
    foldhash::quality::FixedState::default().hash_one((number, salt)) as usize
}

/// One of `count`, from 0, where the `k`th is about `k` times rarer than the first.
pub fn zipf(number: usize, salt: u8, count: usize) -> usize {
    let uniform = (mix(number, salt) >> 11) as f64 / (1_u64 << 53) as f64;
    ((count as f64 + 1.0).powf(uniform) as usize - 1).min(count - 1)
}

/// One of 20,000 pronounceable words, some far more common than others.
pub fn word(number: usize, salt: u8) -> String {
    const SYLLABLES: [&str; 16] =
        ["ka", "lo", "mi", "ren", "tu", "sa", "vel", "no", "pri", "da", "fen", "go", "hi", "jor", "be", "cu"];
    let rank = zipf(number, salt, 20_000) + 256;
    std::iter::successors(Some(rank), |rest| Some(rest / 16).filter(|&rest| rest > 0))
        .map(|rest| SYLLABLES[rest % 16])
        .collect()
}

/// About 70 characters.
pub fn target(number: usize) -> String {
    let (host, section, page) = (word(number, 0), word(number, 1), word(number, 2));
    format!("https://{host}.example.com/{section}/{page}-{number}?utm_source=newsletter")
}

pub fn plain_link(number: usize) -> Value {
    json!({"url": target(number)})
}

/// Creates links in batches, and gives each one's code and target, in no order.
pub async fn create(app: &App, count: usize, link: impl Fn(usize) -> Value) -> Vec<(String, String)> {
    let (admin, mut made) = (app.admin(), Vec::with_capacity(count));
    for start in (0..count).step_by(1000) {
        let links = admin.links((start..count.min(start + 1000)).map(&link)).await;
        made.extend(links.iter().map(|link| (text(link, "code").to_owned(), text(link, "url").to_owned())));
    }
    made.sort_by_cached_key(|link| foldhash::quality::FixedState::default().hash_one(&link.0));
    made
}

/// The headers of a visitor behind a proxy: any address, 20,000 user agents and 5,000 referrers.
pub fn visitor(number: usize) -> String {
    let (agent, address) = (zipf(number, 10, 20_000), mix(number, 11));
    let (version, build) = (120 + agent % 23, agent / 23);
    let agent = match agent % 5 {
        0 => format!(
            "(Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.{build}.0 Safari/537.36"
        ),
        1 => format!(
            "(iPhone; CPU iPhone OS 18_{build} like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.{version} Mobile/15E148 Safari/604.1"
        ),
        2 => format!(
            "(Linux; Android 15; SM-A{build}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 Mobile Safari/537.36"
        ),
        3 => format!("(X11; Linux x86_64; rv:{version}.{build}) Gecko/20100101 Firefox/{version}.{build}"),
        _ => format!(
            "(Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.{build} Safari/605.1.{version}"
        ),
    };
    let address = match address % 4 {
        0 => std::net::Ipv6Addr::from(0x2a02_u128 << 112 | (address as u128) << 46 | 1).to_string(),
        _ => std::net::Ipv4Addr::from((address >> 8) as u32).to_string(),
    };
    let language = ["en-US,en;q=0.9", "de-DE,de;q=0.9,en;q=0.8", "fr-FR,fr;q=0.9", "ja", "pt-BR,pt;q=0.9"]
        [zipf(number, 12, 5)];
    let referrer = zipf(number, 13, 5000);
    format!(
        "User-Agent: Mozilla/5.0 {agent}\r\nX-Forwarded-For: {address}\r\nAccept-Language: {language}\r\n\
         Referer: https://site{referrer}.example.org/posts/{number}\r\n"
    )
}
