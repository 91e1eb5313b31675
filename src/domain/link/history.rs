//! What an edit changed about where a link leads.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::Link;
use crate::domain::Time;

/// One edit of a link.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Revision {
    pub at: Time,
    /// The person or key that made it.
    pub by: String,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// The link's field, such as `url` or `rules`.
    pub field: String,
    pub from: Value,
    pub to: Value,
}

/// Titles and tags are left out: they don't affect a visit. A password shows only as set or not.
pub fn changes(old: &Link, new: &Link) -> Vec<Change> {
    let fields = |link: &Link| {
        let terms = &link.content.terms;
        [
            ("url", json!(link.content.target)),
            ("code", json!(link.code)),
            ("aliases", json!(link.content.aliases)),
            ("fallbackUrl", json!(terms.fallback_url)),
            ("rules", json!(terms.rules)),
            ("variants", json!(terms.variants)),
            ("startsAt", json!(terms.starts_at)),
            ("expiresAt", json!(terms.expires_at)),
            ("disabled", json!(terms.disabled)),
            ("forwardQuery", json!(!terms.drop_query)),
            ("forwardPath", json!(terms.forward_path)),
            ("redirectStatus", json!(terms.status_code())),
            ("cacheSeconds", json!(terms.browser_cache_seconds())),
            ("maxClicks", json!(terms.max_clicks)),
            ("confirm", json!(terms.confirms())),
            ("hasPassword", json!(terms.password_hash.is_some())),
        ]
    };
    let new_password = old.content.terms.password_hash != new.content.terms.password_hash;
    std::iter::zip(fields(old), fields(new))
        .filter(|((field, from), (_, to))| from != to || *field == "hasPassword" && new_password)
        .map(|((field, from), (_, to))| Change { field: field.to_owned(), from, to })
        .collect()
}
