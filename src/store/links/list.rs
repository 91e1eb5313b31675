//! Pages of a workspace's links, newest first, at a cost that follows the page and not the history.

use std::cmp::Reverse;

use super::LINK;
use super::index::{self, Wanted};
use crate::domain::link::{ID_IN_SORT_KEY, Link, Status, sort_key_at};
use crate::domain::search::{self, Query};
use crate::domain::{DomainId, Error, LinkId, Result, Slot, Time, WorkspaceId};
use crate::store::db::{Conn, Engine, Param, params};
use crate::store::{Store, Write};

/// A link is listed if it meets every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub workspace: WorkspaceId,
    /// The time at which statuses are judged.
    pub now: Time,
    pub query: Option<Query>,
    /// The link has a code in one of these slots.
    pub slots: Option<Vec<Slot>>,
    pub tag: Option<String>,
    pub status: Option<Status>,
    pub domain: Option<DomainId>,
    pub created_before: Option<Time>,
    pub expired_before: Option<Time>,
}

/// Where a statement starts from. A `+` before a column keeps both engines from using an index on it.
enum Path<'a> {
    Newest { before: i64, limit: usize },
    Ids(&'a [LinkId]),
    Keys(Vec<i64>),
    Tail { after: LinkId, through: LinkId },
}

pub(in crate::store) const NOT_USED_UP: &str = "(l.max_clicks IS NULL OR l.spent < l.max_clicks)";

pub(in crate::store) fn unexpired(now: Time) -> String {
    format!("(l.expires_at IS NULL OR l.expires_at > {})", now.0)
}

impl Filter {
    /// The conditions on the `links` row itself. Numbers are written in, so that partial indexes apply.
    fn conditions(&self) -> String {
        let now = self.now.0;
        let (enabled, unexpired) = ("l.disabled = 0", unexpired(self.now));
        let working = format!("{enabled} AND {unexpired} AND {NOT_USED_UP}");
        let conditions = [
            self.needs_terms().then(|| "l.terms IS NOT NULL".to_owned()),
            self.status.map(|status| match status {
                Status::Disabled => "l.disabled = 1".to_owned(),
                Status::Expired => format!("{enabled} AND l.expires_at <= {now}"),
                Status::Exhausted => format!("{enabled} AND {unexpired} AND l.spent >= l.max_clicks"),
                Status::Scheduled => format!("{working} AND l.starts_at > {now}"),
                Status::Active => format!("{working} AND (l.starts_at IS NULL OR l.starts_at <= {now})"),
            }),
            self.domain.map(|domain| format!("l.domain_id = {}", domain.0)),
            self.on_custom_domain().then(|| "l.domain_id <> 0".to_owned()),
            self.created_before.map(|time| format!("l.created_at < {}", time.0)),
            // A time in the future must not match links that still work.
            self.expired_before.map(|time| format!("l.expires_at < {}", time.0.min(now + 1))),
        ];
        conditions.into_iter().flatten().flat_map(|condition| [" AND ".to_owned(), condition]).collect()
    }

    fn needs_terms(&self) -> bool {
        self.expired_before.is_some() || self.status.is_some_and(|status| status != Status::Active)
    }

    fn on_custom_domain(&self) -> bool {
        self.domain.is_some_and(|domain| domain != DomainId::MAIN)
    }

    /// With a tag and a filter that has an index of its own, start from the tag only if few links have it.
    async fn is_tag_the_longer_way(&self, conn: &mut Conn) -> Result<bool> {
        if !self.needs_terms() && !self.on_custom_domain() {
            return Ok(false);
        }
        let sql = "SELECT count(*) = 20000 FROM (SELECT 1 FROM link_tags WHERE workspace_id = ? AND tag = ? LIMIT 20000) t";
        conn.one(sql, params![self.workspace, self.tag.as_deref()]).await
    }

