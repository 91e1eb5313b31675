//! Codes: which texts may be one, and which near misses are forgiven.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, is_nfc};
use unicode_properties::{GeneralCategoryGroup, UnicodeEmoji, UnicodeGeneralCategory};

use super::{DomainId, Error, Result};

pub const MAX_CHARS: usize = 255;

/// A code in NFC that a browser can reach.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code(String);

impl Code {
    pub fn parse(input: &str) -> Result<Self> {
        let refuse = |rule: String| Err(Error::invalid("invalid_code", rule));
        // No character takes more than 4 bytes, or composes from more than 4 others.
        let text = if input.len() > MAX_CHARS * 16 { Cow::Borrowed(input) } else { nfc(input) };
        if text.is_empty() || text.chars().nth(MAX_CHARS).is_some() {
            return refuse(format!("A code must have 1 to {MAX_CHARS} characters"));
        }
        if let Some(bad) = text.chars().find(|&c| !is_allowed(c)) {
            return refuse(format!("A code may have only letters, digits, emoji and - _ . ~ /, not {bad:?}"));
        }
        for segment in text.split('/') {
            if segment.is_empty() {
                return refuse("A code may have / only between two segments".into());
            }
            if matches!(segment, "." | "..") {
                return refuse("A code can't have . or .. as a segment, because browsers remove them".into());
            }
            if segment.starts_with(is_modifier) {
                return refuse(
                    "A code's segment can't start with an invisible or combining character".into(),
                );
            }
        }
        Ok(Self(text.into_owned()))
    }

    /// For text that was generated or stored, and so is never checked again.
    pub fn stored(text: String) -> Self {
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn check_not_reserved(&self, domain: DomainId) -> Result<()> {
        if !is_reserved(domain, &self.0) {
            return Ok(());
        }
        let remedy = if is_reserved(DomainId(1), &self.0) {
            ""
        } else {
            " on the main domain; a custom domain can have it"
        };
        Err(Error::invalid("reserved_code", format!("The code {} is reserved{remedy}", self.0)))
    }
}

fn is_allowed(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '~' | '/');
    }
    // Hangul fillers are letters that show as nothing.
    let blank = matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}');
    (c.is_alphanumeric() || c.is_emoji_char() || is_modifier(c)) && !blank
}

/// Marks, and the joiners and tags that scripts and emoji sequences need.
fn is_modifier(c: char) -> bool {
    !c.is_ascii()
        && (c.general_category_group() == GeneralCategoryGroup::Mark
            || matches!(c, '\u{200c}' | '\u{200d}' | '\u{e0020}'..='\u{e007f}'))
}

pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

/// Whether the server keeps this path, given without its leading slash, for itself.
pub fn is_reserved(domain: DomainId, path: &str) -> bool {
    const TREES: [&str; 3] = ["api", "app", "rest"];
    const FILES: [&str; 5] = ["health", "ready", "robots.txt", "favicon.ico", "yourls-api.php"];
    let first = path.split('/').next().unwrap_or_default();
    let among = |names: &[&str], text: &str| names.iter().any(|name| name.eq_ignore_ascii_case(text));
    among(&[".well-known"], first)
        || domain == DomainId::MAIN && (among(&TREES, first) || among(&FILES, path))
}

/// A path without the slash or punctuation that a sentence may have left on its end.
pub fn trim_punctuation(path: &str) -> &str {
    const PUNCTUATION: &str = "/.,;:!?)]}>'\"*` \u{a0}…”’»。、，．！？；：）】」』،؛؟।";
    let trimmed = path.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && PUNCTUATION.contains(c));
    if trimmed.is_empty() { path } else { trimmed }
}

/// What all spellings of a custom code that are forgiven for one another have in common.
pub fn fold(code: &str) -> Cow<'_, str> {
    fold_case(trim_punctuation(code))
}

pub fn fold_case(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        // Keyboards differ in whether they put the emoji selector after a symbol.
        let text: String = text.nfd().filter(|&c| c != '\u{fe0f}').collect();
        Cow::Owned(caseless::default_case_fold_str(&text).nfc().collect())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// The leading segments of a path that could be a code, longest first: `a/b/c` gives `a/b` and `a`.
pub fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    let head = &path[..path.floor_char_boundary(MAX_CHARS * 4 + 1)];
    head.rmatch_indices('/').map(|(slash, _)| &path[..slash]).filter(|prefix| !prefix.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_of_any_script_are_accepted() {
        for text in [
            "메뉴",
            "🎉",
            "setup.sh",
            "a/b/c",
            "हिन्दी",
            "👨‍👩‍👧",
            "🇩🇪",
            "❤️",
            "1️⃣",
            "می‌خواهم",
            "~x_-",
            &"é".repeat(255),
        ] {
            assert_eq!(Code::parse(text).unwrap().as_str(), text);
        }
        assert_eq!(Code::parse("cafe\u{301}").unwrap().as_str(), "café");
    }

    #[test]
    fn what_a_browser_cannot_reach_is_refused() {
        for text in [
            "",
            "sale?x=1",
            "..",
            "a/./b",
            "a//b",
            "/a",
            "a/",
            "a b",
            "a+",
            "a%20",
            "a#",
            "\u{200d}",
            "a\u{202e}",
            "a\0",
        ] {
            assert_eq!(Code::parse(text).unwrap_err().code, "invalid_code", "{text:?}");
        }
        assert!(Code::parse(&"a".repeat(256)).is_err());
    }

    #[test]
    fn only_the_listed_names_are_reserved() {
        for path in ["API", "app/x", "Rest/v3", ".well-known/a", "Health", "robots.txt", "yourls-api.php"] {
            assert!(is_reserved(DomainId::MAIN, path), "{path}");
            assert_eq!(is_reserved(DomainId(1), path), path.starts_with('.'), "{path}");
        }
        for path in ["apis", "links", "docs", "health/tips", "metrics", "admin"] {
            assert!(!is_reserved(DomainId::MAIN, path), "{path}");
        }
    }

    #[test]
    fn folding_is_unicodes() {
        for (one, other) in
            [("Straße", "STRASSE"), ("ΟΔΟΣ", "οδος"), ("Rota", "rota),"), ("❤️", "❤"), ("CAFÉ", "café/")]
        {
            assert_eq!(fold(one), fold(other));
        }
        assert_ne!(fold("cafe"), fold("café"));
    }
}
