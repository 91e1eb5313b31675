//! Counting, sorting and skipping links. These cost what the workspace holds, so only the adapters use them.

use std::ops::Range;

use super::Store;
use super::db::{Conn, Param, params};
use super::links::{Filter, LINK, NOT_USED_UP, unexpired};
use crate::domain::catalog::{Catalog, Order};
use crate::domain::link::Link;
use crate::domain::{LinkId, Result};

/// The links of a catalog, as a `FROM` clause.
pub struct Matching {
    from: String,
    params: Vec<Param>,
    /// They are named by id, so finding them costs less than what the workspace holds.
    are_named: bool,
}

impl Matching {
    /// `filter` gives the workspace, the domain and the time; `found` are the links that fit the words.
    pub fn new(catalog: &Catalog, filter: &Filter, found: Option<Vec<LinkId>>) -> Self {
        let mut params = Vec::new();
        let mut conditions = vec![
            filter.domain.map(|domain| format!("l.domain_id = {}", domain.0)),
            catalog.created_from.map(|time| format!("l.created_at >= {}", time.0)),
            catalog.created_through.map(|time| format!("l.created_at < {}", time.0 + 1000)),
            catalog.hide_exhausted.then(|| NOT_USED_UP.into()),
            catalog.hide_expired.then(|| unexpired(filter.now)),
        ];
        for (set, not) in [(&catalog.with, ""), (&catalog.without, "NOT")] {
            let tags: std::collections::BTreeSet<&String> = set.tags.iter().collect();
            if !tags.is_empty() {
                conditions.push(Some(format!(
                    "l.sort_key {not} IN (SELECT sort_key FROM link_tags WHERE workspace_id = {} AND tag IN [?]
                                          GROUP BY sort_key HAVING count(*) >= {})",
                    filter.workspace.0,
                    if set.all { tags.len() } else { 1 }
                )));
                params.push(set.tags.clone().into());
            }
        }
        // The `+` keeps both engines from walking the workspace in order, in search of the few that were found.
        let are_named = found.is_some();
        let by_id = if are_named { "+" } else { "" };
        if let Some(found) = found {
            conditions.push(Some("l.id IN [?]".into()));
            params.push(found[..].into());
        }
        let conditions: String =
            conditions.into_iter().flatten().flat_map(|one| [" AND ".into(), one]).collect();
        Self {
            from: format!("links l WHERE {by_id}l.workspace_id = {}{conditions}", filter.workspace.0),
            params,
            are_named,
        }
    }
}

impl Store {
    async fn conn_for(&self, links: &Matching) -> Result<Conn> {
        if links.are_named { self.links.walk().await } else { self.links.read().await }
    }

    pub async fn count_matching(&self, links: &Matching) -> Result<u64> {
        let sql = format!("SELECT count(*) FROM {}", links.from);
        Ok(self.conn_for(links).await?.one::<i64>(&sql, links.params.clone()).await? as u64)
    }

    /// The links at these positions. Clicks are kept elsewhere, so that order is not for here.
    pub async fn sorted(
        &self,
        links: &Matching,
        catalog: &Catalog,
        range: Range<usize>,
    ) -> Result<Vec<Link>> {
        let way = if catalog.ascending { "ASC" } else { "DESC" };
        let first = match catalog.order {
            Order::Created | Order::Clicks => String::new(),
            Order::Code => format!("lower(l.code) {way},"),
            Order::Target => format!("l.target {way},"),
            Order::Title => format!("lower(coalesce(l.title, '')) {way},"),
            Order::Random => "random(),".into(),
        };
        let (from, start, limit) = (&links.from, range.start, range.len());
        let sql = format!(
            "SELECT {LINK} FROM {from} ORDER BY {first} l.sort_key {way} LIMIT {limit} OFFSET {start}"
        );
        self.conn_for(links).await?.all(&sql, links.params.clone()).await
    }

    /// Up to `limit` sort keys after `after`, in order.
    pub async fn matching_after(&self, links: &Matching, after: i64, limit: usize) -> Result<Vec<i64>> {
        let sql = format!(
            "SELECT l.sort_key FROM {} AND l.sort_key > ? ORDER BY l.sort_key LIMIT {limit}",
            links.from
        );
        self.conn_for(links).await?.all(&sql, [links.params.clone(), params![after]].concat()).await
    }
}
