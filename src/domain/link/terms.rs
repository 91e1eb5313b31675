//! A link's options, as stored, and the combinations of them that make no sense.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Status;
use crate::domain::target::Target;
use crate::domain::visitor::{Country, Device, Os, is_language_tag};
use crate::domain::{Error, Result, Time};

const MAX_RULES: usize = 50;
const MAX_VARIANTS: usize = 20;
const MAX_WEIGHT: u32 = 1_000_000;
const MAX_CONDITION_VALUES: usize = 300;
const MAX_QUERY_CONDITIONS: usize = 20;
const MAX_QUERY_TEXT: usize = 500;
const MAX_CACHE_SECONDS: u32 = 31_536_000;

/// Every option of a link. Its JSON is a stored format: only what differs from [`Terms::NONE`] is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Terms {
    #[serde(skip_serializing_if = "is_default")]
    pub starts_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub fallback_url: Option<Target>,
    #[serde(skip_serializing_if = "is_default")]
    pub drop_query: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub forward_path: bool,
    /// `None` is 302.
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_status: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub cache_seconds: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub password_hash: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_clicks: Option<u32>,
    /// `None` follows the limit: see [`Terms::confirms`].
    #[serde(skip_serializing_if = "is_default")]
    pub confirm: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "is_default")]
    pub variants: Vec<Variant>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Sends the visitors who meet every condition to another target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub when: Conditions,
    #[schema(value_type = String)]
    pub url: Target,
}

/// A list holds when any of its values fits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    #[serde(skip_serializing_if = "is_default")]
    pub device: Option<Vec<Device>>,
    #[serde(skip_serializing_if = "is_default")]
    pub os: Option<Vec<Os>>,
    /// Two-letter ISO codes.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(value_type = Option<Vec<String>>)]
    pub country: Option<Vec<Country>>,
    /// `de` fits a visitor who asks for `de-AT`. The visitor's order of preference chooses between rules.
    #[serde(skip_serializing_if = "is_default")]
    pub language: Option<Vec<String>>,
    /// Keys that the visit's query must have, each with this value.
    #[serde(skip_serializing_if = "is_default")]
    pub query: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<Time>,
}

/// One arm of a split. Its share of the visitors is its weight over the sum of all weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    #[schema(value_type = String)]
    pub url: Target,
    #[schema(minimum = 1, maximum = 1000000)]
    pub weight: u32,
}

impl Terms {
    pub const NONE: Self = Self {
        starts_at: None,
        expires_at: None,
        disabled: false,
        fallback_url: None,
        drop_query: false,
        forward_path: false,
        redirect_status: None,
        cache_seconds: None,
        password_hash: None,
        max_clicks: None,
        confirm: None,
        rules: Vec::new(),
        variants: Vec::new(),
    };

    pub fn status(&self, used_up: bool, now: Time) -> Status {
        if self.disabled {
            Status::Disabled
        } else if self.expires_at.is_some_and(|end| now >= end) {
            Status::Expired
        } else if used_up {
            Status::Exhausted
        } else if self.starts_at.is_some_and(|start| now < start) {
            Status::Scheduled
        } else {
            Status::Active
        }
    }

    /// Whether a visitor must press a button first, so that a scanner can't spend the link.
    pub fn confirms(&self) -> bool {
        self.confirm.unwrap_or(self.max_clicks == Some(1))
    }

    pub fn status_code(&self) -> u16 {
        self.redirect_status.unwrap_or(302)
    }

    /// How long a browser may keep the redirect, if it is a permanent one.
    pub fn browser_cache_seconds(&self) -> Option<u32> {
        matches!(self.redirect_status, Some(301 | 308)).then(|| self.cache_seconds.unwrap_or(90))
    }

