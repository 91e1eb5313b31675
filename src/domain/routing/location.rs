//! The `Location` of a redirect: the target's own bytes, with the visitor's path and query spliced in as text.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::form_urlencoded;

use super::{Route, Visit};
use crate::domain::site::Site;
use crate::domain::target::{Parts, Target};

/// The parser encodes braces in a path and leaves them in a query.
const PLACEHOLDERS: [&str; 2] = ["%7Bpath%7D", "{path}"];
const SCAN_KEY: &str = "qr";

/// What may not stand raw in a header or would end the query. Bytes outside ASCII are always encoded.
const IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'#');
/// Browsers read a backslash in a path as a slash.
const IN_PATH: &AsciiSet =
    &IN_QUERY.add(b'?').add(b'\\').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');
const IN_QUERY_VALUE: &AsciiSet = &IN_PATH.add(b'&').add(b'=').add(b'+').add(b';');

pub fn has_placeholder(target: &Target) -> bool {
    let parts = || Parts::of(target.as_str());
    target.as_str().contains("path")
        && PLACEHOLDERS.iter().any(|mark| parts().path.contains(mark) || parts().query.contains(mark))
}

/// Whether the visit came from one of our QR codes.
pub fn is_scan(query: &str) -> bool {
    !query.is_empty() && query.split('&').any(|pair| key_of(pair) == SCAN_KEY)
}

/// `None` if the visitor's path tries to climb out of the target's.
pub fn build<'a>(target: &'a Target, route: &Route, visit: &Visit) -> Option<Cow<'a, str>> {
    let (terms, fill) = (route.terms(), route.has_placeholder && has_placeholder(target));
    splice(target, fill, terms.forward_path, visit.rest, if terms.drop_query { "" } else { visit.query })
}

/// A fallback is a page of its own: it gets the visitor's path only where it asks for it.
pub fn fallback<'a>(target: &'a Target, visit: &Visit) -> Option<Cow<'a, str>> {
    splice(target, has_placeholder(target), false, visit.rest, "")
}

/// Whether a visitor could steer this target to one of the site's own short URLs.
pub fn can_lead_to(site: &Site, target: &Target, forward_path: bool) -> bool {
    let fill = has_placeholder(target);
    if !fill && !forward_path {
        return false;
    }
    let deepest = format!("{}/code", site.base.path());
    let leads = |rest| {
        splice(target, fill, forward_path, rest, "")
            .and_then(|url| url.parse().ok())
            .is_some_and(|url| site.is_short_url(&url))
    };
    deepest.match_indices('/').any(|(slash, _)| leads(&deepest[slash..]))
}

fn splice<'a>(
    target: &'a Target,
    fill: bool,
    forward_path: bool,
    rest: &str,
    query: &str,
) -> Option<Cow<'a, str>> {
    let rest = rest.trim_start_matches('/');
    if climbs(rest) {
        return None;
    }
    let append = !fill && forward_path && !rest.is_empty();
    if !fill && !append && query.is_empty() {
        return Some(target.as_str().into());
    }

    let parts = Parts::of(target.as_str());
    let mut location = String::with_capacity(target.as_str().len() + rest.len() + query.len() + 2);
    location += parts.origin;
    location += &filled(parts.path, fill.then_some(rest), IN_PATH);
    if append {
        location += if location.ends_with('/') { "" } else { "/" };
        location.extend(utf8_percent_encode(rest, IN_PATH));
    }
    // Alone the visitor's part is harmless, but it may complete a dot segment that the target begins.
    if fill && !rest.is_empty() && climbs(&location[parts.origin.len()..]) {
        return None;
    }
    let own_query = filled(parts.query, fill.then_some(rest), IN_QUERY_VALUE);
    location += &own_query;
    let own_keys: Vec<Cow<str>> = own_query.get(1..).unwrap_or_default().split('&').map(key_of).collect();
    let mut separator = match own_query.as_ref() {
        "" => "?",
        own if own == "?" || own.ends_with('&') => "",
        _ => "&",
    };
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let key = key_of(pair);
        if key != SCAN_KEY && (key.is_empty() || !own_keys.contains(&key)) {
            location += std::mem::replace(&mut separator, "&");
            location.extend(utf8_percent_encode(pair, IN_QUERY));
        }
    }
    Some((location + parts.fragment).into())
}

fn filled<'a>(text: &'a str, rest: Option<&str>, escape: &'static AsciiSet) -> Cow<'a, str> {
    let Some(rest) = rest else { return text.into() };
    let [encoded, raw] = PLACEHOLDERS;
    text.replace(encoded, raw).replace(raw, &utf8_percent_encode(rest, escape).to_string()).into()
}

fn key_of(pair: &str) -> Cow<'_, str> {
    let key = pair.split('=').next().unwrap_or_default();
    form_urlencoded::parse(key.as_bytes()).next().map_or("".into(), |(key, _)| key)
}

/// Whether a browser, or a server that decodes before it resolves, could read a dot segment in this path.
fn climbs(path: &str) -> bool {
    if !path.contains(['.', '%']) {
        return false;
    }
    let once = percent_decode_str(path).decode_utf8_lossy();
    let twice = percent_decode_str(&once).decode_utf8_lossy();
    twice.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}
