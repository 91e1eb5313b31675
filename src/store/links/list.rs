//! Pages of a workspace's links, newest first, at a cost that follows the page and not the history.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Filter, LINK, zones};
use crate::domain::link::{ID_IN_SORT_KEY, Link, sort_key_at};
use crate::domain::{LinkId, Result};
use crate::store::db::{Conn, Engine, FromRow, Param, params};
use crate::store::{Store, Write};

/// Links that are known before the statement starts.
pub(super) enum Named<'a> {
    Ids(&'a [LinkId]),
    Keys(Vec<i64>),
    Span { after: LinkId, through: LinkId },
}

const HAS_TAG: &str = " AND EXISTS (SELECT 1 FROM link_tags t
                        WHERE t.workspace_id = l.workspace_id AND t.tag = ? AND t.sort_key = l.sort_key)";

impl Filter {
    /// With a tag and a filter that has an index of its own, start from the tag only if few links have it.
    async fn starts_from_tag(&self, conn: &mut Conn) -> Result<bool> {
        if self.tag.is_none() || !self.needs_terms() && !self.on_custom_domain() {
            return Ok(self.tag.is_some());
        }
        let sql = "SELECT count(*) < 20000 FROM (SELECT 1 FROM link_tags WHERE workspace_id = ? AND tag = ? LIMIT 20000) t";
        conn.one(sql, params![self.workspace, self.tag.as_deref()]).await
    }

    /// `columns` of the newest links with these sort keys that meet every condition but the search.
    /// It may go on below them, to the end of a zone.
    pub(super) async fn newest<T: FromRow>(
        &self,
        conn: &mut Conn,
        columns: &str,
        Range { start: first, end: before }: Range<i64>,
        limit: usize,
    ) -> Result<Vec<T>> {
        let workspace = self.workspace.0;
        let last =
            self.created_before.map_or(before, |time| before.min(sort_key_at(time) | ID_IN_SORT_KEY)) - 1;
        let index = match conn.engine() {
            Engine::Sqlite if self.needs_terms() => "INDEXED BY links_with_terms",
            Engine::Sqlite if self.on_custom_domain() => "INDEXED BY links_on_domains",
            _ => "",
        };
        let own = format!("links l {index} WHERE l.workspace_id = {workspace}{}", self.on_links());
        let (from, key) = if self.starts_from_tag(conn).await? {
            let tagged = format!("t.workspace_id = {workspace} AND t.tag = ? AND l.sort_key = t.sort_key");
            (format!("link_tags t CROSS JOIN {own} AND {tagged}"), "t.sort_key")
        } else {
            (own + self.tag.as_ref().map_or("", |_| HAS_TAG), "l.sort_key")
        };

        let (may_match, engine) = (self.on_zones(), conn.engine());
        let stretches = if may_match.is_empty() {
            vec![format!("{from} AND {key} BETWEEN {first} AND {last} ORDER BY {key}")]
        } else {
            // The rest of the zone that the page starts in, then those below.
            let below = format!(
                "(SELECT last_key FROM link_zones WHERE workspace_id = {workspace} AND last_key >= {first}
                  AND last_key < {last} AND (links IS NULL OR links > 0{may_match})) z"
            );
            let through = |zones: &str| zones::through(engine, self.workspace, zones, &from, key);
            let key = if engine == Engine::Sqlite { key } else { "l.sort_key" };
            vec![
                format!("{} ORDER BY {key}", through(&format!("(SELECT {last} AS last_key) z"))),
                format!("{} ORDER BY z.last_key DESC, {key}", through(&below)),
            ]
        };
        let mut found = Vec::new();
        for stretch in stretches {
            if found.len() < limit {
                let sql = format!("SELECT {columns} FROM {stretch} DESC LIMIT {}", limit - found.len());
                found.extend(conn.all(&sql, Vec::from_iter(self.tag.as_deref().map(Param::from))).await?);
            }
        }
        Ok(found)
    }

    /// Those of these links that meet every condition but the slots, in no order.
    pub(super) async fn among(&self, conn: &mut Conn, links: Named<'_>) -> Result<Vec<Link>> {
        self.searched(self.unsearched(conn, links).await?).await
    }

    pub(super) async fn unsearched(&self, conn: &mut Conn, links: Named<'_>) -> Result<Vec<Link>> {
        // A `+` before a column keeps both engines from using an index on it.
        let (unindexed, named, mut params) = match links {
            Named::Keys(keys) => ("", "l.sort_key IN [?]", params![keys]),
            Named::Ids(links) => ("+", "l.id IN [?]", params![links]),
            Named::Span { after, through } => ("+", "l.id > ? AND l.id <= ?", params![after, through]),
        };
        params.extend(self.tag.as_deref().map(Param::from));
        let sql = format!(
            "SELECT {LINK} FROM links l WHERE {unindexed}l.workspace_id = {} AND {named}{}{}",
            self.workspace.0,
            self.on_links(),
            self.tag.as_ref().map_or("", |_| HAS_TAG)
        );
        conn.all(&sql, params).await
    }

    /// The links in the filter's slots, if it has any.
    async fn holders(&self, conn: &mut Conn) -> Result<Option<Vec<LinkId>>> {
        let Some(slots) = &self.slots else { return Ok(None) };
        let sql = "SELECT link_id FROM codes WHERE slot IN [?] AND link_id IS NOT NULL";
        conn.all(sql, params![&slots[..]]).await.map(Some)
    }

    async fn among_ids(&self, conn: &mut Conn, links: &[LinkId]) -> Result<Vec<Link>> {
        let mut holders = self.holders(conn).await?;
        holders.iter_mut().for_each(|holders| holders.retain(|holder| links.contains(holder)));
        self.among(conn, Named::Ids(holders.as_deref().unwrap_or(links))).await
    }
}