    /// The links along `path` that meet every condition but the search.
    async fn select(&self, conn: &mut Conn, path: Path<'_>) -> Result<Vec<Link>> {
        let workspace = self.workspace.0;
        let index = match conn.engine() {
            Engine::Sqlite if self.needs_terms() => "INDEXED BY links_with_terms",
            Engine::Sqlite if self.on_custom_domain() => "INDEXED BY links_on_domains",
            _ => "",
        };
        let mut tag = self.tag.as_deref();
        let mut order = String::new();
        let (from, mut params): (String, Vec<Param>) = match path {
            Path::Newest { before, limit } => {
                let before =
                    self.created_before.map_or(before, |time| before.min(sort_key_at(time) | ID_IN_SORT_KEY));
                let by_tag = tag.is_some() && !self.is_tag_the_longer_way(conn).await?;
                let by = if by_tag { "t" } else { "l" };
                order = format!("AND {by}.sort_key < {before} ORDER BY {by}.sort_key DESC LIMIT {limit}");
                match tag.take_if(|_| by_tag) {
                    Some(tag) => (
                        format!(
                            "link_tags t CROSS JOIN links l {index} WHERE t.workspace_id = {workspace} AND t.tag = ?
                             AND l.workspace_id = {workspace} AND l.sort_key = t.sort_key"
                        ),
                        params![tag],
                    ),
                    None => (format!("links l {index} WHERE l.workspace_id = {workspace}"), params![]),
                }
            }
            Path::Keys(keys) => {
                (format!("links l WHERE l.workspace_id = {workspace} AND l.sort_key IN [?]"), params![keys])
            }
            Path::Ids(links) => {
                (format!("links l WHERE +l.workspace_id = {workspace} AND l.id IN [?]"), params![links])
            }
            Path::Tail { after, through } => (
                format!("links l WHERE +l.workspace_id = {workspace} AND l.id > ? AND l.id <= ?"),
                params![after, through],
            ),
        };
        let tagged = tag.map_or("", |tag| {
            params.push(tag.into());
            " AND EXISTS (SELECT 1 FROM link_tags t
                          WHERE t.workspace_id = l.workspace_id AND t.tag = ? AND t.sort_key = l.sort_key)"
        });
        conn.all(&format!("SELECT {LINK} FROM {from}{}{tagged} {order}", self.conditions()), params).await
    }

    /// Keeps those that fit the search. Cutting text into words is too slow for a request thread.
    async fn searched(&self, mut links: Vec<Link>) -> Result<Vec<Link>> {
        let Some(query) = self.query.clone() else { return Ok(links) };
        let fitting = tokio::task::spawn_blocking(move || {
            links.retain(|link| query.fits(link));
            links
        });
        fitting.await.map_err(Error::internal)
    }

    async fn among(&self, conn: &mut Conn, links: Option<&[LinkId]>) -> Result<Vec<Link>> {
        let mut links = links.map(<[LinkId]>::to_vec);
        if let Some(slots) = &self.slots {
            let sql = "SELECT link_id FROM codes WHERE slot IN [?] AND link_id IS NOT NULL";
            let mut holders: Vec<LinkId> = conn.all(sql, params![&slots[..]]).await?;
            holders.retain(|holder| links.as_ref().is_none_or(|links| links.contains(holder)));
            links = Some(holders);
        }
        self.searched(self.select(conn, Path::Ids(&links.unwrap_or_default())).await?).await
    }

    async fn page(&self, conn: &mut Conn, before: i64, limit: usize) -> Result<Vec<Link>> {
        let mut links = match (&self.slots, &self.query) {
            (Some(_), _) => self.among(conn, None).await?,
            (None, Some(query)) => self.search(conn, query, before, limit).await?,
            (None, None) => self.select(conn, Path::Newest { before, limit }).await?,
        };
        keep_newest(&mut links, before, limit);
        Ok(links)
    }

    async fn search(&self, conn: &mut Conn, query: &Query, before: i64, limit: usize) -> Result<Vec<Link>> {
        const TAIL_AT_ONCE: i64 = 10_000;
        const MOST_READ: usize = 12_000;
        // A common word fills the page from the newest links, sooner than the index could list them all.
        let (mut found, mut before, mut read, mut window) = (Vec::new(), before, 0, 500 + 3 * limit);
        let sample = loop {
            let newest = self.select(conn, Path::Newest { before, limit: window }).await?;
            let (rest, sample) =
                (newest.get(window - 1).map(Link::sort_key), newest[..newest.len().min(400)].to_vec());
            found.extend(self.searched(newest).await?);
            let Some(rest) = rest.filter(|_| found.len() < limit) else { return Ok(found) };
            (before, read) = (rest, read + window);
            window = 100 + (limit - found.len()) * read * 3 / 2 / found.len().max(1);
            if found.is_empty() || read + window > MOST_READ {
                break sample;
            }
        };
        let words = query.telling_words(&sample);
        if words.is_empty() {
            return Ok(found);
        }

        let mut older = self.search_index(conn, &words, before, limit).await?;
        let (mut after, end): (LinkId, LinkId) =
            conn.one("SELECT indexed_through, next_link_id FROM instance", params![]).await?;
        while after.0 + 1 < end.0 {
            let through = LinkId(after.0 + TAIL_AT_ONCE);
            older.extend(self.searched(self.select(conn, Path::Tail { after, through }).await?).await?);
            keep_newest(&mut older, before, limit);
            after = through;
        }
        found.extend(older);
        Ok(found)
    }

    async fn search_index(
        &self,
        conn: &mut Conn,
        words: &[&str],
        before: i64,
        limit: usize,
    ) -> Result<Vec<Link>> {
        let mut found: Vec<Link> = Vec::new();
        for (part, last_key) in index::parts(conn, self.workspace, before).await? {
            let terms: Vec<String> =
                words.iter().map(|word| search::term(self.workspace, part, word)).collect();
            let (mut below, mut step) = (Some(before.min(last_key + 1)), 2 * limit);
            // Once the page is full, only links newer than its last can change it.
            while let Some(from) =
                below.filter(|&from| found.get(limit - 1).is_none_or(|last| last.sort_key() < from - 1))
            {
                let keys = index::find(conn, Wanted::AllPrefixes(&terms), from, step).await?;
                below = keys.get(step - 1).copied();
                if !keys.is_empty() {
                    found.extend(self.searched(self.select(conn, Path::Keys(keys)).await?).await?);
                    keep_newest(&mut found, before, limit);
                }
                step = (step * 8).min(20_000);
            }
        }
        Ok(found)
    }
}

fn keep_newest(links: &mut Vec<Link>, before: i64, limit: usize) {
    links.retain(|link| link.sort_key() < before);
    links.sort_by_key(|link| Reverse(link.sort_key()));
    links.truncate(limit);
}

impl Store {
    /// Up to `limit` links whose sort key is below `before`.
    pub async fn list(&self, filter: &Filter, before: i64, limit: usize) -> Result<Vec<Link>> {
        filter.page(&mut self.links.walk().await?, before, limit).await
    }

    /// Those of `links` that pass the filter, in no order.
    pub async fn list_among(&self, filter: &Filter, links: &[LinkId]) -> Result<Vec<Link>> {
        filter.among(&mut self.links.read().await?, Some(links)).await
    }
}

impl Write {
    pub async fn list_among(&mut self, filter: &Filter, links: &[LinkId]) -> Result<Vec<Link>> {
        filter.among(&mut self.tx, Some(links)).await
    }
}
