//! A link as callers see it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Link, Rule, Status, Variant};
use crate::domain::code::Code;
use crate::domain::site::Site;
use crate::domain::target::Target;
use crate::domain::{Secret, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Link)]
pub struct LinkView {
    pub id: String,
    #[schema(value_type = String)]
    pub code: Code,
    /// The custom domain in punycode, or null on the main one.
    pub domain: Option<String>,
    pub short_url: String,
    /// The target.
    #[schema(value_type = String)]
    pub url: Target,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub status: Status,
    /// Only when true: its target's host is blocked or its creator is banned, whatever `status` says.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub barred: bool,
    /// Visits by people.
    pub clicks: u64,
    pub created_at: Time,
    pub updated_at: Time,
    #[schema(value_type = Vec<String>)]
    pub aliases: Vec<Code>,
    pub starts_at: Option<Time>,
    pub expires_at: Option<Time>,
    pub disabled: bool,
    #[schema(value_type = Option<String>)]
    pub fallback_url: Option<Target>,
    pub forward_query: bool,
    pub forward_path: bool,
    pub redirect_status: u16,
    pub cache_seconds: Option<u32>,
    pub has_password: bool,
    pub max_clicks: Option<u32>,
    pub confirm: bool,
    pub rules: Vec<Rule>,
    pub variants: Vec<Variant>,
    /// Only when an anonymous link is created. As a bearer token it deletes the link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_key: Option<String>,
}

impl LinkView {
    pub fn new(link: Link, clicks: u64, site: &Site, secret: &Secret, now: Time) -> Self {
        let barred = site.bars(link.creator, &link.content.target);
        let (status, terms) = (link.status(now), link.content.terms);
        Self {
            id: secret.public_id(link.id),
            domain: site.domain(link.domain).map(|domain| domain.name.clone()),
            short_url: site.short_url(link.domain, &link.code),
            code: link.code,
            url: link.content.target,
            title: link.content.title,
            tags: link.content.tags,
            status,
            barred,
            clicks,
            created_at: link.created_at,
            updated_at: link.updated_at,
            aliases: link.content.aliases,
            starts_at: terms.starts_at,
            expires_at: terms.expires_at,
            disabled: terms.disabled,
            forward_query: !terms.drop_query,
            forward_path: terms.forward_path,
            redirect_status: terms.status_code(),
            cache_seconds: terms.browser_cache_seconds(),
            has_password: terms.password_hash.is_some(),
            max_clicks: terms.max_clicks,
            confirm: terms.confirms(),
            fallback_url: terms.fallback_url,
            rules: terms.rules,
            variants: terms.variants,
            delete_key: None,
        }
    }
}
