//! A list of links in numbered pages and any order, as other shorteners' clients ask for one.

use super::Time;
use super::link::parse_tag;

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub words: Option<String>,
    pub domain: Option<String>,
    pub with: TagSet,
    pub without: TagSet,
    pub created_from: Option<Time>,
    pub created_through: Option<Time>,
    pub hide_exhausted: bool,
    pub hide_expired: bool,
    pub order: Order,
    pub ascending: bool,
}

impl Catalog {
    /// With each tag spelled as links have it. One that no link could have stays, and matches none.
    pub fn with_stored_tags(&self) -> Self {
        let mut catalog = self.clone();
        for tag in catalog.with.tags.iter_mut().chain(&mut catalog.without.tags) {
            *tag = parse_tag(tag).unwrap_or_else(|_| tag.clone());
        }
        catalog
    }

    /// Whether nothing but the domain and one tag choose its links.
    pub fn is_plain(&self) -> bool {
        self.words.is_none()
            && self.with.tags.len() <= 1
            && self.without.tags.is_empty()
            && self.created_from.or(self.created_through).is_none()
            && !(self.hide_exhausted || self.hide_expired)
    }
}

/// A link has the set if it has any of the tags, or with `all` every one. An empty set filters nothing.
#[derive(Clone, Debug, Default)]
pub struct TagSet {
    pub tags: Vec<String>,
    pub all: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Created,
    Code,
    Target,
    Title,
    Clicks,
    Random,
}
