//! Counting, sorting and skipping links. These can cost what the workspace holds, so only the adapters use them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Store;
use super::db::{Conn, Param, params};
use super::links::filter::{NOT_USED_UP, and_all, unexpired};
use super::links::zones::{self, Text};
use super::links::{Filter, LINK};
use crate::domain::catalog::{Catalog, Order};
use crate::domain::link::{ID_IN_SORT_KEY, Link, sort_key_at};
use crate::domain::{LinkId, Result, Time, WorkspaceId};

/// The links of a catalog.
pub struct Matching {
    workspace: WorkspaceId,
    /// A `FROM` clause that more conditions can follow.
    from: String,
    /// The same, for when other conditions lead to the links: it tries each for its tags.
    from_each: String,
    params: Vec<Param>,
    /// What the dates imply for the sort keys, so that a walk starts and ends at them.
    keys: String,
    /// What holds of a zone's summary if all of its links match, where it can tell.
    whole_zones: Option<String>,
    /// What holds of it if any does.
    some_zones: String,
    /// Each link has one of these, if there are any.
    tags: Vec<String>,
    /// They are named by id, so finding them costs less than what the workspace holds.
    are_named: bool,
}

impl Matching {
    /// `filter` gives the workspace, the domain and the time; `found` are the links that fit the words.
    pub fn new(catalog: &Catalog, filter: &Filter, found: Option<Vec<LinkId>>) -> Self {
        let (workspace, domain) = (filter.workspace, filter.domain.map(|domain| domain.0));
        let (from, through) = (catalog.created_from, catalog.created_through.map(|time| Time(time.0 + 999)));
        let (on_links, whole_zones): (Vec<_>, Vec<_>) = [
            domain.map(|id| {
                (format!("l.domain_id = {id}"), format!("least_domain = {id} AND greatest_domain = {id}"))
            }),
            from.map(|Time(at)| (format!("l.created_at >= {at}"), format!("first_made >= {at}"))),
            through.map(|Time(at)| (format!("l.created_at <= {at}"), format!("last_made <= {at}"))),
            catalog.hide_exhausted.then(|| (NOT_USED_UP.into(), "any_used_up = 0".into())),
            catalog.hide_expired.then(|| (unexpired(filter.now), format!("first_end > {}", filter.now.0))),
        ]
        .into_iter()
        .map(Option::unzip)
        .unzip();

        // The `+` keeps both engines from walking the workspace in order, in search of the few that were found.
        let are_named = found.is_some();
        let (by_id, named) = if are_named { ("+", " AND l.id IN [?]") } else { ("", "") };
        let mut params = Vec::from_iter(found.map(|found| Param::from(&found[..])));
        let mut clause =
            format!("links l WHERE {by_id}l.workspace_id = {}{named}{}", workspace.0, and_all(on_links));
        let mut from_each = clause.clone();
        for (set, is_wanted) in [(&catalog.with, true), (&catalog.without, false)] {
            let tags: BTreeSet<&String> = set.tags.iter().collect();
            let needed = if set.all { tags.len() } else { 1 };
            let rows = format!("link_tags t WHERE t.workspace_id = {} AND t.tag IN [?]", workspace.0);
            let test = if is_wanted { ">=" } else { "<" };
            let each =
                format!(" AND (SELECT count(*) FROM {rows} AND t.sort_key = l.sort_key) {test} {needed}");
            clause += &match (is_wanted, needed) {
                _ if tags.is_empty() => continue,
                (true, 1) => format!(" AND l.sort_key IN (SELECT t.sort_key FROM {rows})"),
                (true, _) => format!(
                    " AND l.sort_key IN (SELECT t.sort_key FROM {rows} GROUP BY t.sort_key HAVING count(*) = {needed})"
                ),
                (false, _) => each.clone(),
            };
            from_each += &each;
            params.push(set.tags.clone().into());
        }
        Self {
            workspace,
            from: clause,
            from_each,
            keys: and_all([
                from.map(|time| format!("l.sort_key >= {}", sort_key_at(time))),
                through.map(|time| format!("l.sort_key <= {}", sort_key_at(time) | ID_IN_SORT_KEY)),
            ]),
            // Summaries know nothing of tags and words, which are all that take parameters.
            whole_zones: params.is_empty().then(|| and_all(whole_zones)),
            some_zones: and_all([
                domain.map(|id| format!("{id} BETWEEN least_domain AND greatest_domain")),
                from.map(|Time(at)| format!("last_made >= {at}")),
                through.map(|Time(at)| format!("first_made <= {at}")),
                catalog.hide_expired.then(|| format!("last_end > {}", filter.now.0)),
            ]),
            tags: catalog.with.tags.clone(),
            params,
            are_named,
        }
    }
}

impl Store {
    /// A `FROM` clause for those that meet `more`, in the zones that `chosen` selects or that have no summary.
    fn in_zones(&self, links: &Matching, chosen: &str, more: &str) -> String {
        let (zones, from) =
            (zones::with_unknown(links.workspace, chosen), format!("{}{more}", links.from_each));
        zones::through(self.engine(), links.workspace, &zones, &from, "l.sort_key")
    }

