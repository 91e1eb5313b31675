//! Targets: parsed once on the way in, then kept byte for byte.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use super::site::Site;
use super::{Error, Result};

/// Schemes that run code or read files in the visitor's browser.
pub const NEVER_ALLOWED_SCHEMES: [&str; 5] = ["javascript", "vbscript", "data", "blob", "file"];

/// An absolute URL as the WHATWG parser writes it, which is always printable ASCII.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target(Arc<str>);

#[derive(Clone, Debug)]
pub struct TargetRules {
    pub max_length: usize,
    pub schemes: Vec<String>,
}

#[cfg(test)]
impl Default for TargetRules {
    fn default() -> Self {
        Self { max_length: 8192, schemes: vec!["http".into(), "https".into()] }
    }
}

impl Target {
    pub fn parse(input: &str, rules: &TargetRules, site: &Site) -> Result<Self> {
        let too_long = || {
            Error::invalid(
                "target_too_long",
                format!("Target URL must be at most {} characters", rules.max_length),
            )
        };
        // Parsing can shorten a URL, but this much is never worth trying.
        if input.len() > rules.max_length * 4 {
            return Err(too_long());
        }
        let url = Url::parse(input).map_err(|cause| {
            let detail = match cause {
                url::ParseError::RelativeUrlWithoutBase => {
                    "an absolute URL, with a scheme such as https://".into()
                }
                other => format!("a valid absolute URL: {other}"),
            };
            Error::invalid("invalid_target", format!("Target URL must be {detail}"))
        })?;
        if !rules.schemes.iter().any(|scheme| scheme == url.scheme()) {
            let schemes = match rules.schemes.split_last() {
                Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
                _ => rules.schemes.concat(),
            };
            return Err(Error::invalid("target_scheme", format!("Target URL must use {schemes}")));
        }
        if !url.username().is_empty() || url.password().is_some() {
            let detail = "Target URL must not contain credentials (a user name or password)";
            return Err(Error::invalid("target_credentials", detail));
        }
        if url.host_str().is_some_and(|host| host.contains("{path}")) {
            return Err(Error::invalid(
                "invalid_target",
                "Target URL may have {path} in its path or query, not its host",
            ));
        }
        if url.as_str().len() > rules.max_length {
            return Err(too_long());
        }
        if site.is_short_url(&url) {
            let detail = "Target URL must not be one of this site's own short URLs, which could loop";
            return Err(Error::invalid("target_loop", detail));
        }
        let target = Self(url.as_str().into());
        if site.blocks(target.as_str()) {
            return Err(Error::invalid("target_blocked", "Target URL's host is blocked on this site"));
        }
        Ok(target)
    }

    /// What was stored is never checked again: the rules may have changed since.
    pub fn stored(text: String) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'))
}

/// Puts `https://` before a bare host, for the places where people type a target. The API does not.
pub fn with_scheme(typed: &str) -> String {
    let typed = typed.trim();
    let bare = typed.strip_prefix("//").unwrap_or(typed);
    let authority = bare.split(['/', '?', '#']).next().unwrap_or_default();
    let is_host = match authority.rsplit_once(':') {
        _ if authority.starts_with('[') => true,
        Some((scheme, _)) if ["tel", "sms"].iter().any(|own| own.eq_ignore_ascii_case(scheme)) => false,
        Some((host, port)) => !host.contains(':') && port.parse::<u16>().is_ok(),
        None => authority.trim_matches('.').contains('.') || authority.eq_ignore_ascii_case("localhost"),
    };
    if is_host { format!("https://{bare}") } else { typed.to_owned() }
}

/// A stored URL cut into its parts, delimiters included, so that joining them gives it back.
#[derive(Debug, PartialEq)]
pub struct Parts<'a> {
    /// The scheme and, if there is one, the authority.
    pub origin: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(url: &'a str) -> Self {
        let (url, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
        let (url, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        let after_scheme = url.find(':').map_or(0, |colon| colon + 1);
        let path_start = match url[after_scheme..].strip_prefix("//") {
            Some(rest) => rest.find('/').map_or(url.len(), |slash| after_scheme + 2 + slash),
            None => after_scheme,
        };
        let (origin, path) = url.split_at(path_start);
        Self { origin, path, query, fragment }
    }

    pub fn host(&self) -> &'a str {
        self.origin.split_once("//").map_or("", |(_, authority)| super::site::host_of(authority))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(input: &str) -> Result<Target> {
        Target::parse(input, &TargetRules::default(), &Site::example())
    }

    #[test]
    fn each_refusal_names_its_rule() {
        for (input, code) in [
            ("", "invalid_target"),
            ("example.com/page", "invalid_target"),
            ("https://", "invalid_target"),
            ("example.com:8443/page", "target_scheme"),
            (" JavaScript:alert(1)", "target_scheme"),
            ("https://me@example.com", "target_credentials"),
            ("https://:secret@example.com", "target_credentials"),
            ("https://S.EXAMPLE.COM.:443/a", "target_loop"),
            (&format!("https://example.com/{}", "é".repeat(1400)), "target_too_long"),
        ] {
            assert_eq!(parse(input).unwrap_err().code, code, "{input}");
        }
        assert_eq!(parse("ftp://example.com").unwrap_err().detail, "Target URL must use http or https");
    }

    #[test]
    fn a_typed_host_gets_https_and_nothing_else_does() {
        for bare in [
            "example.com",
            "example.com:8443/page",
            "wiki:8080",
            "localhost/x",
            "[::1]:80",
            "a.b/c?u=http://d",
        ] {
            assert_eq!(with_scheme(bare), format!("https://{bare}"));
        }
        for kept in [
            "http://example.com",
            "mailto:a@example.com",
            "tel:112",
            "TEL:112",
            "n/a",
            "javascript:a.b()",
            "",
        ] {
            assert_eq!(with_scheme(kept), kept);
        }
    }

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn parsing_is_idempotent_and_fits_a_header(
            input in r"https?://[a-zA-Zü0-9.-]{1,12}(:[0-9]{1,4})?([/\\?#.%&= '^|\t]|%2[eEfF]|\PC){0,30}"
        ) {
            if let Ok(target) = parse(&input) {
                prop_assert_eq!(&parse(target.as_str()).unwrap(), &target);
                prop_assert!(target.as_str().bytes().all(|byte| byte.is_ascii_graphic()));
                let url = Url::parse(target.as_str()).unwrap();
                let parts = Parts::of(target.as_str());
                prop_assert_eq!(parts.path, url.path());
                prop_assert_eq!(parts.host(), url.host_str().unwrap().trim_end_matches('.'));
            }
        }
    }
}
