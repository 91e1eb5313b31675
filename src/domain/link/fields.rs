//! What a caller may say about a link, and the one function that checks it for creating, editing and importing.

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::{Content, Naming, Rule, Terms, Variant};
use crate::domain::code::{self, Code};
use crate::domain::generate::Style;
use crate::domain::site::Site;
use crate::domain::target::{Target, TargetRules};
use crate::domain::{DomainId, Error, Result, Time, routing};

pub const MAX_TITLE_CHARS: usize = 1000;
pub const MAX_TAGS: usize = 50;
pub const MAX_TAG_CHARS: usize = 100;
pub const MAX_ALIASES: usize = 100;

/// Declares the fields as `Option<Option<T>>`: absent keeps a value, and `null` clears it.
macro_rules! link_fields {
    ($($(#[doc = $doc:literal])* $name:ident: $type:ty $(where ($($limit:tt)*))?,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct LinkFields {
            $(
                $(#[doc = $doc])*
                #[serde(default, with = "double_option", skip_serializing_if = "Option::is_none")]
                #[schema(value_type = Option<$type> $(, $($limit)*)?)]
                pub $name: Option<Option<$type>>,
            )*
            /// The hash of `password`, which is too slow to make here. Only this is read.
            #[serde(skip)]
            pub password_hash: Option<Option<String>>,
        }
    };
}

link_fields! {
    /// The target.
    url: String,
    /// A custom code. Changing it keeps the old one as an alias.
    code: String,
    /// How to generate the code.
    style: Style,
    /// The length of a `random` code, from 8 to 32.
    length: u32 where (minimum = 8, maximum = 32),
    /// A custom domain. It can't be changed later.
    domain: String,
    /// Return the workspace's working link for this target, if it has one.
    reuse: bool,
    title: String,
    tags: Vec<String>,
    /// More codes for the same link.
    aliases: Vec<String>,
    starts_at: Time,
    expires_at: Time,
    disabled: bool,
    /// Where visitors go once the link is expired, disabled or used up.
    fallback_url: String,
    /// Pass the visitor's query on to the target. True by default.
    forward_query: bool,
    /// Append what follows the code to the target's path.
    forward_path: bool,
    /// 301, 302, 307 or 308. The default is 302.
    redirect_status: u16 where (minimum = 301, maximum = 308),
    /// How long browsers may keep a 301 or 308. The default is 90.
    cache_seconds: u32 where (maximum = 31536000),
    /// Visitors must enter it. It is never returned.
    password: String where (min_length = 1, max_length = 1024),
    max_clicks: u32 where (minimum = 1),
    /// Ask visitors to press a button first. True by default when `maxClicks` is 1.
    confirm: bool,
    /// The first rule whose conditions all hold chooses the target.
    rules: Vec<Rule> where (max_items = 50),
    /// A weighted split, used when no rule holds.
    variants: Vec<Variant> where (max_items = 20),
}

/// What the fields are checked against.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub targets: &'a TargetRules,
    pub site: &'a Site,
    pub domain: DomainId,
}

impl Rules<'_> {
    /// A target that the link already has is kept as it is: stored links are never checked again.
    fn target(&self, input: &str, old: Option<&Content>, field: &str) -> Result<Target> {
        let mut known = old.into_iter().flat_map(|old| {
            std::iter::once(&old.target).chain(&old.terms.fallback_url).chain(old.terms.alternatives())
        });
        if let Some(same) = known.find(|target| target.as_str() == input) {
            return Ok(same.clone());
        }
        Target::parse(input, self.targets, self.site).map_err(|mut error| {
            if field != "url" {
                error.detail = format!("{field}: {}", error.detail);
            }
            error.on(field)
        })
    }

    fn can_loop(&self, content: &Content) -> bool {
        let mut targets = content.terms.alternatives().chain([&content.target]);
        targets.any(|target| routing::can_lead_to(self.site, target, content.terms.forward_path))
    }

    pub fn code(&self, input: &str, field: &str) -> Result<Code> {
        let code = Code::parse(input).and_then(|code| code.check_not_reserved(self.domain).map(|()| code));
        code.map_err(|error| error.on(field))
    }
}

impl LinkFields {
    pub fn to(url: impl Into<String>) -> Self {
        Self { url: Some(Some(url.into())), ..Self::default() }
    }

    /// How a new link gets its code.
    pub fn naming(&self, default_style: Style, rules: Rules) -> Result<Naming> {
        let conflict = |field, rule| Err(Error::invalid("conflicting_options", rule).on(field));
        let style = self.style.flatten().unwrap_or(default_style);
        match (self.code.as_ref().and_then(Option::as_deref), self.length.flatten()) {
            (Some(_), _) if self.style.flatten().is_some() => {
                conflict("style", "Give either code or style, not both")
            }
            (code, Some(_)) if code.is_some() || style != Style::Random => {
                conflict("length", "length needs style random")
            }
            (Some(code), _) => rules.code(code, "code").map(Naming::Custom),
            (None, Some(length)) if !(8..=32).contains(&length) => {
                Err(Error::invalid("invalid_option", "length must be from 8 to 32").on("length"))
            }
            (None, length) => Ok(Naming::Generated { style, length: length.unwrap_or(16) as usize }),
        }
    }