pub(super) fn keep_newest(links: &mut Vec<Link>, before: i64, limit: usize) {
    links.retain(|link| link.sort_key() < before);
    links.sort_by_key(|link| Reverse(link.sort_key()));
    links.dedup_by_key(|link| link.id);
    links.truncate(limit);
}

impl Store {
    /// Up to `limit` links whose sort key is below `before`.
    pub async fn list(&self, filter: &Filter, before: i64, limit: usize) -> Result<Vec<Link>> {
        let conn = &mut self.links.walk().await?;
        let mut links = match (filter.holders(conn).await?, &filter.query) {
            (Some(holders), _) => filter.among(conn, Named::Ids(&holders)).await?,
            (None, Some(query)) => filter.search(conn, query, before, limit).await?,
            (None, None) => filter.newest(conn, LINK, 0..before, limit).await?,
        };
        keep_newest(&mut links, before, limit);
        Ok(links)
    }

    /// Those of `links` that pass the filter, in no order.
    pub async fn list_among(&self, filter: &Filter, links: &[LinkId]) -> Result<Vec<Link>> {
        filter.among_ids(&mut self.links.read().await?, links).await
    }

    /// Every link that passes the filter, and perhaps others, from an index alone. `None` if that gives `most`.
    pub async fn candidates(&self, filter: &Filter, most: usize) -> Result<Option<Vec<LinkId>>> {
        let conn = &mut self.links.walk().await?;
        let keys = match (filter.holders(conn).await?, &filter.query) {
            (Some(holders), _) => return Ok(Some(holders)),
            (None, Some(query)) => filter.search_keys(conn, query, most).await?,
            (None, None) if filter.starts_from_tag(conn).await? => {
                let sql = "SELECT sort_key FROM link_tags WHERE workspace_id = ? AND tag = ? LIMIT ?";
                conn.all(sql, params![filter.workspace, filter.tag.as_deref(), most]).await?
            }
            (None, None) => filter.newest(conn, "l.sort_key", 0..i64::MAX, most).await?,
        };
        Ok((keys.len() < most).then(|| keys.into_iter().map(LinkId::in_sort_key).collect()))
    }
}

impl Write {
    pub async fn list_among(&mut self, filter: &Filter, links: &[LinkId]) -> Result<Vec<Link>> {
        filter.among_ids(&mut self.tx, links).await
    }
}
