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
    params: Vec<Param>,
    /// What the dates imply for the sort keys, so that a walk starts and ends at them.
    keys: String,
    /// What holds of a zone's summary if all of its links match, where it can tell.
    whole_zones: Option<String>,
    /// What holds of it if any does.
    some_zones: String,
    /// They are named by id, so finding them costs less than what the workspace holds.
    are_named: bool,
}

impl Matching {
    /// `filter` gives the workspace, the domain and the time; `found` are the links that fit the words.
    pub fn new(catalog: &Catalog, filter: &Filter, found: Option<Vec<LinkId>>) -> Self {
        let (workspace, domain) = (filter.workspace, filter.domain.map(|domain| domain.0));
        let (from, through) = (catalog.created_from, catalog.created_through.map(|time| Time(time.0 + 999)));
        let (mut conditions, whole_zones): (Vec<_>, Vec<_>) = [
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

        let mut params = Vec::new();
        for (set, is_wanted) in [(&catalog.with, true), (&catalog.without, false)] {
            let tags: BTreeSet<&String> = set.tags.iter().collect();
            let needed = if set.all { tags.len() } else { 1 };
            let rows = format!("link_tags t WHERE t.workspace_id = {} AND t.tag IN [?]", workspace.0);
            conditions.push(Some(match (is_wanted, needed) {
                _ if tags.is_empty() => continue,
                (true, 1) => format!("l.sort_key IN (SELECT t.sort_key FROM {rows})"),
                (true, _) => format!("l.sort_key IN (SELECT t.sort_key FROM {rows} GROUP BY t.sort_key HAVING count(*) = {needed})"),
                (false, _) => format!("(SELECT count(*) FROM {rows} AND t.sort_key = l.sort_key) < {needed}"),
            }));
            params.push(set.tags.clone().into());
        }
        // The `+` keeps both engines from walking the workspace in order, in search of the few that were found.
        let are_named = found.is_some();
        let by_id = if are_named { "+" } else { "" };
        if let Some(found) = found {
            conditions.push(Some("l.id IN [?]".into()));
            params.push(found[..].into());
        }
        Self {
            workspace,
            from: format!("links l WHERE {by_id}l.workspace_id = {}{}", workspace.0, and_all(conditions)),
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
            params,
            are_named,
        }
    }

    /// A `FROM` clause for those in the zones that `chosen` selects, or that have no summary.
    fn in_zones(&self, chosen: &str) -> String {
        let within = zones::within(self.workspace.0, "l.sort_key");
        format!("{} CROSS JOIN {} AND {within}", zones::with_unknown(self.workspace, chosen), self.from)
    }
}

impl Store {
    async fn conn_for(&self, links: &Matching) -> Result<Conn> {
        if links.are_named { self.links.walk().await } else { self.links.read().await }
    }

    pub async fn count_matching(&self, links: &Matching) -> Result<u64> {
        let count: i64 = match &links.whole_zones {
            Some(whole) => {
                let mixed = links.in_zones(&format!("{} AND NOT (links > 0{whole})", links.some_zones));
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

    /// The links at these positions. Clicks are kept elsewhere, so that order is not for here.
    pub async fn sorted(
        &self,
        links: &Matching,
        order: Order,
        ascending: bool,
        range: Range<usize>,
    ) -> Result<Vec<Link>> {
        /// The newest links' zone is always read. Among this many, it takes little of a random page.
        const FEWEST_ZONES: usize = 50;
        const MOST_ZONES: usize = 5000;
        let (way, end) = if ascending { ("ASC", "least") } else { ("DESC", "greatest") };
        let by = |text: Text| Some((format!("{} {way},", text.value), format!("{end}_{} {way},", text.name)));
        let (first, zones_first) = match order {
            Order::Created | Order::Clicks => None,
            Order::Code => by(Text::CODE),
            Order::Target => by(Text::TARGET),
            Order::Title => by(Text::TITLE),
            Order::Random => Some(("random(),".into(), "random(),".into())),
        }
        .unzip();
        let is_unfiltered = links.whole_zones.as_ref().is_some_and(String::is_empty);
        let (mut conn, from) = match zones_first.filter(|_| is_unfiltered && range.end <= MOST_ZONES) {
            // The first n links are all in the n zones whose own first links come first.
            Some(first) => {
                let chosen = format!("ORDER BY {first} last_key {way} LIMIT {}", range.end.max(FEWEST_ZONES));
                (self.links.walk().await?, links.in_zones(&chosen))
            }
            None => (self.conn_for(links).await?, format!("{}{}", links.from, links.keys)),
        };
        // Only keys are sorted and skipped, which is quicker than whole rows.
        let order = format!("ORDER BY {} l.sort_key {way}", first.unwrap_or_default());
        let sql = format!(
            "SELECT {LINK} FROM links l WHERE l.workspace_id = {} AND l.sort_key IN [?] {order}",
            links.workspace.0
        );
        let keys =
            format!("SELECT l.sort_key FROM {from} {order} LIMIT {} OFFSET {}", range.len(), range.start);
        let keys: Vec<i64> = conn.all(&keys, links.params.clone()).await?;
        conn.all(&sql, params![keys]).await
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
