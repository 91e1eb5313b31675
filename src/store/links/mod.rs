//! Links as rows.

mod change;
mod counts;
pub(super) mod filter;
mod index;
mod list;
mod lookup;
mod reply;
mod search;
mod transfer;
pub(super) mod zones;

use std::collections::BTreeMap;

pub use self::filter::Filter;
pub use self::index::Backlog;
pub(super) use self::index::EMPTY_THE_INDEX;
pub use self::lookup::{Lookup, SlotKind, Tier};
pub use self::reply::ReplyKey;
pub use self::transfer::Rehearsal;
use super::db::{Conn, FromRow, Json, Param, Row, params};
use super::{Store, Write};
use crate::domain::code::Code;
use crate::domain::link::{Content, Link, Revision, Terms};
use crate::domain::target::Target;
use crate::domain::{LinkId, Result, WorkspaceId};

/// The columns that make a [`Link`], from the table named `l`.
pub(super) const LINK: &str =
    "l.id, l.workspace_id, l.creator_id, l.domain_id, l.code, l.aliases, l.target, l.title,
    l.tags, l.spent, l.undated_clicks, l.created_at, l.updated_at, l.terms";

/// The columns that make a `Holding`, from the table named `c`.
const HOLDING: &str = "c.slot, c.code, c.fold, c.workspace_id, c.link_id";

const INTO_LINKS: &str =
    "links (id, workspace_id, creator_id, domain_id, code, aliases, target, title, tags, spent,
    undated_clicks, created_at, updated_at, terms, starts_at, expires_at, disabled, max_clicks, sort_key)";

fn link_row(link: &Link) -> Vec<Param> {
    let Content { target, title, tags, aliases, terms } = &link.content;
    params![
        link.id,
        link.workspace,
        link.creator,
        link.domain,
        link.code.as_str(),
        (!aliases.is_empty()).then_some(Json(aliases)),
        target.as_str(),
        title.as_deref(),
        (!tags.is_empty()).then_some(Json(tags)),
        link.spent,
        link.undated_clicks,
        link.created_at,
        link.updated_at,
        (*terms != Terms::NONE).then_some(Json(terms)),
        terms.starts_at,
        terms.expires_at,
        terms.disabled,
        terms.max_clicks,
        link.sort_key(),
    ]
}

impl FromRow for Link {
    fn from_row(row: &mut Row) -> Result<Self> {
        fn or_empty<T: Default>(column: Option<Json<T>>) -> T {
            column.map(|json| json.0).unwrap_or_default()
        }
        let (id, workspace, creator, domain, code, aliases) = FromRow::from_row(row)?;
        let (target, title, tags, spent, undated_clicks, created_at, updated_at) = FromRow::from_row(row)?;
        let content = Content {
            target: Target::stored(target),
            title,
            tags: or_empty(tags),
            aliases: or_empty(aliases),
            terms: or_empty(row.column()?),
        };
        let code = Code::stored(code);
        Ok(Self {
            id,
            workspace,
            creator,
            domain,
            code,
            content,
            spent,
            undated_clicks,
            created_at,
            updated_at,
        })
    }
}

/// The lowest and the highest sort key in each group of `links`.
fn key_spans<'a, G: Ord>(
    links: impl IntoIterator<Item = &'a Link>,
    group: fn(&Link) -> G,
) -> BTreeMap<G, (i64, i64)> {
    let mut spans = BTreeMap::new();
    for link in links {
        let key = link.sort_key();
        let (first, last) = spans.entry(group(link)).or_insert((key, key));
        (*first, *last) = (key.min(*first), key.max(*last));
    }
    spans
}

async fn by_ids(conn: &mut Conn, links: &[LinkId]) -> Result<Vec<Link>> {
    conn.all(&format!("SELECT {LINK} FROM links l WHERE l.id IN [?]"), params![links]).await
}

impl Store {
    pub async fn link(&self, id: LinkId) -> Result<Option<Link>> {
        Ok(self.links_by_id(&[id]).await?.pop())
    }

    /// Those that exist, in no order.
    pub async fn links_by_id(&self, ids: &[LinkId]) -> Result<Vec<Link>> {
        by_ids(&mut self.links.read().await?, ids).await
    }

    /// Newest first, with each one's number for paging.
    pub async fn revisions(&self, link: LinkId, before: i64, limit: usize) -> Result<Vec<(i64, Revision)>> {
        let sql = "SELECT revision, changed_at, changed_by, changes FROM link_history
                   WHERE link_id = ? AND revision < ? ORDER BY revision DESC LIMIT ?";
        let rows = self.links.read().await?.all(sql, params![link, before, limit]).await?;
        Ok(rows
            .into_iter()
            .map(|(number, at, by, Json(changes))| (number, Revision { at, by, changes }))
            .collect())
    }

    /// A workspace's tags that sort after `after`. It hops from tag to tag, so many links cost nothing.
    pub async fn tags(&self, workspace: WorkspaceId, after: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE found (tag) AS (
                SELECT min(tag) FROM link_tags WHERE workspace_id = ? AND tag > ?
                UNION ALL
                SELECT (SELECT min(t.tag) FROM link_tags t WHERE t.workspace_id = ? AND t.tag > found.tag)
                FROM found WHERE found.tag IS NOT NULL
            ) SELECT tag FROM found WHERE tag IS NOT NULL LIMIT ?";
        self.links.read().await?.all(sql, params![workspace, after, workspace, limit]).await
    }
}

impl Write {
    pub async fn link(&mut self, id: LinkId) -> Result<Option<Link>> {
        Ok(by_ids(&mut self.tx, &[id]).await?.pop())
    }
}