    /// The content of a new link, or of `old` after this edit.
    pub fn content(self, old: Option<&Content>, rules: Rules) -> Result<Content> {
        let target = match (&self.url, old) {
            (Some(Some(url)), _) => rules.target(url, old, "url")?,
            (None, Some(old)) => old.target.clone(),
            _ => return Err(Error::invalid("invalid_target", "url is required").on("url")),
        };
        let mut content = match old {
            Some(old) => Content { target, ..old.clone() },
            None => {
                Content { target, title: None, tags: Vec::new(), aliases: Vec::new(), terms: Terms::NONE }
            }
        };
        if let Some(title) = &self.title {
            content.title = parse_title(title.as_deref().unwrap_or_default())?;
        }
        if let Some(tags) = &self.tags {
            content.tags = unique(tags.as_deref(), MAX_TAGS, "tags", parse_tag)?;
        }
        if let Some(aliases) = &self.aliases {
            content.aliases =
                unique(aliases.as_deref(), MAX_ALIASES, "aliases", |alias| rules.code(alias, "aliases"))?;
        }
        self.change_terms(&mut content.terms, old, rules)?;
        if rules.can_loop(&content) && !old.is_some_and(|old| rules.can_loop(old)) {
            let detail = "With forwardPath or {path}, a target must not lie above this site's own short URLs, which could loop";
            return Err(Error::invalid("target_loop", detail).on("url"));
        }
        Ok(content)
    }

    fn change_terms(self, terms: &mut Terms, old: Option<&Content>, rules: Rules) -> Result<()> {
        fn set<T>(place: &mut T, given: Option<T>) {
            if let Some(value) = given {
                *place = value;
            }
        }
        set(&mut terms.starts_at, self.starts_at);
        set(&mut terms.expires_at, self.expires_at);
        set(&mut terms.disabled, self.disabled.map(|value| value == Some(true)));
        set(&mut terms.drop_query, self.forward_query.map(|value| value == Some(false)));
        set(&mut terms.forward_path, self.forward_path.map(|value| value == Some(true)));
        set(
            &mut terms.redirect_status,
            self.redirect_status.map(|status| status.filter(|&status| status != 302)),
        );
        if terms.browser_cache_seconds().is_none() {
            terms.cache_seconds = None;
        }
        set(&mut terms.cache_seconds, self.cache_seconds);
        set(&mut terms.password_hash, self.password_hash);
        set(&mut terms.max_clicks, self.max_clicks);
        set(&mut terms.confirm, self.confirm);
        // Saying the default is the same as not saying it, so that a later limit of 1 brings its protection.
        terms.confirm = terms.confirm.filter(|&confirm| confirm || terms.max_clicks == Some(1));
        set(&mut terms.rules, self.rules.map(Option::unwrap_or_default));
        set(&mut terms.variants, self.variants.map(Option::unwrap_or_default));
        terms.check()?;

        if let Some(fallback) = self.fallback_url {
            terms.fallback_url = fallback.map(|url| rules.target(&url, old, "fallbackUrl")).transpose()?;
        }
        for (at, rule) in terms.rules.iter_mut().enumerate() {
            rule.url = rules.target(rule.url.as_str(), old, &format!("rules[{at}].url"))?;
        }
        for (at, variant) in terms.variants.iter_mut().enumerate() {
            variant.url = rules.target(variant.url.as_str(), old, &format!("variants[{at}].url"))?;
        }
        Ok(())
    }
}

fn parse_title(input: &str) -> Result<Option<String>> {
    if input.chars().nth(MAX_TITLE_CHARS).is_some() || input.contains('\0') {
        let rule = format!("A title must have at most {MAX_TITLE_CHARS} characters, none of them NUL");
        return Err(Error::invalid("invalid_title", rule).on("title"));
    }
    Ok((!input.trim().is_empty()).then(|| input.to_owned()))
}

pub fn parse_tag(input: &str) -> Result<String> {
    let tag = input.trim();
    if tag.is_empty() || tag.chars().nth(MAX_TAG_CHARS).is_some() || tag.contains(char::is_control) {
        let rule =
            format!("A tag must have 1 to {MAX_TAG_CHARS} characters, none of them a control character");
        return Err(Error::invalid("invalid_tag", rule).on("tags"));
    }
    Ok(code::nfc(tag).into_owned())
}

/// Parses a list of at most `most` entries, keeping the first of any that repeat.
fn unique<T: PartialEq>(
    inputs: Option<&[String]>,
    most: usize,
    field: &str,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Vec<T>> {
    let inputs = inputs.unwrap_or_default();
    if inputs.len() > most {
        return Err(
            Error::invalid("invalid_option", format!("A link may have at most {most} {field}")).on(field)
        );
    }
    let mut values = Vec::new();
    for input in inputs {
        let value = parse(input)?;
        if !values.contains(&value) {
            values.push(value);
        }
    }
    Ok(values)
}