    /// A `FROM` clause for those that come before all links outside the first `count` zones in this order.
    async fn in_first_zones(
        &self,
        links: &Matching,
        text: Text,
        ascending: bool,
        count: usize,
    ) -> Result<String> {
        let (end, way, before) = if ascending { ("least", "ASC", "<=") } else { ("greatest", "DESC", ">=") };
        let (bound, first_key) = (format!("{end}_{}", text.name), self.first_tagged(links).await?);
        let order = format!(
            "{} AND last_key >= {first_key} ORDER BY {bound} {way}, last_key {way}",
            links.some_zones
        );
        let is_early = format!(
            " AND ({}, l.sort_key) {before} (SELECT {bound}, last_key FROM {}{order} LIMIT 1 OFFSET {})",
            text.value,
            zones::summarised(links.workspace),
            count - 1
        );
        Ok(self.in_zones(links, &format!("{order} LIMIT {count}"), &is_early))
    }

    async fn conn_for(&self, links: &Matching) -> Result<Conn> {
        if links.are_named { self.links.walk().await } else { self.links.read().await }
    }

    /// No link that has the tags is older than this. Among equal titles the oldest come first, and may all lack them.
    async fn first_tagged(&self, links: &Matching) -> Result<i64> {
        let sql =
            "SELECT sort_key FROM link_tags WHERE workspace_id = ? AND tag = ? ORDER BY sort_key LIMIT 1";
        let (mut conn, mut firsts) = (self.links.walk().await?, Vec::new());
        for tag in &links.tags {
            firsts.extend(conn.optional::<i64>(sql, params![links.workspace, tag.as_str()]).await?);
        }
        Ok(firsts.into_iter().min().unwrap_or(0))
    }

    pub async fn count_matching(&self, links: &Matching) -> Result<u64> {
        let count: i64 = match &links.whole_zones {
            Some(whole) => {
                let mixed =
                    self.in_zones(links, &format!("{} AND NOT (links > 0{whole})", links.some_zones), "");
                let sql = format!(
                    "SELECT CAST(coalesce(sum(links), 0) AS BIGINT) + (SELECT count(*) FROM {mixed}) FROM {}{whole}",
                    zones::summarised(links.workspace)
                );
                self.links.walk().await?.one(&sql, params![]).await?
            }
            None => {
                let sql = format!("SELECT count(*) FROM {}{}", links.from, links.keys);
                self.conn_for(links).await?.one(&sql, links.params.clone()).await?
            }
        };
        Ok(count as u64)
    }

    /// The links at these positions, of `total`. Clicks are kept elsewhere, so that order is not for here.
    pub async fn sorted(
        &self,
        links: &Matching,
        (order, ascending): (Order, bool),
        range: Range<usize>,
        total: usize,
    ) -> Result<Vec<Link>> {
        /// Reading a zone costs as much as finding and sorting this many links without it.
        const ZONE_COST: usize = 128;
        let text = match order {
            Order::Code => Some(Text::CODE),
            Order::Target => Some(Text::TARGET),
            Order::Title => Some(Text::TITLE),
            Order::Created | Order::Clicks | Order::Random => None,
        };
        // The first n links are all in the n zones whose own first links come first. A filter needs more zones.
        let all = self.count_links(links.workspace, None).await? as usize;
        let zones = (2 * range.end + 2).saturating_mul(all.max(1)).div_ceil(total.max(1));
        let shortcut = match text {
            _ if zones > total / ZONE_COST || links.are_named => None,
            Some(text) => Some(self.in_first_zones(links, text, ascending, zones).await?),
            // The newest links' zone is always read. Among this many, it takes little of the page.
            None => (order == Order::Random)
                .then(|| self.in_zones(links, &format!("ORDER BY random() LIMIT {}", zones.max(50)), "")),
        };
        let way = if ascending { "ASC" } else { "DESC" };
        let first = text.map(|text| text.value).or((order == Order::Random).then_some("random()"));
        let order =
            first.map_or(format!("l.sort_key {way}"), |first| format!("{first} {way}, l.sort_key {way}"));
        // Only keys are sorted and skipped, which is quicker than whole rows.
        let keys_in = async |mut conn: Conn, from: String| {
            let (start, limit) = (range.start, range.len());
            let sql = format!("SELECT l.sort_key FROM {from} ORDER BY {order} LIMIT {limit} OFFSET {start}");
            conn.all::<i64>(&sql, links.params.clone()).await
        };
        let mut keys = Vec::new();
        if let Some(from) = shortcut {
            keys = keys_in(self.links.walk().await?, from).await?;
        }
        if keys.len() < range.len() {
            keys = keys_in(self.conn_for(links).await?, format!("{}{}", links.from, links.keys)).await?;
        }
        let sql = format!(
            "SELECT {LINK} FROM links l WHERE l.workspace_id = ? AND l.sort_key IN [?] ORDER BY {order}"
        );
        self.links.read().await?.all(&sql, params![links.workspace, keys]).await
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