    /// The first option that makes the answer differ from one visit to the next.
    pub fn visitor_dependency(&self) -> Option<&'static str> {
        let options = [
            ("password", self.password_hash.is_some()),
            ("maxClicks", self.max_clicks.is_some()),
            ("confirm", self.confirms()),
            ("rules", !self.rules.is_empty()),
            ("variants", !self.variants.is_empty()),
        ];
        options.into_iter().find_map(|(name, set)| set.then_some(name))
    }

    /// The targets of the rules and variants.
    pub fn alternatives(&self) -> impl Iterator<Item = &Target> {
        self.rules.iter().map(|rule| &rule.url).chain(self.variants.iter().map(|variant| &variant.url))
    }

    pub(super) fn check(&self) -> Result<()> {
        let invalid = |field: &str, rule: &str| {
            Err(Error::invalid("invalid_option", format!("{field} {rule}")).on(field))
        };
        let conflict = |field: &str, rule: &str| Err(Error::invalid("conflicting_options", rule).on(field));
        if !matches!(self.status_code(), 301 | 302 | 307 | 308) {
            return invalid("redirectStatus", "must be 301, 302, 307 or 308");
        }
        if self.cache_seconds.is_some_and(|seconds| seconds > MAX_CACHE_SECONDS) {
            return invalid("cacheSeconds", &format!("must be at most {MAX_CACHE_SECONDS}, a year"));
        }
        if self.max_clicks == Some(0) {
            return invalid("maxClicks", "must be at least 1");
        }
        if self.rules.len() > MAX_RULES {
            return invalid("rules", &format!("may have at most {MAX_RULES} entries"));
        }
        if self.variants.len() > MAX_VARIANTS {
            return invalid("variants", &format!("may have at most {MAX_VARIANTS} entries"));
        }
        if let Some(at) = self.variants.iter().position(|variant| !(1..=MAX_WEIGHT).contains(&variant.weight))
        {
            return invalid(&format!("variants[{at}].weight"), &format!("must be from 1 to {MAX_WEIGHT}"));
        }
        if let Some((at, fault)) =
            self.rules.iter().enumerate().find_map(|(at, rule)| Some((at, rule.when.fault()?)))
        {
            return invalid(&format!("rules[{at}].when"), &fault);
        }
        if self.starts_at.zip(self.expires_at).is_some_and(|(start, end)| start >= end) {
            return conflict("startsAt", "startsAt must be before expiresAt");
        }
        match (self.browser_cache_seconds(), self.visitor_dependency()) {
            (Some(_), Some(option)) => conflict(
                "redirectStatus",
                &format!(
                    "redirectStatus {} can't be combined with {option}: browsers keep a permanent redirect and would not ask again",
                    self.status_code()
                ),
            ),
            (None, _) if self.cache_seconds.is_some() => {
                conflict("cacheSeconds", "cacheSeconds needs redirectStatus 301 or 308")
            }
            _ => Ok(()),
        }
    }
}

impl Conditions {
    fn fault(&self) -> Option<String> {
        let lists = [
            ("device", self.device.as_ref().map(Vec::len), MAX_CONDITION_VALUES),
            ("os", self.os.as_ref().map(Vec::len), MAX_CONDITION_VALUES),
            ("country", self.country.as_ref().map(Vec::len), MAX_CONDITION_VALUES),
            ("language", self.language.as_ref().map(Vec::len), MAX_CONDITION_VALUES),
            ("query", self.query.as_ref().map(BTreeMap::len), MAX_QUERY_CONDITIONS),
        ];
        let bad_pair =
            |(key, value): (&String, &String)| key.is_empty() || key.len().max(value.len()) > MAX_QUERY_TEXT;
        if *self == Self::default() {
            Some("needs at least one condition".into())
        } else if let Some((name, _, most)) =
            lists.iter().find(|(_, len, most)| len.is_some_and(|len| len == 0 || len > *most))
        {
            Some(format!("needs 1 to {most} values in {name}"))
        } else if let Some(country) = self.country.iter().flatten().find(|country| !country.exists()) {
            Some(format!("needs ISO country codes, such as GB, and {} is not one", country.as_str()))
        } else if self.language.iter().flatten().any(|tag| !is_language_tag(tag)) {
            Some("needs each language as a tag such as de or pt-BR".into())
        } else if self.query.iter().flatten().any(bad_pair) {
            Some(format!(
                "needs query keys that are not empty, and keys and values of at most {MAX_QUERY_TEXT} bytes"
            ))
        } else if self.after.zip(self.before).is_some_and(|(after, before)| after >= before) {
            Some("can never hold: after must be earlier than before".into())
        } else {
            None
        }
    }
}
