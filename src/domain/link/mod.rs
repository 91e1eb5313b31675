//! A link: its codes, its target, and the terms on which it redirects.

mod fields;
mod history;
mod terms;
mod view;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::fields::{LinkFields, MAX_ALIASES, MAX_TITLE_CHARS, Rules, parse_tag};
pub use self::history::{Change, Revision, changes};
pub use self::terms::{Conditions, Rule, Terms, Variant};
pub use self::view::LinkView;
use super::code::Code;
use super::generate::Style;
use super::target::Target;
use super::{DomainId, LinkId, Time, UserId, WorkspaceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub id: LinkId,
    pub workspace: WorkspaceId,
    pub creator: Option<UserId>,
    pub domain: DomainId,
    pub code: Code,
    pub content: Content,
    /// How much of `max_clicks` is used up. Unlimited links don't count here.
    pub spent: i64,
    /// Clicks that came with an import, and have no time.
    pub undated_clicks: i64,
    pub created_at: Time,
    pub updated_at: Time,
}

/// What a link's owner may edit, its code aside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub target: Target,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub aliases: Vec<Code>,
    pub terms: Terms,
}

/// A link that has passed every check that needs no database.
#[derive(Clone, Debug)]
pub struct NewLink {
    pub workspace: WorkspaceId,
    pub creator: Option<UserId>,
    pub domain: DomainId,
    pub naming: Naming,
    pub content: Content,
    /// Hand back a working link to the same target, if the workspace has one.
    pub reuse: bool,
    /// An admin may take a code that another workspace deleted.
    pub by_admin: bool,
    pub imported: Option<Imported>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Naming {
    Custom(Code),
    /// `length` matters only to the random style.
    Generated {
        style: Style,
        length: usize,
    },
}

/// What an imported link brings along. Its codes may differ from others of its workspace by letter case alone.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
    pub clicks: i64,
    pub spent: i64,
    /// The code was generated, so its letter case is not forgiven.
    pub case_sensitive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Active,
    Scheduled,
    Expired,
    Disabled,
    Exhausted,
}

impl Link {
    pub fn status(&self, now: Time) -> Status {
        self.content.terms.status(self.is_used_up(), now)
    }

    pub fn is_used_up(&self) -> bool {
        self.content.terms.max_clicks.is_some_and(|limit| self.spent >= i64::from(limit))
    }

    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        std::iter::once(&self.code).chain(&self.content.aliases)
    }

    /// Orders a workspace's links by age: seconds of creation, then the id's low bits.
    pub fn sort_key(&self) -> i64 {
        sort_key_at(self.created_at) | self.id.0 & ID_IN_SORT_KEY
    }

    /// Whether this link can be handed back in place of making `wanted`.
    ///
    /// It must work now, have every code and option that was asked for, and hold no surprise that wasn't.
    pub fn stands_in_for(&self, wanted: &NewLink, now: Time) -> bool {
        let (terms, asked) = (&self.content.terms, &wanted.content.terms);
        let has = |code: &Code| self.codes().any(|own| own == code);
        self.workspace == wanted.workspace
            && self.workspace != WorkspaceId::ANONYMOUS
            && self.domain == wanted.domain
            && self.content.target == wanted.content.target
            && self.status(now) == Status::Active
            && (terms == asked || *asked == Terms::NONE && terms.visitor_dependency().is_none())
            && wanted.content.aliases.iter().all(has)
            && match &wanted.naming {
                Naming::Custom(code) => has(code),
                Naming::Generated { style: Style::Random, length } => self.code.as_str().len() >= *length,
                Naming::Generated { .. } => true,
            }
    }
}

/// The lowest sort key of a link made in the same second as `time`.
pub fn sort_key_at(time: Time) -> i64 {
    (time.0 / 1000).clamp(0, u32::MAX.into()) << 31
}

/// The bits of a sort key that hold its link's id.
pub const ID_IN_SORT_KEY: i64 = 0x7fff_ffff;

impl LinkId {
    pub fn in_sort_key(key: i64) -> Self {
        Self(key & ID_IN_SORT_KEY)
    }
}

impl NewLink {
    pub fn into_link(self, id: LinkId, code: Code, now: Time) -> Link {
        let imported = self.imported.unwrap_or_default();
        let created_at = imported.created_at.unwrap_or(now);
        Link {
            id,
            workspace: self.workspace,
            creator: self.creator,
            domain: self.domain,
            code,
            content: self.content,
            spent: imported.spent,
            undated_clicks: imported.clicks,
            created_at,
            updated_at: imported.updated_at.unwrap_or(created_at),
        }
    }
}
