//! Writes a click's five facet lines. Whatever the headers hold, each is short and free of control characters.

use std::cmp::Reverse;
use std::fmt::Write as _;

use percent_encoding::percent_decode_str;

use crate::clicks::Click;
use crate::clicks::packed::{BOT, FACETS, PERSON};
use crate::domain::DomainId;
use crate::domain::stats::{DIRECT, UNKNOWN};
use crate::domain::visitor::{Actor, Country, Served, accepted_languages, is_language_tag};

const LONGEST_HOST: usize = 253;
const LONGEST_UTM: usize = 100;

/// Buffers that are reused from click to click.
#[derive(Default)]
pub struct Lines {
    agent: String,
    language: String,
    referrer: String,
    delivery: String,
}

impl Lines {
    pub fn of<'a>(&'a mut self, click: &'a Click) -> [&'a str; FACETS] {
        let agent = click.profile.agent;
        let actor = if agent.actor == Actor::Person { PERSON } else { BOT };
        self.agent.clear();
        self.agent.extend([actor, "\t", agent.device.name(), "\t", agent.os.name(), "\t", agent.browser]);
        lowercase(&mut self.language, language(click.accept_language).unwrap_or(UNKNOWN));
        let referrer = if click.referer.is_empty() { Some(DIRECT) } else { host(click.referer) };
        lowercase(&mut self.referrer, referrer.unwrap_or(UNKNOWN));
        delivery(&mut self.delivery, click);
        let country = click.profile.country.as_ref().map_or(UNKNOWN, Country::as_str);
        [&self.agent, country, &self.language, &self.referrer, &self.delivery]
    }
}

fn lowercase(line: &mut String, text: &str) {
    line.clear();
    line.push_str(text);
    line.make_ascii_lowercase();
}

/// The first of the most preferred languages, without its region.
fn language(header: &[u8]) -> Option<&str> {
    // Browsers put it first, with no weight, and then the rest need not be read.
    let first = header.split(|&byte| byte == b',').next().and_then(|first| std::str::from_utf8(first).ok());
    let tag = first.filter(|first| is_language_tag(first)).or_else(|| {
        let accepted = accepted_languages(std::str::from_utf8(header).ok()?);
        accepted.min_by_key(|&(_, weight)| Reverse(weight)).map(|(tag, _)| tag)
    })?;
    tag.get(..tag.bytes().take_while(u8::is_ascii_alphabetic).count())
}

/// Browsers send referrers already normalised, so this is a scan and not a URL parser, at a tenth of the cost.
fn host(referer: &[u8]) -> Option<&str> {
    let colon = referer.iter().position(|&byte| byte == b':')?;
    let rest = referer[colon..].strip_prefix(b"://")?;
    let authority = rest.split(|byte| matches!(byte, b'/' | b'?' | b'#' | b'\\')).next()?;
    let authority = authority.rsplit(|&byte| byte == b'@').next()?;
    let (host, is_valid) = if authority.starts_with(b"[") {
        let end = authority.iter().position(|&byte| byte == b']')?;
        (
            &authority[..=end],
            std::str::from_utf8(&authority[1..end]).ok()?.parse::<std::net::Ipv6Addr>().is_ok(),
        )
    } else {
        let host = authority.split(|&byte| byte == b':').next()?;
        let host = host.strip_suffix(b".").unwrap_or(host);
        (host, host.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_')))
    };
    std::str::from_utf8(host).ok().filter(|host| is_valid && (1..=LONGEST_HOST).contains(&host.len()))
}

fn delivery(line: &mut String, click: &Click) {
    line.clear();
    let _ = match click.served {
        Served::Target => line.write_str("url"),
        Served::Rule(place) => write!(line, "rules[{place}]"),
        Served::Variant(place) => write!(line, "variants[{place}]"),
    };
    line.push_str(if click.scan { "\ttrue\t" } else { "\tfalse\t" });
    let _ = if click.domain == DomainId::MAIN {
        line.write_char('0')
    } else {
        write!(line, "{}", click.domain.0)
    };

    let Some(values) = utm_values(click.location) else { return };
    for value in values.map(Option::unwrap_or_default) {
        line.push('\t');
        if value.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'%' | b'+')) {
            line.push_str(&value[..value.len().min(LONGEST_UTM)]);
        } else {
            let value = value.replace('+', " ");
            let value = percent_decode_str(&value).decode_utf8_lossy();
            line.extend(value.chars().filter(|character| !character.is_control()).take(LONGEST_UTM));
        }
    }
}

/// The first source, medium and campaign in the URL's query, still encoded, if it has any of them.
fn utm_values(url: &str) -> Option<[Option<&str>; 3]> {
    let bytes = url.as_bytes();
    let find = |from: usize, sign: u8| {
        let length = memchr::memchr2(sign, b'#', &bytes[from..]);
        length.map_or(bytes.len(), |length| from + length)
    };
    let mut start = find(0, b'?');
    let mut values = [None; 3];
    while bytes.get(start).is_some_and(|&byte| byte != b'#') {
        let end = find(start + 1, b'&');
        if let Some(pair) = url[start + 1..end].strip_prefix("utm_") {
            for (value, key) in values.iter_mut().zip(["source=", "medium=", "campaign="]) {
                *value = value.or(pair.strip_prefix(key));
            }
        }
        start = end;
    }
    values.iter().any(Option::is_some).then_some(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_referrers_host_is_kept() {
        for (referer, expected) in [
            ("https://news.example.com/item?id=1#top", Some("news.example.com")),
            ("https://ann:secret@example.com.:8443", Some("example.com")),
            ("https://example.com?mail=a@b.example", Some("example.com")),
            ("android-app://com.google.android.gm/", Some("com.google.android.gm")),
            ("http://[2001:db8::1]:80/", Some("[2001:db8::1]")),
            ("http://[=6*7]/", None),
            ("https://a\tb/", None),
            ("https:///path", None),
            ("about:blank", None),
            ("=6*7", None),
            (&format!("https://{}", "a".repeat(3000)), None),
        ] {
            assert_eq!(host(referer.as_bytes()), expected, "{referer}");
        }
        assert_eq!(host(b"https://example.com/\xff"), Some("example.com"));
    }

    #[test]
    fn the_language_is_the_most_preferred_one() {
        for (header, expected) in [
            ("de-AT,de;q=0.9,en;q=0.8", Some("de")),
            ("en;q=0.5, fil;q=0.9, fr;q=0.9", Some("fil")),
            ("*", None),
            ("", None),
        ] {
            assert_eq!(language(header.as_bytes()), expected, "{header}");
        }
    }
}
